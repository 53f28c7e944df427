//! `synchold finish`

use super::capture::Args;
use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{finish, locate};

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| {
        finish::plan(session, &locate::app(session, &args.one.app).await?, &args.request()).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
