//! The TUI's ways into Git and into the cluster, and its views, on real Argo CD.

use base64::prelude::*;

use crate::support::{Snapshot, Terminal, WEB, World, lab, until};
use crate::tui::{confirm, open};

/// Types `keys`, and waits until the screen has `text`.
#[track_caller]
pub fn step(terminal: &Terminal, keys: &str, text: &str) {
    terminal.send(keys);
    terminal.wait_for(text);
}

fn commit(terminal: &Terminal, shown: &str) {
    terminal.wait_for("Commit message");
    terminal.send("\x13");
    confirm(terminal, shown);
}

#[test]
fn commit_first_keeps_every_other_byte_and_a_revert_takes_it_back() {
    let world = World::new();
    let text = format!("\u{feff}{}", WEB.replace("storefront", "store\tfront").trim_end().replace('\n', "\r\n"));
    let app = world.app("crlf", &[("web.yaml", &text)], |_| ());
    let terminal = open(&world, &app);
    step(&terminal, "E", "which resource?");
    step(&terminal, "\r", "which field?");
    step(&terminal, "replicas\r", "In Git: ");
    step(&terminal, "\x7f[\x13", "does not render");
    step(&terminal, "\r", "replicas: [");
    terminal.send("\x7f3\x13");
    commit(&terminal, "+1 -1");
    assert_eq!(world.repo.read(&app.file("web.yaml")), text.replace("replicas: 1", "replicas: 3"));
    assert_eq!(app.web().at("/spec/replicas"), 3);

    step(&terminal, "u", "edit web.yaml");
    terminal.send("edit web\r");
    commit(&terminal, "Revert");
    assert_eq!(world.repo.read(&app.file("web.yaml")), text);
}

#[test]
fn a_file_with_a_secret_goes_to_the_users_editor_alone() {
    let world = World::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2}\n";
    let app = world.app("mixed", &[("web.yaml", &format!("{WEB}---\n{secret}"))], |_| ());
    let editor =
        world.home.write("editor", "#!/bin/sh\necho 'New limit?'; read -r limit; sed -i \"s/256Mi/$limit/\" \"$1\"\n");
    let terminal = Terminal::start(world.command(app.name()).env("EDITOR", editor));
    terminal.wait_for("Next:");
    step(&terminal, "y", "No differences.");
    step(&terminal, "qE", "which resource?");
    step(&terminal, "Deployment\r", "which field?");
    step(&terminal, "\r", "New limit?");
    terminal.send("1Gi\r");
    commit(&terminal, "1Gi");
    assert_eq!(app.memory(), "1Gi");
    assert!(!terminal.raw().contains("hunter2"));
}

#[test]
fn chosen_edits_go_into_a_shared_file_with_the_other_applications_name_typed() {
    let world = World::new();
    let ([app, prod], repo) = world.sources(["helm-staging", "helm-prod"]);
    world.hold_and_fix(&app);
    app.set_env("SHED_LOAD", "true");
    let terminal = open(&world, &app);
    terminal.wait_for("2 hand edits");
    step(&terminal, "c", "which hand edits?");
    let env_first = terminal.text().find("SHED_LOAD") < terminal.text().find("512Mi");
    step(&terminal, if env_first { " \x14" } else { "j \x14" }, "top of the repository");
    step(&terminal, "charts/web/values.yaml\r", "Commit message");
    step(&terminal, "\x13", &format!("Type {prod} and"));
    terminal.send(&format!("{prod}\r"));
    confirm(&terminal, "charts/web/values.yaml");
    let values = repo.read("charts/web/values.yaml");
    assert!(values.contains("512Mi") && !values.contains("SHED_LOAD"));
}

#[test]
fn a_rejected_push_becomes_a_pull_request_whose_wait_can_be_stopped_and_taken_up() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let terminal = open(&world, &app);
    step(&terminal, "f", "Type yes");
    world.repo.while_rejecting_pushes(|| step(&terminal, "yes\r", "opens a pull request instead"));
    step(&terminal, "yes\r", "waiting for the merge");
    step(&terminal, "\x1b", "STOPPED");
    app.assert_held_with_fix();

    step(&terminal, "\rf", "Type yes");
    step(&terminal, "yes\r", "waiting for the merge");
    world.repo.git(&["merge", world.status(&app)["hold"]["pushed"]["branch"].as_str().unwrap()]);
    terminal.wait_for("Done: ");
    assert!(!app.has_hold() && app.memory() == "512Mi");
}

#[test]
fn git_prompts_only_once_it_is_given_the_terminal() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    // It stands in for ssh, and reaches no host.
    let ssh = "#!/bin/sh\n[ \"$GIT_TERMINAL_PROMPT\" != 0 ] || exit 255\nprintf 'Passphrase: ' >/dev/tty\nread -r _ </dev/tty\nexec sh -c \"$2\"\n";
    let (ssh, config) = (world.home.write("ssh", ssh), std::fs::read_to_string(world.home.path(".gitconfig")).unwrap());
    let remote = format!("[url \"ssh://git.example{}/git\"]\npushInsteadOf = {}", lab().dir.display(), lab().git_url);
    world.home.write(
        ".gitconfig",
        &format!("{config}[ssh]\nvariant = simple\n[core]\nsshCommand = {}\n{remote}\n", ssh.display()),
    );
    let terminal = open(&world, &app);
    step(&terminal, "c", "Commit message");
    step(&terminal, "\x13yes\r", "let Git prompt");
    step(&terminal, "pyes\r", "Passphrase: ");
    assert!(terminal.is_given_back());
    step(&terminal, "open\r", "Done: ");
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi"));
}

#[test]
fn a_live_fix_that_self_heal_would_revert_is_offered_a_hold_and_the_views_show_it() {
    let world = World::new();
    let app = world.solo();
    let terminal = open(&world, &app);
    step(&terminal, "i", "A hand edit is reverted");
    step(&terminal, "qw", "Sync, wave ");
    step(&terminal, "qH", "leave no entry");
    step(&terminal, "qx", "limits.memory  256Mi");
    step(&terminal, "limits.memory\r", "now 256Mi");
    step(&terminal, "lots\r", "is not a quantity");
    step(&terminal, "\r\x7f\x7f\x7f\x7f512Mi\r", "Hold first, then");
    step(&terminal, "\x1b[B\rOOMKilled\r", "Type yes");
    step(&terminal, "\x19", "kubectl");
    terminal.send("q");
    confirm(&terminal, "256Mi -> 512Mi");
    app.assert_held_with_fix();

    step(&terminal, "y", "memory: 512Mi");
    app.set_env("NEEDS_MEMORY", "900Mi");
    terminal.wait_for("NEEDS_MEMORY");
    step(&terminal, "qT", "hand edit  ");
    step(&terminal, "c", "clipboard");
    let copied = terminal.raw().split_once("\x1b]52;c;").map(|(_, rest)| rest.split('\x1b').next().unwrap().to_owned());
    assert!(BASE64_STANDARD.decode(copied.unwrap()).unwrap().starts_with(format!("Timeline of {app}").as_bytes()));
    step(&terminal, "qp", "└ Pod/");
    terminal.wait_for("CrashLoopBackOff");
    step(&terminal, "/Pod/\r", "Logs of the previous run");
    step(&terminal, "Events\r", "Events of");
}

#[test]
fn marked_applications_are_held_extended_and_released_together() {
    let world = World::new();
    let [a, b] = world.shapes(["set-a", "set-b"]);
    let (before, terminal) = (Snapshot::of(&[&a, &b]), open(&world, &a));
    step(&terminal, "O", "└─ Application");
    step(&terminal, &format!("q/^{}\r", world.name("set-")), "(2, filtered");
    for (keys, title) in [("*hnoisy\r", "Hold"), ("*estill\r", "Extend")] {
        terminal.send(keys);
        confirm(&terminal, &format!("{title} {a}, {b} in context lab"));
        assert!(a.has_hold() && b.has_hold());
        terminal.wait_until("both show as held", |screen| screen.matches("paused").count() >= 2);
    }
    step(&terminal, "*:gate\r", "FAILED: 2 problems");
    step(&terminal, "q:report\r", "# Holds");
    step(&terminal, "q:doctor\r", "The runbook will");
    terminal.send("qr");
    confirm(&terminal, "Release");
    before.assert_restored();
}

#[test]
fn a_waiting_sync_says_what_it_waits_for_and_is_terminated() {
    let world = World::new();
    let app = world.solo();
    world.start_waiting_sync(&app);
    let terminal = open(&world, &app);
    step(&terminal, "w", "Waiting: ");
    terminal.send("qt");
    confirm(&terminal, "terminate the running operation");
    until("it has ended", || app.object.at("/operation").is_null());
}
