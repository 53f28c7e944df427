//! Showing a Plan, asking, and carrying it out.

use std::io::IsTerminal;

use serde_json::json;

use super::args::{Committing, Write};
use super::output;
use crate::base::{Context, Error, Kind, Result};
use crate::model::Check;
use crate::ops::apply::executor;
use crate::ops::{Outcome, Plan, Session, Signals};

/// `None` if nothing was done: a dry run, or a Plan with no steps.
pub async fn carry_out(
    session: &Session,
    write: &Write,
    plan: impl AsyncFnOnce(&Session) -> Result<Plan>,
) -> Result<Option<Outcome>> {
    carry_out_commit(session, write, &Committing::default(), plan).await
}

pub async fn carry_out_commit(
    session: &Session,
    write: &Write,
    committing: &Committing,
    plan: impl AsyncFnOnce(&Session) -> Result<Plan>,
) -> Result<Option<Outcome>> {
    let Some((plan, outcome)) = quietly(session, write, committing, plan).await? else { return Ok(None) };
    if write.output.json() {
        output::json(&json!({"plan": plan, "outcome": outcome}))
    } else {
        output::lines(outcome.checks.iter().map(Check::line).chain(outcome.results.iter().cloned()))
    }
    for (app, error) in &outcome.stopped {
        output::failure(&error.clone().about(app));
    }
    Ok(Some(outcome))
}

/// The same, without printing what came of it.
pub async fn quietly(
    session: &Session,
    write: &Write,
    committing: &Committing,
    plan: impl AsyncFnOnce(&Session) -> Result<Plan>,
) -> Result<Option<(Plan, Outcome)>> {
    if !write.dry_run {
        session.may_write()?;
    }
    // Planning may ask Argo CD for a refresh. A dry run does not even do that.
    let mut planner = session.clone();
    planner.options.dry_run = write.dry_run;
    let mut plan = plan(&planner).await?;
    executor::check_rights(session, &plan).await?;
    let shown = || [plan.title()].into_iter().chain(plan.lines().into_iter().map(|(_, line)| format!("  {line}")));
    if write.dry_run || plan.is_empty() {
        match (write.output.json(), plan.is_empty()) {
            (true, _) => output::json(&json!({"plan": plan, "outcome": null})),
            (false, true) => output::lines(plan.notes.iter().map(String::as_str).chain(["Nothing to do."])),
            (false, false) => output::lines(shown()),
        }
        return Ok(None);
    }
    shown().for_each(output::tell);
    require(session, write, plan.name_to_type())?;
    plan.consent = committing.also_change.clone();
    if !write.yes {
        for other in plan.lacks_consent().into_iter() {
            plan.consent.extend(ask(&format!("This also changes {other}. Type its name to allow that: "))?);
        }
    }
    let outcome = match run(session, &plan).await {
        Err(error) if error.kind == Kind::Protected && !write.yes && !committing.pr && offers_review(&error)? => {
            plan.by_pull_request();
            run(session, &plan).await?
        }
        outcome => outcome?,
    };
    Ok(Some((plan, outcome)))
}

/// Of several Applications, one may have stopped.
pub fn code(outcome: Option<Outcome>) -> u8 {
    u8::from(outcome.is_some_and(|outcome| !outcome.stopped.is_empty()))
}

/// Takes `--yes`, a typed y, or `name` in a context that asks for one.
pub fn require(session: &Session, write: &Write, name: &str) -> Result<()> {
    if write.yes {
        return Ok(());
    }
    let (confirmed, hint) = if session.config.rules(session.context()).type_name {
        let typed = ask(&format!("Type {name} to go ahead: "))?;
        (typed.as_deref() == Some(name), format!("this context needs {name} typed"))
    } else {
        (agrees("Go ahead? [y/N] ")?, "answer y in a terminal, or pass --yes".into())
    };
    if confirmed { Ok(()) } else { Err(refused!("not confirmed, so nothing was changed").hint(hint)) }
}

fn offers_review(error: &Error) -> Result<bool> {
    error.details.iter().for_each(|line| output::tell(format!("    {line}")));
    agrees("The branch does not take your push. Open a pull request instead? [y/N] ")
}

async fn run(session: &Session, plan: &Plan) -> Result<Outcome> {
    executor::apply_until(session, plan, Signals::catch()?.any()).await
}

fn agrees(question: &str) -> Result<bool> {
    Ok(ask(question)?.is_some_and(|answer| matches!(answer.to_lowercase().as_str(), "y" | "yes")))
}

/// `None` without a terminal.
pub fn ask(question: &str) -> Result<Option<String>> {
    if !std::io::stdin().is_terminal() {
        return Ok(None);
    }
    std::io::Write::write_all(&mut std::io::stderr(), crate::base::text::clean(question).as_bytes()).ok();
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(Some(answer.trim().to_owned()))
}
