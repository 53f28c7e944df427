//! The Kubernetes objects that a platform team installs, from the templates beside this file.

use crate::base::{Result, text};
use crate::git::digest;

const ROLE: &str = include_str!("manifests/role.yaml");
const WARDEN: &str = include_str!("manifests/warden.yaml");

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// The break-glass Role for on-call, and the journal's ConfigMap. With --group, also its binding and its confinement
    Role,
    /// A ValidatingAdmissionPolicy that refuses every other sync of a held Application
    Lock,
    /// The warden's Deployment and RBAC, and what lets it serve people with an Argo CD login
    Warden,
    /// Alert rules, for the Prometheus Operator
    Alerts,
    /// A ValidatingAdmissionPolicy that refuses any pause without an expiry
    Policy,
}

pub struct Values<'a> {
    pub namespace: &'a str,
    pub image: &'a str,
    pub group: Option<&'a str>,
    pub notify_only: bool,
    pub longest_hold_seconds: i64,
}

pub fn render(part: Part, values: &Values) -> Result<String> {
    for (what, text, extra) in [("namespace", values.namespace, "-"), ("image", values.image, "-_./:@")] {
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c)) {
            return Err(failed!("`{text}` is not a valid {what}").hint("check its spelling"));
        }
    }
    let group = values.group.unwrap_or("YOUR-GROUP");
    if group.trim().is_empty() || text::clean(group) != group || group.contains(['\\', '"', '%']) {
        return Err(failed!("`{group}` is not a valid group").hint("give its name as the API server knows it"));
    }
    let templates: &[&str] = match part {
        // The policy comes first, so that the group is never bound without it.
        Part::Role if values.group.is_some() => {
            &[include_str!("manifests/confinement.yaml"), ROLE, include_str!("manifests/binding.yaml")]
        }
        Part::Role => &[ROLE],
        Part::Lock => &[include_str!("manifests/lock.yaml")],
        Part::Warden if values.notify_only => &[WARDEN],
        Part::Warden => &[WARDEN, include_str!("manifests/access.yaml")],
        Part::Alerts => &[include_str!("manifests/alerts.yaml")],
        Part::Policy => &[include_str!("manifests/policy.yaml")],
    };
    let (patch, flag) =
        if values.notify_only { ("", ", --notify-only") } else { (", patch", ", \"--serve=0.0.0.0:8080\"") };
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let slug = if group.len() <= 40 && group.chars().all(plain) && !group.ends_with('-') {
        group.into()
    } else {
        digest(group)[..12].to_owned()
    };
    let seconds = values.longest_hold_seconds.to_string();
    let blanks = [
        ("%NAMESPACE%", values.namespace),
        ("%IMAGE%", values.image),
        ("%PATCH%", patch),
        ("%FLAGS%", flag),
        ("%SECONDS%", &seconds),
        ("%GROUP%", group),
        ("%SLUG%", &slug),
    ];
    Ok(blanks.into_iter().fold(templates.join("---\n"), |text, (blank, value)| text.replace(blank, value)))
}
