//! The TUI among the user's settings, shell and other programs.

use serde_json::json;
use synchold::ops::{Options, Session};
use synchold::tui::{Companion, run_with};

use crate::support::{Terminal, World, block_on};
use crate::tui::open;
use crate::tui_flows::step;

#[test]
fn each_context_has_its_own_rules() {
    let world = World::new();
    let app = world.solo();
    world.home.kubeconfig(|config| {
        let frozen = json!({"name": "frozen", "context": config["contexts"][0]["context"]});
        config["contexts"].as_array_mut().unwrap().push(frozen);
    });
    world.home.write(".config/synchold/config.toml", "[contexts]\nfrozen.read-only = true\nlab.type-name = true\n");
    world.try_hold(&app, "--yes --context frozen").refused().says("context frozen is read-only");
    let mut terminal = open(&world, &app);
    step(&terminal, "hwhy\r", &format!("Type {app} and"));
    step(&terminal, &format!("{app}\r"), "Done: ");
    step(&terminal, "\r", &format!("{app}, held by"));
    step(&terminal, ":ctx\rfrozen\r", "READ-ONLY");
    step(&terminal, "r", "This session is read-only: it changes nothing.");
    terminal.send(":q\r");
    terminal.wait_exit();
    assert!(terminal.raw().contains("still in place in context lab"));
}

#[test]
fn a_bad_keymap_is_an_error_with_its_line() {
    let world = World::new();
    world.home.write(".config/synchold/keys.toml", "# mine\nquit = ['h']\n");
    let mut terminal = Terminal::start(&world.command(""));
    assert_eq!(terminal.wait_exit().exit_code(), 2);
    assert!(terminal.raw().contains("keys.toml, line 2: h for quit conflicts with h for hold"));
}

#[test]
fn it_suspends_resumes_and_resizes_without_colour() {
    let world = World::new();
    let script = format!("set -m; {}; echo suspended; read -r _; fg", env!("CARGO_BIN_EXE_synchold"));
    let terminal = Terminal::start(world.home.command("sh").args(["-c", &script]).env("NO_COLOR", "1"));
    terminal.wait_for(" live  ");
    step(&terminal, "\x1a", "suspended");
    assert!(terminal.is_given_back());
    step(&terminal, "\r", "Applications (");
    terminal.resize(160, 45);
    terminal.wait_for("│── ");
    assert!(!terminal.raw().contains("\x1b[38;5;") && !terminal.raw().contains("\x1b[38;2;"));
}

/// The test runs itself as a program with a companion.
#[test]
fn a_companion_gets_its_keys_and_ends_the_tui() {
    if std::env::var_os("WITH_COMPANION").is_some() {
        let (lines, pane) = tokio::sync::watch::channel(vec!["the goal".to_owned()]);
        let (pressed, mut presses) = tokio::sync::mpsc::unbounded_channel();
        let companion = Companion {
            badge: "SANDBOX".into(),
            leads: false,
            pane,
            keys: vec![("ctrl-n".into(), "hint".into())],
            pressed,
        };
        let coach = async move {
            presses.recv().await;
            lines.send_replace(vec!["the hint".into()]);
            presses.recv().await;
        };
        let tui = async { run_with(&Session::open(Options::default()).await?, None, companion).await };
        return assert_eq!(block_on(async { tokio::join!(tui, coach).0 }), Ok(0));
    }
    let world = World::new();
    let mut command = world.home.command(std::env::current_exe().unwrap().to_str().unwrap());
    let mut terminal =
        Terminal::start(command.args(["a_companion_gets_its_keys", "--nocapture"]).env("WITH_COMPANION", "1"));
    terminal.wait_for("SANDBOX");
    terminal.wait_for("the goal");
    step(&terminal, "?\x0e", "the hint");
    terminal.send("\x0e");
    assert!(terminal.wait_exit().success() && terminal.is_given_back());
}
