//! The Lease by which one warden leads, and by which `hold` knows that one is alive.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::base::{Kind, Result, json};
use crate::cluster::{Target, absent_is_none};
use crate::model::object;
use crate::ops::session::Session;

pub const NAME: &str = "synchold-warden";
pub const SECONDS: i64 = 15;
const NOTIFY_ONLY: &str = "synchold.dev/notify-only";
const SCOPE: &str = "synchold.dev/namespace";

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub name: String,
    pub notify_only: bool,
    /// The one namespace that it watches, or empty for all.
    pub scope: String,
}

fn leases(home: &str) -> Target {
    Target::new("coordination.k8s.io/v1", "leases", home)
}

fn alive(lease: &Value, now: Timestamp) -> Option<Holder> {
    let renewed: Timestamp = json::text(lease, "/spec/renewTime").parse().ok()?;
    let name = json::text(lease, "/spec/holderIdentity").to_owned();
    let note = |key| object::annotation(lease, key).unwrap_or_default();
    let holder = Holder { name, notify_only: note(NOTIFY_ONLY) == "true", scope: note(SCOPE).into() };
    (!holder.name.is_empty() && now.duration_since(renewed).as_secs().abs() < SECONDS).then_some(holder)
}

pub async fn holder(session: &Session, home: &str) -> Result<Option<Holder>> {
    Ok(session.cluster.find(&leases(home).named(NAME)).await?.and_then(|lease| alive(&lease, session.now())))
}

/// Takes or renews the Lease, unless another warden has it. Says whether `me` leads.
pub async fn claim(session: &Session, home: &str, me: &Holder) -> Result<bool> {
    let sign = |lease: &mut Value| {
        if alive(lease, session.now()).is_none_or(|holder| holder.name == me.name) {
            let now = session.now().strftime("%FT%T%.6fZ").to_string();
            lease["spec"] = json!({"holderIdentity": me.name, "leaseDurationSeconds": SECONDS, "renewTime": now});
            object::annotate(lease, NOTIFY_ONLY, &me.notify_only.to_string());
            object::annotate(lease, SCOPE, &me.scope);
        }
        Ok(())
    };
    let Some(lease) = absent_is_none(session.cluster.update(&leases(home).named(NAME), sign).await)? else {
        let mut lease = json!({"metadata": {"name": NAME}});
        sign(&mut lease)?;
        return match session.cluster.create(&leases(home), &lease).await {
            Err(error) if error.kind == Kind::Conflict => Ok(false),
            made => made.map(|_| true),
        };
    };
    Ok(lease["spec"]["holderIdentity"] == me.name)
}

/// So that the other replica takes over at once.
pub async fn give_up(session: &Session, home: &str, me: &Holder) -> Result<()> {
    let clear = |lease: &mut Value| {
        if lease["spec"]["holderIdentity"] == me.name {
            lease["spec"]["holderIdentity"] = "".into();
        }
        Ok(())
    };
    session.cluster.update(&leases(home).named(NAME), clear).await.map(drop)
}
