//! Making sure that something keeps time for a hold: the cluster's warden, or else one on this machine.

use std::process::Stdio;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::{lease, store};
use crate::base::{Context, Error, Result, locked};
use crate::model::{AppId, Hold};
use crate::ops::session::Session;

/// What a local warden is told on its standard input, so that it can remind even if it never reaches the cluster.
/// That input ends when the Plan does, however it does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Briefing {
    pub home: String,
    pub holds: Vec<(AppId, Hold)>,
}

pub enum Keeper {
    InCluster(lease::Holder),
    Here(Box<Mutex<Child>>),
    Nobody,
}

impl Keeper {
    /// Who keeps time.
    pub fn sentence(&self) -> Result<String> {
        Ok(match self {
            Self::InCluster(holder) if holder.notify_only => {
                format!("The warden in the cluster ({}) keeps time. It reminds, and does not release.", holder.name)
            }
            Self::InCluster(holder) => format!("The warden in the cluster ({}) keeps time.", holder.name),
            Self::Nobody => "No warden keeps time: only the TUI and later synchold commands will remind you.".into(),
            Self::Here(child) => {
                let mut child = locked(child);
                if child.try_wait().is_ok_and(|ended| ended.is_some_and(|status| !status.success())) {
                    return Err(failed!("No warden keeps time: the one on this machine has failed to start")
                        .details(["`synchold warden --app APP` runs one here, and shows why"]));
                }
                let process = child.id().map(|id| format!(" (process {id})")).unwrap_or_default();
                format!(
                    "No warden is alive in the cluster, so one on this machine keeps time{process}. It stops while this machine sleeps."
                )
            }
        })
    }
}

pub async fn ensure(session: &Session, briefing: Briefing) -> Result<Keeper> {
    let covers = |holder: &lease::Holder| {
        holder.scope.is_empty() || briefing.holds.iter().all(|(app, _)| app.namespace == holder.scope)
    };
    if let Some(holder) = lease::holder(session, &briefing.home).await.ok().flatten().filter(covers) {
        return Ok(Keeper::InCluster(holder));
    }
    if session.options.acting_for.is_some() {
        // No replica has the Lease just now, and this one is asking for it.
        return Ok(Keeper::InCluster(lease::Holder {
            name: "the one that answered".into(),
            notify_only: false,
            scope: String::new(),
        }));
    }
    if session.options.no_warden {
        return Ok(Keeper::Nobody);
    }
    let briefing = serde_json::json!(briefing).to_string() + "\n";
    let started = async {
        let mut child = detach(session, ["warden".into(), "--detached".into()])?;
        if let Some(input) = &mut child.stdin {
            input.write_all(briefing.as_bytes()).await.context("cannot brief it")?;
        }
        Ok(Keeper::Here(Box::new(child.into())))
    };
    started.await.map_err(|error: Error| error.about("no warden would keep time").hint("--no-warden holds without one"))
}

/// Starts synchold again on the same context, to outlive this process.
pub fn detach(session: &Session, args: impl IntoIterator<Item = String>) -> Result<Child> {
    let doing = "cannot start synchold in the background";
    let mut command = Command::new(std::env::current_exe().context(doing)?);
    command.arg(format!("--context={}", session.context()));
    if let Some(file) = &session.options.kubeconfig {
        command.arg("--kubeconfig").arg(file);
    }
    // A full disk costs the log, and not the timekeeper.
    let log = || store::open(session, "background.log").map_or_else(|_| Stdio::null(), Stdio::from);
    command.args(args).stdin(Stdio::piped()).stdout(log()).stderr(log());
    // In a group of its own, so that Ctrl-C in this terminal does not reach it.
    command.process_group(0).spawn().context(doing)
}
