//! The terminal UI.

use crate::model::error::{Error, Result};
use crate::ops::session::Session;

pub async fn run(_session: &Session, _app: Option<&str>) -> Result<u8> {
    Err(Error::failed("no command was given").hint("see `synchold --help`"))
}
