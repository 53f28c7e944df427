//! `synchold verify`

use super::args::Read;
use super::output;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{locate, verify};

pub async fn run(session: &Session, args: Read) -> Result<u8> {
    let checks = verify::verify(session, &locate::app(session, &args.one.app).await?).await?;
    let code = output::checks(&checks, args.output.json());
    if code != 0 {
        output::tell(format!("hint: `synchold status {}` gives the next step", args.one.app));
    }
    Ok(code)
}
