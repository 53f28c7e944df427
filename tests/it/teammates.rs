//! Two people, each with a machine of their own, act at the same moment.

use std::thread::scope;

use crate::support::{Run, Snapshot, World};

/// Which of them writes first differs from one round to the next.
const ROUNDS: usize = 3;

fn at_once(people: &[World; 2], lines: [String; 2]) -> [Run; 2] {
    let commands = [0, 1].map(|n| people[n].command(&format!("{} --yes", lines[n])));
    scope(|scope| commands.map(|mut command| scope.spawn(move || Run::of(&mut command))).map(|run| run.join().unwrap()))
}

#[test]
fn one_hold_wins_both_extensions_count_and_two_releases_are_exact() {
    let people = [World::new(), World::new()];
    let app = people[0].shape("deep-a");
    let before = Snapshot::of(&[&app]);
    for _ in 0..ROUNDS {
        let mut holds = at_once(&people, ["mine", "yours"].map(|why| format!("hold {app} --for 30m --reason {why}")));
        let reason = if holds[0].code == Some(0) { "mine" } else { "yours" };
        holds.sort_by_key(|run| run.code);
        let [won, lost] = holds;
        won.ok();
        lost.refused().says("already");
        let status = people[1].status(&app);
        assert_eq!([&status["control"], &status["hold"]["reason"]], ["held", reason]);

        let extensions = ["1h", "2h"].map(|more| format!("extend {app} --for {more} --reason {more}"));
        drop(at_once(&people, extensions).map(Run::ok));
        let hold = &people[1].status(&app)["hold"];
        let untils: Vec<_> = hold["extensions"].as_array().unwrap().iter().map(|one| one["until"].as_str()).collect();
        assert_eq!(untils.len(), 2);
        assert_eq!(hold["expires"].as_str(), untils[0].max(untils[1]));

        drop(at_once(&people, [(); 2].map(|()| format!("release {app}"))).map(Run::ok));
        before.assert_restored();
    }
}

#[test]
fn an_extension_does_not_bring_back_a_hold_that_is_being_released() {
    let people = [World::new(), World::new()];
    let app = people[0].shape("deep-a");
    let before = Snapshot::of(&[&app]);
    for _ in 0..ROUNDS {
        people[0].hold(&app);
        let [release, extend] =
            at_once(&people, [format!("release {app}"), format!("extend {app} --for 1h --reason more")]);
        release.ok();
        if extend.code != Some(0) {
            extend.refused().says("not held");
        }
        before.assert_restored();
    }
}

#[test]
fn a_release_leaves_the_guards_that_a_sibling_is_just_taking() {
    let people = [World::new(), World::new()];
    let apps = people[0].shapes(["deep-a", "deep-b"]);
    let before = Snapshot::of(&apps.each_ref());
    people[0].hold(&apps[0]);
    for round in 0..ROUNDS {
        let (old, new) = (&apps[round % 2], &apps[1 - round % 2]);
        let lines = [format!("release {old} --discard"), format!("hold {new} --for 30m --reason next")];
        drop(at_once(&people, lines).map(Run::ok));
        new.set_memory("512Mi");
        new.assert_fix_survives();
        assert!(old.syncs_automatically() && !old.has_hold());
    }
    people[0].on(&apps[ROUNDS % 2], "release --discard --yes").ok();
    before.assert_restored();
}
