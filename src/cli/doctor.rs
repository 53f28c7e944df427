//! `synchold doctor`

use super::args::{Any, Output};
use super::output;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::query::doctor;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    any: Any,
    #[command(flatten)]
    output: Output,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    Ok(output::checks(&doctor::doctor(session, &args.any.selection()).await?, args.output.json()))
}
