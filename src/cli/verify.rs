//! `synchold verify`

use super::args::{One, Output};
use super::output;
use crate::model::error::Result;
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
    let code = output::checks(&checks, args.output.json());
    if code != 0 {
        output::tell(format!("hint: `synchold status {}` gives the next step", args.one.app));
    }
    Ok(code)
}
