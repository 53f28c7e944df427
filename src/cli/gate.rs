//! `synchold gate`

use serde_json::json;

use super::args::{Any, Output};
use super::output;
use crate::base::{Result, count};
use crate::ops::query::gate;
use crate::ops::{Gate, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    any: Any,
    /// Only the Applications that were held under this ticket
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let Gate { checked, findings } = gate::gate(session, &args.any.selection(), args.ticket.as_deref()).await?;
    let failures = findings.iter().filter(|finding| finding.fails).count();
    if args.output.json() {
        output::json(&json!({"ok": failures == 0, "checked": checked, "findings": findings}));
    } else {
        for found in &findings {
            let mark = if found.fails { "FAIL" } else { "warn" };
            let what = format!("{mark}  {}: {}: {}", found.app, found.problem, found.detail);
            output::lines([what, format!("      run: {}", found.command)]);
        }
        let verdict =
            if failures == 0 { "nothing is paused or uncommitted".into() } else { count(failures, "problem") };
        output::lines([format!("Checked {}: {verdict}.", count(checked, "Application"))]);
    }
    Ok(u8::from(failures > 0))
}
