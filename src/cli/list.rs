//! `synchold list`

use jiff::Timestamp;
use serde_json::{Value, json};

use super::args::{Filters, Ticket};
use super::output;
use crate::base::{Result, duration};
use crate::model::{Control, Row};
use crate::ops::Session;
use crate::ops::evidence::locate;
use crate::ops::watch::fleet;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Wide,
    Json,
    Name,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only those that are held or otherwise paused
    #[arg(long)]
    held: bool,
    /// Only those that are not Synced
    #[arg(long)]
    drifted: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    ticket: Ticket,
    /// `wide` and `json` add the policy, the cluster and the namespace, which takes longer on a large fleet
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let wide = matches!(args.output, Some(Format::Wide | Format::Json));
    // Only the whole object shows that auto-sync was turned off by hand.
    let detailed = wide || args.held;
    let mut rows = fleet::list(session, &args.ticket.narrow(args.filters.selection(Vec::new())), detailed).await?;
    let (now, home) = (session.now(), locate::home(session, rows.iter().map(|row| &row.id)));
    rows.retain(|row| (!args.held || row.control(now) != Control::Argo) && (!args.drifted || row.is_drifted()));
    match args.output {
        Some(Format::Json) => {
            output::json(&rows.iter().map(|row| as_json(row, &row.id.typed(&home), now)).collect::<Vec<_>>())
        }
        Some(Format::Name) => output::lines(rows.iter().map(|row| row.id.typed(&home))),
        _ if rows.is_empty() => output::tell("No Application matches."),
        _ => {
            let all = [
                "APP",
                "CONTROL",
                "SYNC",
                "HEALTH",
                "HELD BY",
                "LEFT",
                "POLICY",
                "PROJECT",
                "CLUSTER",
                "NAMESPACE",
                "REASON",
            ];
            let heading = all.map(str::to_owned);
            let table = [heading].into_iter().chain(rows.iter().map(|row| cells(row, &home, now)));
            let keep = |cells: [String; 11]| if wide { cells.to_vec() } else { [&cells[..6], &cells[10..]].concat() };
            output::table(&table.map(keep).collect::<Vec<_>>());
        }
    }
    Ok(0)
}

fn cells(row: &Row, home: &str, now: Timestamp) -> [String; 11] {
    let frozen = |status: &str| if row.stale { format!("{status} (stale)") } else { status.into() };
    let (hold, detail) = (row.hold.as_deref(), row.detail.as_ref());
    let trouble = row.bad_record.as_deref().or(row.foreign()).or(row.unreadable.as_deref());
    [
        row.id.typed(home),
        row.label(now),
        frozen(row.sync.into()),
        frozen(row.health.into()),
        hold.map(|hold| hold.owner.clone()).unwrap_or_default(),
        hold.map(|hold| duration::brief(hold.left(now))).unwrap_or_default(),
        detail.map_or("", |detail| if row.unreadable.is_some() { "unknown" } else { detail.policy.label() }).into(),
        row.project.clone(),
        detail.map(|detail| detail.cluster.clone()).unwrap_or_default(),
        row.namespace().unwrap_or_default().into(),
        hold.map_or(trouble.unwrap_or_default(), |hold| &hold.reason).into(),
    ]
}

pub fn as_json(row: &Row, typed: &str, now: Timestamp) -> Value {
    let detail = if row.unreadable.is_none() { row.detail.as_ref() } else { None };
    json!({
        "app": typed, "name": row.id.name, "namespace": row.id.namespace, "project": row.project,
        "cluster": detail.map(|detail| &detail.cluster), "destinationNamespace": detail.map(|detail| &detail.footprint.namespace), "policy": detail.map(|detail| detail.policy),
        "sync": row.sync, "health": row.health, "stale": row.stale,
        "control": row.control(now), "hold": row.hold, "breaches": row.breaches, "unchecked": row.unchecked,
        "badRecord": row.bad_record, "awaited": row.awaited, "unreadable": row.unreadable,
    })
}
