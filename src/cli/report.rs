//! `synchold report`

use jiff::SignedDuration;
use serde_json::json;

use super::args::{self, Output};
use super::output;
use crate::base::{Result, duration};
use crate::model::{AppId, report};
use crate::ops::evidence::locate;
use crate::ops::state::journal_store;
use crate::ops::{Journal, Session};

#[derive(clap::Args)]
pub struct Args {
    /// Only this Application. It need not exist any more
    app: Option<String>,
    /// Only what was done under this ticket
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    /// How far back to go
    #[arg(long, value_name = "DURATION", value_parser = args::length, default_value = "30d")]
    since: SignedDuration,
    #[command(flatten)]
    output: Output,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let (home, _) = locate::argo_namespace(session, None).await?;
    let is_named = |id: &AppId| args.app.as_ref().is_none_or(|app| *app == id.name || *app == id.to_string());
    let Journal { mut entries, gaps } = journal_store::select(session, &home, is_named, args.ticket.as_deref()).await;
    let now = session.now();
    entries.retain(|entry| now.duration_since(entry.at) <= args.since);
    gaps.iter().for_each(|gap| output::tell(format!("warning: the report may be incomplete: {gap}")));
    if let (Some(app), true) = (&args.app, entries.is_empty()) {
        locate::app(session, app).await?;
    }
    if args.output.json() {
        output::json(&json!({"holds": report::episodes(&entries, now), "entries": entries, "gaps": gaps}));
    } else {
        let subject: String = args.app.iter().chain(&args.ticket).map(|part| format!("{part}, ")).collect();
        let title = format!("Holds: {subject}context {}, the last {}", session.context(), duration::exact(args.since));
        output::lines(report::markdown(&title, &entries, &home, now));
    }
    Ok(0)
}
