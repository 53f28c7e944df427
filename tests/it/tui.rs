//! The TUI in a pseudo-terminal, as on-call uses it.

use crate::support::{App, Snapshot, Terminal, World, until};

pub fn open(world: &World, app: &App) -> Terminal {
    let terminal = Terminal::start(&world.command(&app.to_string()));
    terminal.wait_for("Next:");
    terminal.wait_for("trouble first");
    terminal.wait_for(" live  ");
    terminal
}

pub fn confirm(terminal: &Terminal, shown: &str) {
    terminal.wait_for("Type yes");
    terminal.wait_for(shown);
    terminal.send("yes\r");
    terminal.wait_for("Done: ");
    terminal.send("\r");
}

#[test]
fn the_incident_runs_from_the_revert_to_the_release() {
    let world = World::new();
    let app = world.solo();
    let (before, head) = (Snapshot::of(&[&app]), world.repo.head());
    let mut terminal = open(&world, &app);
    terminal.wait_for("auto+heal");
    app.assert_self_heals();
    app.object.wait_settled();

    terminal.wait_for("Next: Self-heal reverts any hand edit");
    terminal.send("hweb is OOMKilled\r");
    confirm(&terminal, &format!("Hold {app} in context lab"));
    terminal.wait_for("[>] fix");
    app.set_memory("512Mi");
    terminal.wait_for("[>] capture");
    app.assert_held_with_fix();

    terminal.send("f");
    terminal.wait_for("Type yes");
    terminal.send("\x0f");
    terminal.wait_for("Commit message");
    terminal.send(" again\x13");
    confirm(&terminal, "+1 -1");
    terminal.wait_for("[>] hold");
    assert_eq!(world.repo.changes_since(&head), format!("1\t1\t{}", app.file("web.yaml")));
    let subject = world.repo.git(&["log", "-1", "--format=%s", &world.repo.head()]);
    assert_eq!(subject.trim(), format!("{app}: web is OOMKilled again"));
    assert_eq!(app.memory(), "512Mi");
    before.assert_restored();

    terminal.send("q");
    assert!(terminal.wait_exit().success());
    assert!(terminal.is_given_back());
}

#[test]
fn the_diff_follows_the_cluster_with_no_key() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let terminal = open(&world, &app);
    terminal.wait_for("No differences.");
    app.set_memory("512Mi");
    terminal.wait_for("Deployment/web  limits.memory  256Mi -> 512Mi");
    terminal.send("d");
    terminal.wait_for("hand edit: kubectl-set");
    app.set_env("SHED_LOAD", "true");
    terminal.wait_for("Argo CD does not show this");
}

#[test]
fn a_countdown_becomes_an_overdue_banner_with_a_bell() {
    let world = World::new();
    let app = world.solo();
    let mut terminal = open(&world, &app);
    world.on(&app, "hold --for 3s --reason OOMKilled --on-expiry remind --yes").ok();
    terminal.wait_until("time passes", |screen| (3..60).any(|s| screen.contains(&format!("OVERDUE by {s}s: {app}"))));
    // Bells are not counted here: the lab is shared, and other tests' holds ring too.
    until("the bell rings", || terminal.raw().contains('\x07'));
    terminal.send("q");
    terminal.wait_exit();
    assert!(terminal.raw().contains(&format!("  {app}  held by ")), "quitting names the hold");
    assert!(app.has_hold());
}

#[test]
fn signals_give_the_terminal_back() {
    let world = World::new();
    for (signal, code) in [("HUP", 129), ("INT", 130), ("TERM", 143)] {
        let mut terminal = Terminal::start(&world.command(""));
        terminal.wait_for("Applications");
        assert!(!terminal.is_given_back());
        terminal.signal(signal);
        assert_eq!(terminal.wait_exit().exit_code(), code);
        assert!(terminal.is_given_back(), "after SIG{signal}");
    }
}

/// The product has no way to make it panic, so this test runs itself as a program that takes the terminal and does.
#[test]
fn a_panic_gives_the_terminal_back_with_its_message() {
    if std::env::var_os("PANIC_ON_SCREEN").is_some() {
        let _screen = synchold::tui::terminal::Screen::take(true).unwrap();
        panic!("a bug");
    }
    let world = World::new();
    let mut command = world.home.command(std::env::current_exe().unwrap().to_str().unwrap());
    command.args(["a_panic_gives_the_terminal_back", "--nocapture"]).env("PANIC_ON_SCREEN", "1");
    let mut terminal = Terminal::start(&command);
    assert!(!terminal.wait_exit().success());
    assert!(terminal.raw().contains("\x1b[?1049h") && terminal.is_given_back());
    assert!(terminal.text().contains("a bug"), "{}", terminal.text());
}

#[test]
fn without_a_terminal_it_names_the_commands() {
    World::new().synchold("").errors().says("needs a terminal").says("synchold list");
}
