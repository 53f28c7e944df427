//! Which class a differing field gets. The API server is not asked here: the integration tests do that.

use serde_json::{Value, json};

use crate::base::Path;
use crate::model::argo::App;
use crate::model::diff::resource_diff::{self, Sides};
use crate::model::diff::{Answer, Answers, Change, Class, Context, Question};
use crate::model::hold::{Baseline, Fact, Hold};
use crate::model::k8s::{Key, Objects};

const BEFORE: &str = "2027-01-01T02:00:00Z";
const BEGAN: &str = "2027-01-01T03:00:00Z";
const DURING: &str = "2027-01-01T03:10:00Z";

fn thing(spec: &Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
}

#[derive(Default)]
struct Case {
    /// Each is a manager, when it wrote, and the `fieldsV1` that it has under `spec`.
    owners: Vec<(&'static str, &'static str, Value)>,
    before: Option<Baseline>,
    autoscaled: bool,
    ignored: Option<&'static str>,
}

impl Case {
    fn held(owners: &[(&'static str, Value)]) -> Self {
        let owners = owners.iter().map(|(manager, fields)| (*manager, DURING, fields.clone())).collect();
        Self { owners, before: Some(Baseline::new(BEGAN.parse().unwrap())), ..Self::default() }
    }

    fn changes(&self, base: &Value, git: &Value, live: &Value) -> Vec<Change> {
        let (base, git, mut live) = (thing(base), thing(git), thing(live));
        let entry = |(manager, at, fields): &(_, _, Value)| json!({"manager": manager, "time": at, "fieldsV1": {"f:spec": fields}});
        live["metadata"]["managedFields"] =
            self.owners.iter().chain([&("argocd-controller", BEFORE, json!({"f:other": {}}))]).map(entry).collect();
        let rule =
            self.ignored.map(|pointer| json!({"group": "apps", "kind": "Deployment", "jsonPointers": [pointer]}));
        let app = App::read(&json!({"spec": {"ignoreDifferences": Vec::from_iter(rule)}})).unwrap();
        let hold = self.before.clone().map(|before| {
            let first: Hold = serde_json::from_str(include_str!("../../../tests/fixtures/v1/hold.json")).unwrap();
            Hold { before: Some(before), ..first }
        });
        let (key, mut answers) = (Key::of(&live), Answers::default());
        let target = Objects::from([(key.clone(), git.clone())]);
        let sides = Sides { key: &key, base: Some(&base), git: &git, live: &live, synced: false };
        let context = Context { app: &app, hold: hold.as_ref(), target: &target };
        resource_diff::changes(&sides, &context, &mut answers);
        let asked = answers.open.drain(..).filter(|question| matches!(question, Question::IsAutoscaled { .. }));
        answers.known.extend(asked.map(|question| (question, Answer::Is(self.autoscaled))));
        resource_diff::changes(&sides, &context, &mut answers)
    }

    fn class(&self, git: &Value, live: &Value) -> Option<Class> {
        self.changes(git, git, live).first().map(|change| change.class)
    }

    fn summaries(&self, base: &Value, git: &Value, live: &Value) -> Vec<String> {
        let told = |change: &Change| format!("{}: {}  {}", change.class.label(), change.path, change.values());
        self.changes(base, git, live).iter().map(told).collect()
    }
}

fn replicas(count: Option<u8>) -> Value {
    count.map_or(json!({}), |count| json!({"replicas": count}))
}

#[test]
fn one_field_gets_the_class_of_whoever_moved_it() {
    for (base, git, live, manager, class) in [
        (Some(1), Some(1), Some(1), "kubectl", None),
        (Some(1), Some(2), Some(2), "kubectl", None),
        (Some(1), Some(1), Some(2), "kubectl", Some(Class::HandEdit)),
        (Some(1), Some(1), Some(0), "argocd-server", Some(Class::HandEdit)),
        (Some(1), Some(1), Some(2), "some-script", Some(Class::HandEdit)),
        (None, None, Some(2), "kubectl", Some(Class::HandEdit)),
        (Some(1), Some(2), Some(1), "kubectl", Some(Class::GitAhead)),
        (Some(1), None, Some(1), "argocd-controller", Some(Class::GitAhead)),
        (None, Some(2), None, "kubectl", Some(Class::GitAhead)),
        (None, Some(2), Some(1), "argocd-controller", Some(Class::GitAhead)),
        (Some(1), Some(2), Some(3), "kubectl", Some(Class::Conflict)),
        (Some(1), Some(2), None, "kubectl", Some(Class::Conflict)),
        (Some(1), Some(1), Some(5), "rollouts-controller", Some(Class::Unsure)),
        (None, None, Some(1), "argocd-controller", None),
        (None, None, Some(1), "synchold-discard", None),
        (Some(1), Some(1), None, "kubectl", Some(Class::Unattributed)),
    ] {
        let found = Case::held(&[(manager, json!({"f:replicas": {}}))]).changes(
            &replicas(base),
            &replicas(git),
            &replicas(live),
        );
        assert_eq!(found.first().map(|change| change.class), class, "{base:?} {git:?} {live:?} {manager}");
    }
}

#[test]
fn an_unknown_manager_is_software_where_something_points_to_that() {
    let (git, live) = (replicas(Some(1)), replicas(Some(5)));
    let case = || Case::held(&[("sizer", json!({"f:replicas": {}}))]);
    let having = |fact: Fact| {
        let mut case = case();
        case.before.iter_mut().for_each(|before| before.add(fact));
        case
    };
    let (key, path) = (Key::of(&thing(&git)), Path::of_keys(&["spec", "replicas"]));
    for (why, case, class) in [
        ("an autoscaler", Case { autoscaled: true, ..case() }, Class::Controller),
        ("a rule", Case { ignored: Some("/spec/replicas"), ..case() }, Class::Controller),
        ("no hold", Case { before: None, ..case() }, Class::Controller),
        (
            "an old write",
            Case { owners: vec![("sizer", BEFORE, json!({"f:replicas": {}}))], ..case() },
            Class::Controller,
        ),
        ("the same value before", having(Fact::Differed(&key, &path, Some(&json!(5)))), Class::Controller),
        ("another value before", having(Fact::Differed(&key, &path, Some(&json!(4)))), Class::HandEdit),
        ("the same manager before", having(Fact::Wrote("sizer")), Class::Unsure),
    ] {
        assert_eq!(case.class(&git, &live), Some(class), "{why}");
    }
}

#[test]
fn scaling_that_leaves_no_manager_goes_by_the_autoscaler_and_the_hold() {
    for (git, live, held, autoscaled, class) in [
        (Some(2), 0, true, false, Some(Class::Unattributed)),
        (Some(2), 0, true, true, Some(Class::Unsure)),
        (Some(2), 0, false, true, Some(Class::Controller)),
        (None, 5, true, false, Some(Class::Unattributed)),
        (None, 5, false, false, Some(Class::Unsure)),
        (None, 5, true, true, None),
        (None, 1, true, false, None),
    ] {
        let case = Case { autoscaled, ..if held { Case::held(&[]) } else { Case::default() } };
        assert_eq!(case.class(&replicas(git), &replicas(Some(live))), class, "{git:?} {live} {held} {autoscaled}");
    }
}

#[test]
fn a_field_put_into_a_defaulted_map_is_found() {
    let case = Case::held(&[
        ("argocd-controller", json!({"f:securityContext": {}})),
        ("kubectl-patch", json!({"f:securityContext": {"f:runAsUser": {}}})),
    ]);
    let found = case.summaries(&json!({}), &json!({}), &json!({"securityContext": {"runAsUser": 7}}));
    assert_eq!(found, ["hand edit: spec.securityContext.runAsUser  (none) -> 7"]);
}

#[test]
fn an_atomic_list_is_compared_leaf_by_leaf() {
    let route = |timeout: &str, weight: u8| json!({"http": [{"timeout": timeout, "weight": weight}]});
    let (git, owns) = (route("5s", 100), json!({"f:http": {}}));
    let found = Case::held(&[("mesh", owns.clone())]).summaries(&git, &git, &route("30s", 90));
    assert_eq!(found, ["unsure: spec.http[0].timeout  5s -> 30s", "unsure: spec.http[0].weight  100 -> 90"]);

    let mut case = Case::held(&[("kubectl-edit", owns)]);
    let weight = serde_json::from_value(json!(["spec", "http", 0, "weight"])).unwrap();
    case.before
        .iter_mut()
        .for_each(|before| before.add(Fact::Differed(&Key::of(&thing(&git)), &weight, Some(&json!(90)))));
    let found = case.summaries(&git, &git, &route("30s", 90));
    assert_eq!(found, ["hand edit: spec.http[0].timeout  5s -> 30s", "software: spec.http[0].weight  100 -> 90"]);
}

#[test]
fn an_item_added_to_a_list_that_is_patched_whole_is_seen_by_argo_cd_and_lost_on_sync() {
    let (git, live) = (json!({"subjects": [{"name": "a"}]}), json!({"subjects": [{"name": "a"}, {"name": "b"}]}));
    let found = Case::held(&[("kubectl-edit", json!({"f:subjects": {}}))]).changes(&git, &git, &live);
    assert!(matches!(&found[..], [edit] if !edit.hidden && edit.lost_on_sync()), "{found:?}");
}

#[test]
fn another_order_is_an_edit_that_can_be_made_and_taken_back() {
    let (git, live) =
        (json!({"steps": [{"name": "a"}, {"name": "b"}]}), json!({"steps": [{"name": "b"}, {"name": "a"}]}));
    let [edit] = &Case::held(&[]).changes(&git, &git, &live)[..] else { panic!() };
    assert_eq!(edit.summary(), r#"Deployment/web  spec.steps (order)  ["a","b"] -> ["b","a"]"#);
    let mut manifest = thing(&git);
    edit.apply_to(&mut manifest);
    assert_eq!(manifest, thing(&live));
    edit.reversed().apply_to(&mut manifest);
    assert_eq!(manifest, thing(&git));
}

#[test]
fn an_edit_in_a_container_that_git_has_renamed_is_still_one() {
    let spec = |name: &str, image: &str| json!({"containers": [{"name": name, "image": image}]});
    let case = Case::held(&[("kubectl-set", json!({"f:containers": {"k:{\"name\":\"web\"}": {"f:image": {}}}}))]);
    let found = case.changes(&spec("web", "v1"), &spec("app", "v1"), &spec("web", "v2"));
    let edits: Vec<_> =
        found.iter().filter(|change| change.is_hand_edit()).map(|edit| (edit.values(), edit.stranded)).collect();
    assert_eq!((edits, found.len()), (vec![("v1 -> v2".to_owned(), true)], 3));
}

#[test]
fn an_annotation_that_an_unknown_manager_adds_is_not_committed_unasked() {
    let class = |manager| {
        Case::held(&[(manager, json!({"f:annotations": {"f:x": {}}}))])
            .class(&json!({}), &json!({"annotations": {"x": "y"}}))
    };
    assert_eq!((class("glbc"), class("kubectl-annotate")), (Some(Class::Unsure), Some(Class::HandEdit)));
}

#[test]
fn of_long_values_the_part_that_differs_is_shown() {
    let flags: Vec<String> = (0..20).map(|n| format!("--option-{n}=on")).collect();
    let more = [&flags[..], &["--workers=8".into()]].concat();
    let case = Case::held(&[("kubectl", json!({"f:args": {}}))]);
    for (git, live, shown) in [
        (json!(flags), json!(more), "+ --workers=8"),
        (json!(flags.join(" ")), json!(more.join(" ")), "on --workers=8"),
    ] {
        let git = json!({"args": git});
        let found = case.summaries(&git, &git, &json!({"args": live}));
        assert!(found[0].ends_with(shown) && found[0].len() < 140, "{found:?}");
    }
}
