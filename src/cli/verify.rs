//! `synchold verify`

use super::args::{Health, Read};
use super::output;
use crate::base::Result;
use crate::ops::plan::verify;
use crate::ops::{Session, Signals};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: Read,
    #[command(flatten)]
    health: Health,
}

pub async fn run(session: &Session, Args { read: args, health }: Args) -> Result<u8> {
    // Only a Plan polls this, so a verify that writes nothing still ends at the first Ctrl-C.
    let interrupt = async {
        match Signals::catch() {
            Ok(signals) => signals.any().await,
            Err(_) => std::future::pending().await,
        }
    };
    let checks = verify::verify(session, &args.one.find(session).await?, health.allow_unhealthy, interrupt).await?;
    let code = output::checks(&checks, args.output.json());
    if code != 0 {
        output::tell(format!("hint: `synchold status {}` gives the next step", args.one.app));
    }
    Ok(code)
}
