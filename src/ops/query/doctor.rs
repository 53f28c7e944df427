//! Checks to run before an incident: will each step of the runbook work from here?

use std::collections::BTreeMap;

use super::access;
use crate::base::{Result, each, json};
use crate::cluster::Target;
use crate::model::{App, Check, Outcome, Stored, Switch};
use crate::ops::evidence::{At, Selection, inspect, locate, probe};
use crate::ops::session::Session;
use crate::ops::state::{journal_store, lease};

/// With no Application named, this many stand for the rest.
const SAMPLED: usize = 50;
const MOST_REPOSITORIES: usize = 10;

pub async fn doctor(session: &Session, selection: &Selection) -> Result<Vec<Check>> {
    let mut names = selection.names.clone();
    if names.is_empty() {
        let rows = locate::rows(session, selection).await?.0;
        names.extend(rows.iter().step_by(rows.len() / SAMPLED + 1).map(|row| row.id.to_string()));
    }
    let apps = locate::apps(session, &Selection::named(names)).await?;
    let (first, home) = (&apps[0], apps[0].home());
    let who = format!("context {} as {}", session.context(), session.user().await);
    let (version, login, live, git, access) = tokio::join!(
        version(session, first),
        login(session, first),
        live_objects(session, first),
        repositories(session, &apps),
        access::checks(session, &apps)
    );
    let mut checks = vec![Check::new("cluster", (Outcome::Pass, who))];
    let has_kubeconfig = session.apps.login().is_none();
    if has_kubeconfig {
        checks.extend(permissions(session, first).await);
    }
    checks.extend([Check::new("live objects", live), Check::new("Argo CD", version), Check::new("login", login)]);
    checks.extend(git);
    checks.extend(renderers(&apps).await);
    if has_kubeconfig {
        let (warden, lock) = tokio::join!(warden(session, home), locked(session, &apps));
        checks.extend([Check::new("warden", warden), Check::new("lock", lock)]);
    }
    checks.extend(access);
    Ok(checks)
}

async fn permissions(session: &Session, app: &App) -> Vec<Check> {
    let (own, home) = (app.metadata.namespace.as_str(), app.home());
    let argo = ["applications", "applicationsets"]
        .map(|resource| ["get", "list", "watch", "patch"].map(|verb| (verb, "argoproj.io", resource, own, "")));
    let shared = [
        ("get", "", "configmaps", home, journal_store::CONFIG_MAP),
        ("patch", "", "configmaps", home, journal_store::CONFIG_MAP),
        ("create", "", "events", own, ""),
    ];
    let mut checks = Vec::new();

    for (name, needs, lacking, effect) in [
        ("RBAC for holds", argo.concat(), Outcome::Fail, "`synchold manifests role` prints a Role that has it"),
        ("RBAC for the journal", shared.to_vec(), Outcome::Warn, "the journal stays on this machine"),
    ] {
        let ask = async |&(verb, group, resource, namespace, name): &(&str, &str, &str, &str, &str)| {
            let target = Target::new(format!("{group}/v1").trim_start_matches('/'), resource, namespace).named(name);
            (session.cluster.allows(verb, &target).await != Ok(true)).then(|| format!("{verb} {resource}"))
        };
        let missing: Vec<String> = each(needs.iter().map(ask).collect()).await.into_iter().flatten().collect();
        let lack = (lacking, format!("you may not {}; {effect}", missing.join(", ")));
        checks.push(Check::new(name, if missing.is_empty() { (Outcome::Pass, "all there".into()) } else { lack }));
    }
    checks
}

async fn live_objects(session: &Session, app: &App) -> (Outcome, String) {
    let (name, seen) = (app.name(), inspect::of_app(session, app.clone(), At::Offline).await);
    match seen.live.unreadable.iter().next() {
        Some((key, why)) => (Outcome::Warn, format!("{key} of {name} cannot be read, so its diff is unknown: {why}")),
        None => (Outcome::Pass, format!("those of {name} can be read")),
    }
}

async fn version(session: &Session, app: &App) -> (Outcome, String) {
    let told = match &session.argo {
        Ok(Some(api)) => api.version().await.ok(),
        _ => None,
    };
    let target = Target::new("apps/v1", "statefulsets", app.home()).named("argocd-application-controller");
    let controller = session.cluster.get(&target).await.unwrap_or_default();
    let image = json::text(&controller, "/spec/template/spec/containers/0/image");
    let tagged = image.split('@').next().and_then(|image| image.rsplit_once(':'));
    let Some(version) = told.or(tagged.map(|(_, tag)| tag.to_owned())) else {
        return match probe::switch(session, &app.id()).await {
            Ok(Switch::Enabled) => (Outcome::Pass, "3.1 or later, by its CRD".into()),
            Ok(Switch::Remove) => (Outcome::Warn, "older than 3.1, by its CRD; holds need 2.12 or later".into()),
            Err(error) => (Outcome::Warn, format!("its version cannot be told: {}", error.cause)),
        };
    };
    let numbers: Vec<u32> =
        version.trim_start_matches('v').split('.').map_while(|part| part.parse().ok()).take(2).collect();
    match numbers[..] {
        [major, minor] if (major, minor) < (2, 12) => (Outcome::Fail, format!("{version}; holds need 2.12 or later")),
        [_, _] => (Outcome::Pass, version),
        _ => (Outcome::Warn, format!("{version}, which is not a version number")),
    }
}

async fn login(session: &Session, app: &App) -> (Outcome, String) {
    let without = "manifests will be rendered from Git";
    let tried = match &session.argo {
        Ok(Some(api)) => api.confirm(app).await,
        Ok(None) => return (Outcome::Warn, format!("none; {without}")),
        Err(error) => Err(error.clone()),
    };
    match tried {
        Ok(()) => (Outcome::Pass, "valid, and to this Argo CD".into()),
        Err(error) => (Outcome::Warn, format!("{}; {without}", error.cause)),
    }
}

async fn repositories(session: &Session, apps: &[Stored]) -> Vec<Check> {
    let sources = apps.iter().flat_map(|app| app.sources()).filter(|source| source.is_git());
    let repositories: BTreeMap<&str, &str> =
        sources.map(|source| (source.repo_url.as_str(), source.target_revision.as_str())).collect();
    let check = async |(url, revision): (&&str, &&str)| {
        let tried = async { session.git.repo(url)?.rehearse_push(revision).await };
        let found = match tried.await {
            Ok(()) => (Outcome::Pass, format!("{url} takes your pushes, branch protection aside")),
            Err(error) => (Outcome::Fail, error.summary()),
        };
        Check::new("Git push", found)
    };
    each(repositories.iter().take(MOST_REPOSITORIES).map(check).collect()).await
}

async fn renderers(apps: &[Stored]) -> Vec<Check> {
    let check = async |(program, kind): (&str, &str)| {
        let needed = apps.iter().any(|app| (0..app.sources().len()).any(|source| app.source_type(source) == kind));
        let output = tokio::process::Command::new(program).arg("version").output().await;
        let found = match output {
            Ok(output) if output.status.success() => (Outcome::Pass, "installed".into()),
            _ if needed => (Outcome::Fail, format!("not installed, and capture needs it for {kind} Applications")),
            _ => (Outcome::Warn, "not installed; none of the Applications checked needs it".into()),
        };
        Check::new(program, found)
    };
    each([("kustomize", "Kustomize"), ("helm", "Helm")].map(check).into()).await
}

async fn warden(session: &Session, home: &str) -> (Outcome, String) {
    let local = "`hold` will start one on this machine";
    match lease::holder(session, home).await {
        Ok(Some(holder)) if holder.notify_only => {
            (Outcome::Pass, format!("{} is alive; it reminds, and does not release", holder.name))
        }
        Ok(Some(holder)) => (Outcome::Pass, format!("{} is alive", holder.name)),
        Ok(None) => {
            (Outcome::Warn, format!("none is alive in the cluster; {local}. `synchold manifests warden` prints one"))
        }
        Err(error) => (Outcome::Warn, format!("{}; {local}", error.cause)),
    }
}

async fn locked(session: &Session, apps: &[Stored]) -> (Outcome, String) {
    let covered = each(apps.iter().map(|app| probe::is_locked(session, app)).collect()).await;
    let without = "a hold cannot refuse another's sync; `synchold manifests lock` prints it";
    match covered.iter().filter(|covered| **covered).count() {
        0 => (Outcome::Warn, format!("not installed, so {without}")),
        all if all == apps.len() => {
            (Outcome::Pass, "installed: a held Application takes no sync but synchold's".into())
        }
        some => (Outcome::Warn, format!("it covers only {some} of the {} checked. Elsewhere {without}", apps.len())),
    }
}
