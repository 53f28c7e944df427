//! `synchold verify`

use serde_json::json;

use super::args::{Health, Read};
use super::output;
use crate::base::Result;
use crate::model::passed;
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
    let interrupt = async || match Signals::catch() {
        Ok(signals) => signals.any().await,
        Err(_) => std::future::pending().await,
    };
    args.each(session, async |app, json| {
        let checks = verify::verify(session, app, health.allow_unhealthy, interrupt()).await?;
        if args.output.json() {
            *json = json!({"app": app.name(), "ok": passed(&checks), "checks": checks});
        } else {
            output::checks(&checks, false);
        }
        if !passed(&checks) {
            output::tell(format!("hint: `synchold status {}` gives the next step", app.name()));
        }
        Ok(u8::from(!passed(&checks)))
    })
    .await
}
