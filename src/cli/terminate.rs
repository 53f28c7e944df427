//! `synchold terminate`

use super::args::{One, Write};
use super::confirm;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::plan::terminate;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| terminate::plan(session.context(), &args.one.find(session).await?.app);
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
