//! `synchold man`

use std::path::PathBuf;

use super::output;
use crate::base::{Context, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Write it, and a page for each command, into this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub fn run(command: clap::Command, args: &Args) -> Result<u8> {
    let command = command.disable_help_subcommand(true);
    match &args.out {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .context(format_args!("cannot write to {}", folder.display()))?,
        None => {
            let mut page = Vec::new();
            clap_mangen::Man::new(command).render(&mut page).context("cannot make the man page")?;
            output::lines(String::from_utf8_lossy(&page).lines());
        }
    }
    Ok(0)
}
