//! The doctor's checks of the way from an Argo CD login to the warden.

use crate::base::{Kind, each};
use crate::model::{Check, Errand, Outcome, Stored};
use crate::ops::Session;

/// With a kubeconfig the user does not need that way, but may be the one who has to open it for others.
pub async fn checks(session: &Session, apps: &[Stored]) -> Vec<Check> {
    let (Ok(Some(api)), needs_it) = (&session.argo, session.apps.login().is_some()) else { return Vec::new() };
    let hello = Errand::Hello(apps[0].id());
    let (may, locked) =
        tokio::join!(each(apps.iter().map(|app| api.may_sync(app)).collect()), api.errand::<bool>(&hello, &drop));
    let way = match &locked {
        Ok(_) => (Outcome::Pass, "the warden answers through Argo CD, and Argo CD vouches for you to it".into()),
        Err(error) => {
            let mend = error.details.iter().chain(error.hint.iter().filter(|_| error.kind != Kind::NoWarden));
            let lines: Vec<&str> = [&error.cause].into_iter().chain(mend).map(String::as_str).collect();
            (if needs_it { Outcome::Fail } else { Outcome::Warn }, lines.join("\n"))
        }
    };
    let mut checks = vec![Check::new("holds by login", way)];
    if !needs_it {
        return checks;
    }
    let rights = match may.iter().filter(|may| **may == Ok(true)).count() {
        0 => {
            let line =
                format!("  p, YOUR-GROUP, applications, sync, {}/{}, allow", apps[0].spec.project, apps[0].name());
            (
                Outcome::Fail,
                format!("you may not sync, and so may not hold\nin argocd-rbac-cm, add to policy.csv:\n{line}"),
            )
        }
        some => (Outcome::Pass, format!("you may sync, and so hold, {some} of the {} checked", apps.len())),
    };
    checks.push(Check::new("RBAC for holds", rights));
    checks.extend(locked.map(|locked| {
        let without = "a hold cannot refuse another's sync; `synchold manifests lock` prints it";
        let found = if locked {
            (Outcome::Pass, format!("it covers {}", apps[0].name()))
        } else {
            (Outcome::Warn, format!("not installed, so {without}"))
        };
        Check::new("lock", found)
    }));
    checks
}
