//! Making sure that something keeps time for a hold: the cluster's warden, or else one on this machine.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::session::Session;
use super::{lease, store};
use crate::model::error::{Context, Result};
use crate::model::object::AppId;

/// One sentence that says who keeps time.
pub async fn ensure(session: &Session, home: &str, apps: &[AppId]) -> Result<String> {
    let covers =
        |holder: &lease::Holder| holder.scope.is_empty() || apps.iter().all(|app| app.namespace == holder.scope);
    Ok(match lease::holder(session, home).await.ok().flatten().filter(covers) {
        Some(holder) if holder.notify_only => {
            format!("The warden in the cluster ({}) keeps time. It reminds, and does not release.", holder.name)
        }
        Some(holder) => format!("The warden in the cluster ({}) keeps time.", holder.name),
        None if session.options.no_warden => {
            "No warden keeps time: only the TUI and later synchold commands will remind you.".into()
        }
        None => {
            let pid = detach(
                session,
                ["warden".into(), "--detached".into()].into_iter().chain(apps.iter().map(|app| format!("--app={app}"))),
            )?;
            format!(
                "No warden is alive in the cluster, so one on this machine keeps time (process {pid}). It stops while this machine sleeps."
            )
        }
    })
}

/// Starts synchold again on the same context, to outlive this process. Gives its process id.
pub fn detach(session: &Session, args: impl IntoIterator<Item = String>) -> Result<u32> {
    let doing = "cannot start synchold in the background";
    let mut command = Command::new(std::env::current_exe().context(doing)?);
    command.arg(format!("--context={}", session.cluster.context));
    if let Some(file) = &session.options.kubeconfig {
        command.arg("--kubeconfig").arg(file);
    }
    command.args(args);
    let log = store::open(session, "background.log")?;
    command.stdin(Stdio::null()).stdout(log.try_clone().context(doing)?).stderr(log);
    // In a group of its own, so that Ctrl-C in this terminal does not reach it.
    Ok(command.process_group(0).spawn().context(doing)?.id())
}
