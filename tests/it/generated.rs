//! The committed files that come from the binary are current. These tests need no lab.

use std::path::Path;
use std::process::Command;

use crate::support::Run;

const REGENERATE: &str = "REGENERATE=1 cargo test --test it generated::";

/// With no kubeconfig, configuration or environment.
fn printed(args: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    Run::of(Command::new(env!("CARGO_BIN_EXE_synchold")).env_clear().env("HOME", home.path()).args(args)).ok().stdout
}

#[track_caller]
fn assert_current(file: &str, wanted: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(&path, wanted).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == wanted, "{file} is out of date; run `{REGENERATE}`");
}

fn block(help: &str) -> String {
    format!("```text\n{}\n```\n", help.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let top = printed(&["--help"]);
    let mut page = format!(
        "# Commands\n\nThis page is generated from `--help`. To write it again, run `{REGENERATE}`.\n\
         Every command takes the Connection options.\n\n{}",
        block(&top)
    );
    let listed = top.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|name| *name != "help") {
        let help = printed(&[name, "--help"]);
        page += &format!("\n## {name}\n\n{}", block(help.split_once("\nConnection:").unwrap().0));
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn deploy_is_what_manifests_prints() {
    for (part, folder) in [("role", ""), ("lock", ""), ("warden", ""), ("alerts", "alerts/"), ("policy", "policy/")] {
        let header = format!("# From `synchold manifests {part}`. To write it again: {REGENERATE}\n");
        assert_current(&format!("deploy/{folder}{part}.yaml"), &(header + &printed(&["manifests", part])));
    }
}
