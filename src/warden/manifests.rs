//! The Kubernetes objects that a platform team installs, from the templates beside this file.

use crate::base::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// The break-glass Role for on-call, and the journal's ConfigMap
    Role,
    /// A ValidatingAdmissionPolicy that refuses every other sync of a held Application
    Lock,
    /// The warden's Deployment and RBAC
    Warden,
    /// Alert rules, for the Prometheus Operator
    Alerts,
    /// A ValidatingAdmissionPolicy that refuses any pause without an expiry
    Policy,
}

pub struct Values<'a> {
    pub namespace: &'a str,
    pub image: &'a str,
    pub notify_only: bool,
    pub longest_hold_seconds: i64,
}

pub fn render(part: Part, values: &Values) -> Result<String> {
    for (what, text, extra) in [("namespace", values.namespace, "-"), ("image", values.image, "-_./:@")] {
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c)) {
            return Err(failed!("`{text}` is not a valid {what}").hint("check its spelling"));
        }
    }
    let template = match part {
        Part::Role => include_str!("manifests/role.yaml"),
        Part::Lock => include_str!("manifests/lock.yaml"),
        Part::Warden => include_str!("manifests/warden.yaml"),
        Part::Alerts => include_str!("manifests/alerts.yaml"),
        Part::Policy => include_str!("manifests/policy.yaml"),
    };
    let (patch, flag) = if values.notify_only { ("", ", --notify-only") } else { (", patch", "") };
    let seconds = values.longest_hold_seconds.to_string();
    let blanks = [
        ("%NAMESPACE%", values.namespace),
        ("%IMAGE%", values.image),
        ("%PATCH%", patch),
        ("%FLAGS%", flag),
        ("%SECONDS%", &seconds),
    ];
    Ok(blanks.into_iter().fold(template.to_owned(), |text, (blank, value)| text.replace(blank, value)))
}
