//! `synchold handover`

use serde_json::json;

use super::args::{Any, Ticket, Write};
use super::{confirm, output};
use crate::base::Result;
use crate::model::HELD;
use crate::ops::evidence::locate;
use crate::ops::plan::handover;
use crate::ops::{Selection, Session, query};

#[derive(clap::Args)]
#[command(mut_arg("apps", |arg| arg.help("The Applications, each as `name` or `namespace/name` [default: all that you hold]")))]
pub struct Args {
    #[command(flatten)]
    any: Any,
    #[command(flatten)]
    ticket: Ticket,
    /// Who takes over. Reminders then name them
    #[arg(long, value_name = "NAME")]
    to: String,
    /// What they need to know. It goes on the timeline
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let mut selection = args.ticket.narrow(args.any.selection());
    if selection.names.is_empty() && !selection.filters() {
        let (held, me) = (Selection { labels: Some(HELD.into()), ..Selection::default() }, session.user().await);
        let rows = locate::rows(session, &held).await?.0;
        selection.names.extend(
            rows.iter()
                .filter(|row| row.hold.as_ref().is_some_and(|hold| hold.owner == me))
                .map(|row| row.id.to_string()),
        );
        if selection.names.is_empty() {
            return Err(refused!("{me} holds nothing").hint("name the Applications, or their --ticket"));
        }
    }
    let apps = locate::apps(session, &selection).await?;
    let plan = async |session: &Session| handover::plan(session, &apps, &args.to, args.note.as_deref()).await;
    let Some((plan, outcome)) = confirm::quietly(session, &args.write, &Default::default(), plan).await? else {
        return Ok(0);
    };
    let summary = query::handover::summary(session, &apps.iter().map(|app| app.id()).collect::<Vec<_>>()).await?;
    if args.write.output.json() {
        output::json(&json!({"plan": plan, "outcome": outcome, "summary": summary}));
    } else {
        output::lines(summary);
    }
    Ok(0)
}
