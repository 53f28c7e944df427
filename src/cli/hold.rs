//! `synchold hold`

use jiff::SignedDuration;

use super::args::{self, Many, Write};
use super::{confirm, output};
use crate::base::{Kind, Result};
use crate::model::{OnExpiry, Restore, Stored, Terms, Wanted, foreign};
use crate::ops::evidence::locate;
use crate::ops::plan::{hold, reapply};
use crate::ops::{Plan, Selection, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    many: Many,
    /// How long, such as 30m or 1h30m
    #[arg(long = "for", value_name = "DURATION", value_parser = args::length, allow_hyphen_values = true)]
    length: SignedDuration,
    /// Why, for whoever finds the hold
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The incident's ticket
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    /// How much to pause
    #[arg(long, value_enum, default_value_t)]
    mode: Wanted,
    /// Hold it although another Application syncs the same resources by itself
    #[arg(long)]
    alone: bool,
    /// What happens when the time is up
    #[arg(long, value_enum, default_value_t)]
    on_expiry: OnExpiry,
    /// When taking over someone else's pause, the policy that release brings back, such as auto+heal+prune or manual
    #[arg(long, value_name = "POLICY", value_parser = policy)]
    restore: Option<Restore>,
    /// Then apply again the hand edits that were lost
    #[arg(long)]
    reapply: bool,
    #[command(flatten)]
    write: Write,
}

fn policy(text: &str) -> Result<Restore, String> {
    foreign::parse_policy(text)
        .map(|automated| Restore { automated })
        .ok_or_else(|| format!("write {}", foreign::POLICIES))
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let Args { many, length, reason, ticket, mode, alone, on_expiry, restore, reapply, write } = args;
    let mut request = Terms { length, reason, ticket, mode, alone, on_expiry, restore };
    let selection = many.selection();
    let plan = async |session: &Session, apps: &[Stored]| match hold::plan(session, apps, &request).await {
        Err(error) if error.kind == Kind::NeedsPolicy && !write.yes => {
            let question = format!("{}. What should release bring back ({})? ", error.cause, foreign::POLICIES);
            let answer = confirm::ask(&question)?.and_then(|answer| policy(&answer).ok());
            request.restore = Some(answer.ok_or(error)?);
            hold::plan(session, apps, &request).await
        }
        planned => planned,
    };
    if carry_out(session, &selection, reapply, &write, plan).await? {
        let app = selection.names.first().map_or("APP", String::as_str);
        let next = if reapply { "run" } else { "make the fix, then run" };
        output::tell(format!("Next: {next} `synchold finish {app}`."));
    }
    Ok(0)
}

/// A hold or an extension, and with `reapply` the lost edits after it. It says whether anything was done.
pub async fn carry_out(
    session: &Session,
    selection: &Selection,
    reapply: bool,
    write: &Write,
    plan: impl AsyncFnOnce(&Session, &[Stored]) -> Result<Plan>,
) -> Result<bool> {
    let whole = async |session: &Session| {
        let apps = locate::apps(session, selection).await?;
        let mut plan = plan(session, &apps).await?;
        if reapply {
            reapply::add_steps(session, &mut plan, &apps).await?;
        }
        Ok(plan)
    };
    Ok(confirm::carry_out(session, write, whole).await?.is_some())
}
