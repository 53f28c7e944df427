//! `synchold manifests`

use super::output;
use crate::base::Result;
use crate::ops::{Folders, Options};
use crate::warden::manifests::{self, Part, Values};

#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(value_enum, value_name = "PART", default_values = ["role", "warden", "alerts"])]
    parts: Vec<Part>,
    /// Bind the Role to this group, and confine the group to what a hold and a sync write
    #[arg(long)]
    group: Option<String>,
    /// A warden that reminds and alerts, and may not patch anything
    #[arg(long)]
    notify_only: bool,
    /// The warden's image
    #[arg(long, default_value = concat!("synchold:", env!("CARGO_PKG_VERSION")))]
    image: String,
}

pub fn run(options: &Options, args: &Args) -> Result<u8> {
    let values = Values {
        namespace: options.namespace.as_deref().unwrap_or("argocd"),
        image: &args.image,
        group: args.group.as_deref(),
        notify_only: args.notify_only,
        longest_hold_seconds: Folders::of_user()?.read_config()?.longest_hold.as_secs(),
    };
    let parts = args.parts.iter().map(|&part| manifests::render(part, &values)).collect::<Result<Vec<_>>>()?;
    output::lines(parts.join("---\n").lines());
    Ok(0)
}
