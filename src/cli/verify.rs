//! `synchold verify`

use serde_json::json;

use super::args::{One, Output};
use super::output;
use crate::model::error::Result;
use crate::model::verify::{Check, passed};
use crate::ops::session::Session;
use crate::ops::{locate, verify};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    #[command(flatten)]
    output: Output,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let checks = verify::verify(session, &locate::app(session, &args.one.app).await?).await?;
    match args.output.json() {
        true => output::json(&json!({"ok": passed(&checks), "checks": checks})),
        false => output::lines(checks.iter().map(Check::line)),
    }
    if !passed(&checks) {
        output::tell(format!("hint: `synchold status {}` gives the next step", args.one.app));
    }
    Ok(u8::from(!passed(&checks)))
}
