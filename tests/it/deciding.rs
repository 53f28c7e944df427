//! What each verb decides on given evidence. No cluster is asked.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::project_file;
use synchold::base::{Path, Result, joined, json};
use synchold::git::Head;
use synchold::model::{
    App, AppId, Baseline, Change, Class, Commit, Diff, HOLD, Key, Lineage, Live, Manifests, Mark, Moved, Node,
    NodeKind, Origin, Proved, SKIP_RECONCILE, Switch,
};
use synchold::ops::plan::{commit, delivery, finish, hold, release, sync};
use synchold::ops::{Ground, Incident, Inspection, Outset, Plan};

fn proved(commit: Commit) -> Proved {
    Proved { commits: vec![commit], ..Proved::default() }
}

fn app(patch: Value) -> App {
    let mut object = json!({
        "metadata": {"name": "shop", "namespace": "argocd", "uid": "uid-of-checkout"},
        "spec": {"source": {"repoURL": "https://git.example/ops"}, "syncPolicy": {"automated": {"selfHeal": true}}},
        "status": {"sync": {"status": "Synced", "revision": "a"}, "history": [{"revision": "a", "initiatedBy": {"automated": true}}]},
    });
    json::merge(&mut object, &patch);
    App::read(&object).unwrap()
}

fn held(folder: &str) -> App {
    let mut hold: Value = serde_json::from_str(&project_file(&format!("tests/fixtures/v1/{folder}hold.json"))).unwrap();
    hold["pushed"] = Value::Null;
    let annotations = json!({HOLD: hold.to_string(), SKIP_RECONCILE: folder.is_empty().then_some("true")});
    app(json!({"metadata": {"annotations": annotations}, "spec": {"syncPolicy": {"automated": {"enabled": false}}}}))
}

fn change(class: Class, mark: Option<Mark>) -> Change {
    let (resource, path) = (Key::new("apps", "Deployment", "shop", "web"), Path::of_keys(&["spec", "replicas"]));
    Change { resource, path, class, mark, git: Some(json!(1)), live: Some(json!(2)), ..Change::default() }
}

fn incident(app: &App, changes: &[Change]) -> Incident {
    let (revisions, (doubts, notes, restless, target)) = (vec!["a".to_owned()], Default::default());
    let diff =
        Diff { revisions: revisions.clone(), manifests: Origin::Git, changes: changes.into(), doubts, notes, restless };
    let manifests = Manifests { origin: Origin::Git, revisions, target, base: None, notes: Vec::new() };
    let heads = Ok(vec![Some(Head { commit: "a".into(), branch: Some("main".into()) })]);
    Incident::of(Inspection {
        by_login: false,
        app: app.clone(),
        heads,
        manifests,
        live: Live::default(),
        diff,
        now: Timestamp::UNIX_EPOCH,
    })
}

/// The kinds of its steps, or why there is no Plan.
fn told(plan: Result<Plan>) -> String {
    let kinds =
        |plan: Plan| joined(plan.steps.iter().map(|step| json!(step)["step"].as_str().unwrap().to_owned()), " ");
    plan.map_or_else(|error| error.cause, kinds)
}

#[test]
fn a_release_loses_no_edit() {
    let (edit, guard) =
        (change(Class::HandEdit, None), vec![(AppId::new("argocd", "root").node(), vec!["id".to_owned()])]);
    for (app, changes, discard, expected) in [
        (held("sync-mode/"), vec![], false, "restore unguard confirm-released"),
        (held(""), vec![], false, "leave-skip restore unguard confirm-released"),
        (held("sync-mode/"), vec![edit.clone()], false, "shop still has a hand edit that Git lacks"),
        (
            held("sync-mode/"),
            vec![edit.with_mark(Mark::Temporary)],
            false,
            "shop still has a hand edit marked temporary",
        ),
        (held("sync-mode/"), vec![edit.with_mark(Mark::Drop)], false, "discard restore unguard confirm-released"),
        (held("sync-mode/"), vec![edit], true, "discard restore unguard confirm-released"),
        (held("sync-mode/"), vec![change(Class::Controller, None)], false, "restore unguard confirm-released"),
        (app(json!({})), vec![], false, "unguard confirm-released"),
    ] {
        let found = [(&app, Some(incident(&app, &changes)))];
        assert_eq!(told(release::decide(Plan::default(), found, guard.clone(), discard)), expected);
    }
}

#[test]
fn a_finish_leaves_out_what_is_done() {
    let (edit, commit) = (change(Class::HandEdit, None), || Some(proved(Commit::default())));
    let review =
        Some(proved(Commit { under_review: Some("b".into()), review_branch: Some("fix".into()), ..Commit::default() }));
    for (app, changes, route, expected) in [
        (held("sync-mode/"), vec![edit.clone()], commit(), "await-rollout push sync verify restore confirm-released"),
        (held(""), vec![edit.clone()], commit(), "await-rollout push leave-skip sync verify restore confirm-released"),
        (
            held("sync-mode/"),
            vec![edit.clone()],
            review,
            "await-rollout await-merge sync verify restore confirm-released",
        ),
        (held("sync-mode/"), vec![change(Class::GitAhead, None)], None, "sync verify restore confirm-released"),
        (held("sync-mode/"), vec![edit.with_mark(Mark::Temporary)], None, ""),
        (held("sync-mode/"), vec![], None, "verify restore confirm-released"),
        (app(json!({})), vec![], None, "verify"),
    ] {
        assert_eq!(
            told(finish::decide("lab", &incident(&app, &changes), route, vec![], &Default::default())),
            expected
        );
    }
}

#[test]
fn a_sync_is_refused_where_it_would_lose_an_edit_or_never_run() {
    let (edit, skipping) =
        (change(Class::HandEdit, None), json!({"metadata": {"annotations": {SKIP_RECONCILE: "true"}}}));
    for (app, changes, discard, expected) in [
        (app(json!({})), vec![], false, "sync"),
        (held(""), vec![], false, "leave-skip sync"),
        (held(""), vec![edit.clone()], false, "shop still has a hand edit that Git lacks"),
        (held("sync-mode/"), vec![edit], true, "discard sync"),
        (app(skipping), vec![], false, "someone set skip-reconcile on shop, so a sync would be parked"),
        (app(json!({"operation": {"sync": {}}})), vec![], false, "shop already has an operation"),
    ] {
        let request = sync::Request { discard, ..Default::default() };
        assert_eq!(told(sync::decide("lab", &incident(&app, &changes), &request)), expected);
    }
}

#[test]
fn a_hold_guards_each_owner_and_pauses_as_much_as_it_must() {
    let (node, set) = (
        AppId::new("argocd", "shop").node(),
        Node { kind: NodeKind::ApplicationSet, namespace: "argocd".into(), name: "shops".into() },
    );
    let pipeline = json!({"status": {"history": [{"revision": "a", "initiatedBy": {"username": "ci"}}]}});
    for (patch, owned, locked, expected) in [
        (json!({}), false, false, "pause confirm-held: sync"),
        (json!({}), true, false, "guard pause confirm-held: sync"),
        (pipeline.clone(), false, false, "pause confirm-held: reconcile"),
        (pipeline, false, true, "pause confirm-held: sync"),
    ] {
        let objects = [node.clone(), set.clone()].map(|node| (node, json!({}).into())).into();
        let lineages = vec![Lineage {
            app: node.clone(),
            links: Vec::from_iter(owned.then(|| (set.clone(), node.clone()))),
            objects,
        }];
        let ground = Ground {
            user: "oncall".into(),
            now: Timestamp::UNIX_EPOCH,
            switch: Switch::Enabled,
            seed: String::new(),
            lineages,
        };
        let outset = Outset { before: Baseline::new(ground.now), locked, syncs: vec![], twins: vec![] };
        let plan = hold::decide("lab", &[app(patch)], &ground, vec![outset], &Default::default()).unwrap();
        let mode = plan.subjects[&node.id()].1.as_ref().unwrap().mode;
        assert_eq!(format!("{}: {mode}", told(Ok(plan))), expected);
    }
}

#[test]
fn each_of_several_commits_moves_its_own_sources_and_awaits_its_own_merge() {
    let (app, mut plan) = (app(json!({})), Plan::default());
    let incident = incident(&app, &[]);
    for _ in 0..2 {
        commit::Request::default()
            .add_push(
                &mut plan,
                &incident.seen,
                proved(Commit { moves: vec![(app.id(), 0)], ..Commit::default() }),
                "Fix".into(),
                vec![],
            )
            .unwrap();
    }
    let mut moved = Moved::default();
    for ((source, sha), commit) in [(0, "x"), (2, "y")].into_iter().zip(plan.commits_mut()) {
        commit.moves = vec![(app.id(), source)];
        moved.0.extend(Moved::by(commit, sha).0);
    }
    assert_eq!(moved.revisions(&app.id(), &["a", "b", "c"].map(String::from)), ["x", "b", "y"]);
    delivery::add_sync(&mut plan, &incident, false, &[], false).unwrap();
    plan.by_pull_request();
    assert_eq!(told(Ok(plan)), "push await-merge push await-merge sync");
}
