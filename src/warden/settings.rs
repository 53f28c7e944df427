//! What a warden is started with.

use std::net::SocketAddr;

use crate::model::{AppId, Hold};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub once: bool,
    pub notify_only: bool,
    /// Keep time for these alone, with no Lease, and end with their holds.
    pub apps: Vec<AppId>,
    /// Argo CD's own namespace, and the holds, as the `hold` that started this warden planned them.
    pub home: Option<String>,
    pub briefed: Vec<(AppId, Hold)>,
    pub metrics: Option<SocketAddr>,
    /// Where it serves people who have an Argo CD login alone.
    pub serve: Option<SocketAddr>,
}

pub type Log<'a> = &'a (dyn Fn(&str) + Sync);
