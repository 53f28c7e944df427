//! Every view, at 80x24 and at 160x45.

use super::*;
use crate::base::Progress;
use crate::model::{App, Check, Phase, Resource, State as Health, Task, Tree, explain};
use crate::ops::evidence::resources;
use crate::ops::query::logs;
use crate::ops::{Commands, Finding, Gate, History, Moment, Outcome, Revision, Synced, Timeline, What};
use crate::tui::job::Look;
use crate::tui::pages::{self, Page, general, yaml};
use crate::tui::picker::{Choice, Item, Picker};

type Screen = (&'static str, fn() -> Tui);

pub const ALL: [Screen; 32] = [
    ("list", Tui::new),
    ("marks", || after("G space up space")),
    ("find", || after("/ s")),
    ("diff", || after("d")),
    ("help", || after("?")),
    ("palette", || after(": s y")),
    ("sort", || after("o")),
    ("contexts", contexts),
    ("hold_form", || after("G h enter")),
    ("prompt", || after(": s e t enter")),
    ("edits", || then(Tui::edited_twice(), "c space")),
    ("waiting", || after("s")),
    ("source", || replied("E", source(&manifest("256Mi"), false))),
    ("message", || then(confirmation(), "ctrl-o")),
    ("confirmation", confirmation),
    ("commands", commands),
    ("running", running),
    ("done", || ended(Ok(Outcome::default()))),
    ("failed", || ended(Err(failed!("cannot push to git").details(["Permission denied (publickey)."])))),
    ("refused", || {
        ended(Err(refused!("a hand edit").hint("`synchold finish shop` or `synchold release shop --discard`")))
    }),
    ("yaml", yaml_diff),
    ("yaml_side_by_side", || then(yaml_diff(), "b")),
    ("resources", tree),
    ("events", events),
    ("logs", logs),
    ("explain", about),
    ("operation", operation),
    ("history", history),
    ("timeline", timeline),
    ("owners", || replied("O", general::owners(&[id("root").node(), id("team").node()], "shop", &[]))),
    ("gate", gate),
    ("verify", || {
        replied(
            "v",
            general::checks(
                &[Check::new("synced", (crate::model::status::checks::Outcome::Fail, "at 1a2b3c4".into()))],
                ["", "NOT verified."],
            ),
        )
    }),
];

#[test]
fn every_view_at_both_sizes() {
    for (name, open) in ALL {
        let mut tui = open();
        insta::assert_snapshot!(name, format!("{}\n\n{}", tui.screen(), tui.draw(160, 45)), "80x24, then 160x45");
    }
}

fn then(mut tui: Tui, keys: &str) -> Tui {
    tui.press(keys);
    tui
}

fn after(keys: &str) -> Tui {
    then(Tui::new(), keys)
}

fn replied(keys: &str, answer: impl Into<Answer>) -> Tui {
    let mut tui = after(keys);
    tui.reply(answer);
    tui
}

fn contexts() -> Tui {
    let mut tui = Tui::new();
    tui.0.contexts = vec!["prod-eu".into(), "staging".into()];
    then(tui, "C")
}

fn confirmation() -> Tui {
    replied("f", Answer::Plan(push("Give web more memory").into()))
}

fn commands() -> Tui {
    let mut tui = then(confirmation(), "ctrl-y");
    let lines = vec!["git commit -m 'Give web more memory'".into(), "git push origin HEAD:main".into()];
    tui.reply(pages::app::commands(&Commands { lines, stop: None }));
    tui
}

fn running() -> Tui {
    let mut tui = then(confirmation(), "y e s enter");
    tui.send(Message::Progress(Progress::Step(push("").steps[0].describe())));
    tui
}

fn ended(outcome: Result<Outcome, Error>) -> Tui {
    let mut tui = running();
    tui.send(Message::Applied(outcome.map(|mut outcome| {
        outcome.results.push("pushed 1a2b3c4 to main".into());
        outcome
    })));
    tui
}

fn manifest(memory: &str) -> String {
    let container = json!({"name": "web", "image": "web:1.4.0", "resources": {"limits": {"memory": memory}}});
    let spec = json!({"replicas": 2, "template": {"spec": {"containers": [container]}}});
    crate::source::yaml::to_text(&json!({"kind": "Deployment", "metadata": {"name": "日本"}, "spec": spec}))
}

fn yaml_diff() -> Tui {
    replied(
        "y",
        Page::new([yaml::legend("Git c90851f").into(), yaml::lines(&manifest("256Mi"), &manifest("1Gi"))].concat()),
    )
}

fn tree() -> Tui {
    let resources = [("Deployment", "web"), ("ReplicaSet", "web-5d9c"), ("Pod", "web-5d9c-x7k2p")];
    let resource = |(depth, (kind, name))| {
        let mut resource = Resource::unread(Key::new("", kind, "shop", name), Health::Degraded.because("OOMKilled"));
        resource.depth = depth;
        resource
    };
    replied(
        "p",
        pages::resources::tree(&Tree {
            resources: resources.into_iter().enumerate().map(resource).collect(),
            gaps: vec![],
        }),
    )
}

fn events() -> Tui {
    let (reason, message) = ("BackOff".into(), "Back-off restarting failed container web".into());
    let mut tui = then(tree(), "j j enter");
    let events = Job::Look(Look::Events(Key::default()));
    tui.reply(Picker::new("", vec![Item::new("Events", Choice::Job(events))]));
    tui.press("enter");
    tui.reply(pages::app::events(
        &[resources::Event { at: Some(at(-2)), warning: true, reason, message, count: 7 }],
        at(0),
    ));
    tui
}

fn logs() -> Tui {
    let (mut tui, request) =
        (Tui::new(), logs::Request { pod: Key::default(), container: "web".into(), previous: false, tail: 9 });
    tui.press("p");
    tui.reply(Picker::new("", vec![Item::new("Logs", Choice::Job(Job::Look(Look::Logs(request))))]));
    tui.press("enter");
    let mut page = Page::of_text(&["listening on :8080".into(), "\x1b[31mfatal: out of memory".into()])
        .titled("Pod/web-5d9c-x7k2p, container web");
    page.follows = true;
    tui.reply(page);
    tui
}

fn about() -> Tui {
    let app = App::read(&json!({
        "spec": {"syncPolicy": {"automated": {"selfHeal": true}}, "ignoreDifferences": [{"kind": "*", "jsonPointers": ["/spec"]}]},
        "status": {"sync": {"status": "Synced"}, "health": {"status": "Degraded"}},
    }));
    replied("i", pages::app::about(&app.unwrap(), &Diff { changes: vec![], ..picture().diff }, None, &Ok(None)))
}

fn operation() -> Tui {
    let task = |phase: &str, kind, stage| {
        let (key, hook) = (Key::new("", kind, "shop", "web"), kind == "Job");
        Task { phase: phase.into(), wave: Some(0), key, hook, stage, message: String::new() }
    };
    let progress = explain::Progress {
        trigger: "auto-sync".into(),
        revisions: vec!["c90851f".into()],
        phase: Phase::Running,
        message: "waiting for completion of hook batch/Job/web".into(),
        started: Some(at(-9)),
        finished: None,
        retries: 0,
        waiting: Some("the hook Job/web".into()),
        tasks: vec![
            task("PreSync", "Job", explain::Standing::Running),
            task("Sync", "Deployment", explain::Standing::Pending),
        ],
    };
    replied("w", pages::app::operation(Some(progress)))
}

fn history() -> Tui {
    let commit = crate::git::Logged {
        commit: String::new(),
        author: "oncall".into(),
        subject: "Release 1.4.0".into(),
        at: at(-95),
    };
    let revisions = vec![Revision { revision: "c90851f".into(), commit: Some(commit) }];
    let syncs = vec![Synced { id: 1, at: Some(at(-90)), trigger: "auto-sync".into(), revisions }];
    replied("H", pages::app::history(&History { syncs, gaps: vec![] }, at(0)))
}

fn timeline() -> Tui {
    let moments =
        vec![Moment { at: at(-5), what: What::Hold, by: "oncall".into(), text: "held: web is OOMKilled".into() }];
    replied("T", pages::app::timeline(&Timeline { title: String::new(), moments, gaps: vec![] }))
}

fn gate() -> Tui {
    let (app, detail, command) = ("shop".into(), "by oncall, 42m left".into(), "synchold finish shop".into());
    replied(
        ": g a t e enter",
        general::gate(&Gate {
            checked: 4,
            findings: vec![Finding { app, problem: "held", detail, command, fails: true }],
        }),
    )
}
