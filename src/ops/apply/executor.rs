//! Carrying out a Plan. Every write that synchold makes to a policy, a workload or Git starts here.

use std::time::Duration;

use futures::FutureExt;
use tokio::sync::RwLock;

use super::outcome::Outcome;
use super::plan::Plan;
use super::run::Run;
use super::shell_script::{Commands, Script};
use super::step::Step;
use super::together;
use crate::base::{Error, Kind, Result, each, locked};
use crate::model::{AppId, Event};
use crate::ops::evidence::rights;
use crate::ops::session::Session;
use crate::ops::state::journal_store::Scribe;

/// How long an interrupt waits for a write that is on its way.
const LAST_WRITE: Duration = Duration::from_secs(10);

pub async fn apply(session: &Session, plan: &Plan) -> Result<Outcome> {
    apply_until(session, plan, std::future::pending()).await
}

/// Stops at the first failure. `interrupt` is a failure like any other: what is half done is undone or completed.
pub async fn apply_until(session: &Session, plan: &Plan, interrupt: impl Future<Output = ()>) -> Result<Outcome> {
    admit(session, plan)?;
    if plan.parts.is_empty() {
        return go_on(session, plan, Outcome::default(), interrupt).await;
    }
    let (stop, stopped) = tokio::sync::watch::channel(false);
    let carry_out = |part: Plan, so_far: Outcome| {
        let mut stopped = stopped.clone();
        async move { go_on(session, &part, so_far, async { drop(stopped.wait_for(|stop| *stop).await) }).await }.boxed()
    };
    let relay = async {
        interrupt.await;
        stop.send_replace(true);
        std::future::pending().await
    };
    tokio::select! { outcome = together::apply(session, plan, &carry_out) => outcome, never = relay => never }
}

/// From what earlier steps of the same Plan came to.
async fn go_on(
    session: &Session,
    plan: &Plan,
    so_far: Outcome,
    interrupt: impl Future<Output = ()>,
) -> Result<Outcome> {
    let (scribe, writing) = (Scribe::new(session, &plan.home).await, RwLock::default());
    let (subjects, warnings) = (plan.subjects.clone().into(), plan.warnings.clone().into());
    let ((asked, keeper), names, deadline) = (Default::default(), &plan.apps, session.deadline());
    let mut run =
        Run { session, names, deadline, so_far, scribe: &scribe, subjects, warnings, asked, keeper, writing: &writing };
    let interrupted = async {
        interrupt.await;
        let landed = tokio::time::timeout(LAST_WRITE, writing.write()).await.is_ok();
        let name = names.first().map_or("APP", String::as_str);
        Error::new(Kind::Interrupted, "interrupted")
            .details((!landed).then_some("a write was on its way, and may or may not have landed"))
            .hint(format!("`synchold status {name}` gives the next step, from any machine"))
    };
    let work = async {
        let mut left = &plan.steps[..];
        let mut done =
            tokio::select! { biased; error = interrupted => Err(error), done = perform(&mut run, &mut left) => done };
        if let Err(error) = done {
            done = Err(abandon(&mut run, plan, left, error).await);
        }
        each(plan.steps.iter().map(|step| step.wind_up(&run)).collect()).await;
        done
    };
    let (done, trouble) = scribe.keeping_up(work).await;
    trouble.into_iter().for_each(|trouble| run.warn(format!("The journal is incomplete: {}", trouble.cause)));
    let warnings = locked(&run.warnings).split_off(plan.warnings.len());
    done.map(|()| Outcome { warnings, ..run.so_far })
}

/// Call it before the Plan is shown.
pub async fn check_rights(session: &Session, plan: &Plan) -> Result<()> {
    rights::check(session, plan.all_steps().flat_map(Step::needs).collect()).await
}

fn admit(session: &Session, plan: &Plan) -> Result<()> {
    session.may_write()?;
    let (only, others) = (&session.options.only, plan.lacks_consent().join(","));
    if let Some(app) = plan.subjects.keys().find(|app| !only.is_empty() && !only.contains(app)) {
        return Err(refused!("{app} is outside this session"));
    }
    if others.is_empty() {
        return Ok(());
    }
    let hint =
        format!("nothing was changed. Allow it with --also-change {others}, or choose another place with --file");
    Err(refused!("the commit also changes {others}, and that needs consent of its own").hint(hint))
}

/// `left` keeps the steps that have not succeeded.
async fn perform(run: &mut Run<'_>, left: &mut &[Step]) -> Result<()> {
    while let Some(group) = left.chunk_by(Step::goes_with).next() {
        let done = each(group.iter().map(|step| step.perform(run)).collect()).await;
        for outcome in done.into_iter().collect::<Result<Vec<_>>>()? {
            run.so_far.add(Outcome { noted: run.scribe.after(run.so_far.noted.len()), ..outcome });
        }
        *left = &left[group.len()..];
    }
    Ok(())
}

async fn abandon(run: &mut Run<'_>, plan: &Plan, left: &[Step], mut error: Error) -> Error {
    run.so_far.add(Outcome { noted: run.scribe.after(run.so_far.noted.len()), ..Outcome::default() });
    for step in left {
        error = step.abandon(run, error).await;
    }
    // The warden tries again and again, and its reminders say why the hold stays.
    // What it does for a user, it notes itself.
    if !run.session.options.is_warden && !matches!(plan.steps[..], [Step::Delegate(_)]) {
        let event = if error.kind == Kind::Uncertain { Event::Uncertain } else { Event::Failed };
        for app in plan.subjects.keys() {
            run.note(
                event,
                app,
                format!("{:?} of {} stopped: {}", plan.verb, app.name, error.cause),
                error.details.clone(),
            );
        }
    }
    let taken_back = run.scribe.after(run.so_far.noted.len()).iter().any(|(entry, _)| entry.event == Event::Released);
    if taken_back {
        error
    } else {
        error.details(run.so_far.results.iter().map(|result| format!("already done: {result}")))
    }
}

/// The Plan as kubectl and git commands. Call it as soon as the Plan is made, and before it is applied.
pub async fn commands(session: &Session, plan: &Plan) -> Result<Commands> {
    if session.apps.login().is_some() {
        return Ok(Commands { lines: Vec::new(), stop: Some("There are none: they would need a kubeconfig.".into()) });
    }
    if !plan.parts.is_empty() {
        return Ok(Commands {
            lines: Vec::new(),
            stop: Some("There are none for several Applications at once.".into()),
        });
    }
    let mut script = Script::new(session, plan.subjects.keys().map(AppId::node).collect()).await?;
    let mut commands = Commands::default();
    for (n, step) in plan.steps.iter().enumerate() {
        // The later steps may depend on one that has no command.
        if let Err(error) = step.shell(&mut script).await {
            commands.stop = Some(format!("They stop before step {}: {}.", n + 1, error.cause));
            break;
        }
        commands.lines.append(&mut script.lines);
    }
    Ok(commands)
}
