//! Desktop notifications, where there is a desktop.

use std::time::Duration;

use crate::base::joined;
use crate::model::Event;
use crate::ops::{Noted, Session};

/// More than this at once is a fleet's backlog, which belongs in the log.
const MOST_AT_ONCE: usize = 5;

pub async fn show(session: &Session, noted: &[Noted]) {
    let shown = noted.iter().filter(|(entry, _)| session.config.desktop && entry.event != Event::Drifting);
    for (entry, _) in shown.take(MOST_AT_ONCE) {
        let lines = entry.lines();
        // Notification servers read the body as markup.
        let body = joined(lines[1..].iter().map(|line| line.trim()), "\n").replace('&', "&amp;").replace('<', "&lt;");
        let mut notice = notify_rust::Notification::new();
        notice.appname("synchold").summary(&lines[0]).body(&body);
        if entry.event.is_alert() {
            notice.timeout(notify_rust::Timeout::Never);
        }
        // A Pod or an SSH session has no desktop, and that is no fault.
        let showing = tokio::task::spawn_blocking(move || notice.show().is_ok());
        tokio::time::timeout(Duration::from_secs(3), showing).await.ok();
    }
}
