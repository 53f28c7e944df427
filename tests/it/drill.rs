//! Drills: every scenario has the same outcome on the sandbox and on real Argo CD, and nothing is left behind.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Background, Object, Run, Terminal, World, until};

/// With no kubeconfig, no Git identity, and a temporary folder of its own.
pub fn in_sandbox(world: &World, line: &str) -> Command {
    let mut command = world.command(line);
    fs::create_dir_all(world.home.path("tmp")).unwrap();
    command
        .env("KUBECONFIG", "/nonexistent")
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("TMPDIR", world.home.path("tmp"));
    command
}

fn outcomes(score: &Value) -> Value {
    json!([
        score["passed"],
        score["fixesLost"],
        score["checks"].as_array().unwrap().iter().map(|check| &check["outcome"]).collect::<Vec<_>>()
    ])
}

fn assert_gone(world: &World, said: &str) {
    let name = said.split_once("create namespace ").unwrap().1.split_whitespace().next().unwrap();
    let made = [("Application", ""), ("Application", "-root"), ("ApplicationSet", "-set")]
        .map(|(kind, end)| Object::new(kind, "argocd", &format!("{name}{end}")));
    until("the drill's Applications and branch are gone", || {
        made.iter().all(|object| object.get().is_null()) && !world.repo.git(&["branch"]).contains(name)
    });
    assert_ne!(Object::new("Namespace", "", name).at("/status/phase"), "Active");
    world.synchold("report").ok().never_says(name);
}

fn play_everywhere(scenario: &str) {
    let world = World::new();
    let head = world.repo.commit(&[("README.md", "Not the drill's.\n")]);
    let sandbox = Run::of(&mut in_sandbox(&world, &format!("drill {scenario} --auto -o json"))).ok().json();
    let wrong = Run::of(&mut in_sandbox(&world, &format!("drill {scenario} --auto --mistake -o json")))
        .exits(1)
        .never_says("every move")
        .json();
    assert!(!wrong["advice"].as_array().unwrap().is_empty(), "{wrong:#}");
    assert_eq!(fs::read_dir(world.home.path("tmp")).unwrap().count(), 0);

    let real =
        world.synchold(&format!("drill {scenario} --auto --context lab --repo {} --yes -o json", world.repo.url)).ok();
    assert_eq!(outcomes(&real.json()), outcomes(&sandbox));
    assert_gone(&world, &real.stderr);
    assert_eq!(world.repo.head(), head);
}

macro_rules! scenarios {
    ($($name:ident: $scenario:literal,)*) => {$(
        #[test]
        fn $name() {
            play_everywhere($scenario);
        }
    )*};
}

scenarios! {
    self_heal_reverts_the_fix: "self-heal",
    the_same_incident_is_solved_by_a_commit: "commit-first",
    an_application_under_a_set_and_a_parent_is_held: "app-set",
    old_drift_is_captured: "old-drift",
    a_bad_commit_is_reverted: "bad-commit",
    a_hold_outlasts_a_git_outage: "git-down",
    an_inherited_hold_is_finished: "inherited-hold",
    a_stuck_sync_is_freed_without_its_prune: "stuck-sync",
    a_pod_leads_to_its_application: "only-a-pod",
    a_ticket_is_finished_and_handed_over: "one-ticket",
    a_fix_outlasts_a_pipeline: "pipeline",
}

#[test]
fn a_real_drill_shows_its_plan_first_and_is_cleaned_up_after_a_crash() {
    let world = World::new();
    world.repo.commit(&[("README.md", "Not the drill's.\n")]);
    let line = format!("drill app-set --auto --context lab --repo {}", world.repo.url);
    let (refused, branches) =
        (world.synchold(&line).refused().says("push the new branch"), world.repo.git(&["branch"]));
    assert_gone(&world, &refused.stderr);
    assert_eq!(branches.trim(), "* main");
    world.synchold("drill --clean --context lab").refused().says("not confirmed");
    world.synchold("drill --clean --context lab --dry-run").ok().says("Clean up after drills in context lab");

    let mut drill = Background::start(&mut world.command(&format!("{line} --yes")));
    drill.wait_for("by hand");
    drill.kill();
    assert_gone(&world, &drill.output());
}

#[test]
fn a_teams_own_scenario_is_played_and_a_bad_one_is_refused_with_its_line() {
    let world = World::new();
    let own = include_str!("../../scenarios/old-drift.toml");
    let play = |text: &str| {
        Run::of(&mut in_sandbox(
            &world,
            &format!("drill {} --auto --out debriefs", world.home.write("own.toml", text).display()),
        ))
    };
    play(&format!("\u{feff}{}", own.replace('\n', "\r\n"))).ok().says("PASSED");
    let saved: Vec<String> = fs::read_dir(world.home.path("debriefs"))
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert!(
        saved.iter().any(|text| text.starts_with("# PASSED"))
            && saved.iter().any(|text| text.contains("\"secondsToCommit\""))
    );

    play(&own.replace("\"9d\"", "\"soon\"")).errors().says("own.toml, line 11");
    play(&own.replace("\"finish\"", "\"finnish\"")).errors().says("line 15").says("finnish");
    play(&format!("{own}[files]\n\"x.yaml\" = '{{kind: ClusterRole}}'\n")).errors().says("line 22");
    Run::of(&mut in_sandbox(&world, "drill --list")).ok().says("stuck-sync  ");
    Run::of(&mut in_sandbox(&world, "drill 12 --auto")).errors().says("--list");
}

#[test]
fn the_first_drill_is_solved_by_doing_what_the_screen_says() {
    let world = World::new();
    let mut terminal = Terminal::start(&in_sandbox(&world, "drill"));
    let confirmed = ("Type yes", "yes\r");
    let closed = ("Done: ", "\r");
    for (shown, keys) in [
        ("SANDBOX", ""),
        ("Degraded", "h"),
        ("Reason", "OOM\r"),
        confirmed,
        closed,
        ("Now fix it live", "\x0c\x0c\x0c\x0c"),
        ("OVERDUE", "x"),
        ("limits.memory  256Mi", "limits.memory\r"),
        ("now 256Mi", "512Mi\r"),
        confirmed,
        closed,
        ("[>] capture", "f"),
        confirmed,
        closed,
        ("SOLVED", ""),
    ] {
        terminal.wait_for(shown);
        terminal.send(keys);
    }
    terminal.wait_until("the old revert is no longer news", |screen| !screen.contains("REVERTED"));
    terminal.send("q");
    assert!(terminal.wait_exit().success());
    assert!(terminal.raw().contains("PASSED") && terminal.raw().contains("Mitigating took 4"), "{}", terminal.text());
    assert_eq!(fs::read_dir(world.home.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_exam_has_no_hints_and_giving_up_fails() {
    let world = World::new();
    let mut terminal = Terminal::start(&in_sandbox(&world, "drill bad-commit --no-hints"));
    terminal.wait_for("Goal: ");
    assert!(!terminal.text().contains("Hint"));
    terminal.send("q");
    assert_eq!(terminal.wait_exit().exit_code(), 1);
}
