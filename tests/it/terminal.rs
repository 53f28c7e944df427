//! Commands at a terminal, where they ask before they write.

use crate::support::{Snapshot, Terminal, World};

#[test]
fn hold_asks_first_and_writes_only_on_yes() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    let answer = |keys| {
        let mut terminal = Terminal::start(&world.command(&format!("hold {app} --for 30m --reason OOMKilled")));
        terminal.wait_for(app.name());
        terminal.wait_for("lab");
        terminal.wait_for("as admin: OOMKilled");
        terminal.send(keys);
        let code = terminal.wait_exit().exit_code();
        assert!(terminal.is_given_back());
        code
    };
    assert_eq!(answer("\r"), 1);
    before.assert_unchanged();
    assert_eq!(answer("y\r"), 0);
    assert!(app.has_hold());
}

#[test]
fn the_driver_notices_a_terminal_that_is_not_given_back() {
    let world = World::new();
    let script = r"echo ready; read line; stty size; stty -echo; printf 'got %s\a' $line; read line";
    let mut terminal = Terminal::start(world.home.command("sh").args(["-c", script]));
    terminal.wait_for("ready");
    assert!(terminal.is_given_back());
    terminal.resize(100, 30);
    terminal.send("keys\r");
    terminal.wait_for("30 100\ngot keys");
    terminal.signal("TERM");
    assert!(terminal.wait_exit().signal().is_some());
    assert!(terminal.raw().contains('\x07'));
    assert!(!terminal.is_given_back());
}
