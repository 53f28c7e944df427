//! Prometheus metrics.

use std::collections::BTreeMap;

use tokio::sync::watch;

use crate::base::joined;
use crate::model::status::Entry;
use crate::model::{AppId, Row};

const LEADER: &str = "1 on the replica that holds the Lease.";

fn family(name: &str, help: &str, samples: impl IntoIterator<Item = (String, i64)>) -> String {
    let samples: String =
        samples.into_iter().map(|(labels, value)| format!("synchold_{name}{labels} {value}\n")).collect();
    format!("# HELP synchold_{name} {help}\n# TYPE synchold_{name} gauge\n{samples}")
}

fn single(name: &str, help: &str, value: usize) -> String {
    family(name, help, [(String::new(), value as i64)])
}

/// `namespace` is left for Prometheus, which puts the warden's own there.
fn labels(app: &AppId, more: &[(&str, &str)]) -> String {
    let all = [("app_namespace", app.namespace.as_str()), ("app", &app.name)].into_iter().chain(more.iter().copied());
    let quoted = |value: &str| crate::base::text::clean(value).replace('\\', "\\\\").replace('"', "\\\"");
    format!("{{{}}}", joined(all.map(|(name, value)| format!("{name}=\"{}\"", quoted(value))), ","))
}

pub fn standing_by() -> String {
    single("warden_leader", LEADER, 0)
}

pub fn page(
    rows: &BTreeMap<AppId, Row>,
    alerts: &[(Entry, &Row)],
    connected: bool,
    orphans: usize,
    undelivered: usize,
) -> String {
    let holds = rows.values().filter_map(|row| Some((&row.id, row.hold.as_ref()?)));
    let expiries = holds.map(|(id, hold)| (labels(id, &[("owner", &hold.owner)]), hold.expires.as_second()));
    let alerts = alerts.iter().map(|(alert, _)| (labels(&alert.app, &[("kind", &alert.event.to_string())]), 1));
    let reverts = rows.values().filter_map(|row| Some((labels(&row.id, &[]), row.reverts.as_ref()?.times as i64)));
    [
        single("warden_leader", LEADER, 1),
        single("warden_connected", "1 while all Applications are read and watched.", connected.into()),
        single("orphaned_guards", "Guards whose hold is gone, and that are not swept yet.", orphans),
        single("webhook_backlog", "Notices that a webhook has not taken yet.", undelivered),
        family("hold_expiry_timestamp_seconds", "When each hold expires.", expiries),
        family("self_heal_reverts", "Hand edits that self-heal has reverted in the latest fight.", reverts),
        family("alert", "1 for each alert that stands.", alerts),
    ]
    .concat()
}

/// Answers every request with the page.
pub fn router(page: watch::Receiver<String>) -> axum::Router {
    axum::Router::new().fallback(async move || page.borrow().clone())
}
