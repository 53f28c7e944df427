//! Hold then release is the identity, whatever the objects had and in whatever order holds are released.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::option::of as maybe;
use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Value, json};

use crate::base::json;
use crate::model::hold::{Entry, Hold, Lineage, Mode, RESPECT_IGNORES, Switch, guard, pause};
use crate::model::k8s::{AppId, Node, NodeKind, object};

fn hold(name: &str, mode: Mode) -> Hold {
    let record = json!({"version": 1, "id": name, "uid": name, "owner": "oncall", "reason": "test", "mode": mode,
        "onExpiry": "safe", "since": Timestamp::UNIX_EPOCH, "expires": Timestamp::UNIX_EPOCH, "edits": [], "owners": []});
    Hold::read(Some(&record.to_string()), name).unwrap().unwrap()
}

fn object(name: &str, parts: Vec<(&str, Option<Value>)>) -> Value {
    let mut object = json!({"metadata": {"name": name, "uid": name, "annotations": {"own": ""}, "labels": {"own": ""}}, "spec": {"project": "p"}});
    for (pointer, value) in parts.into_iter().filter_map(|(pointer, value)| Some((pointer, value?))) {
        *json::slot(&mut object, pointer) = value;
    }
    object
}

fn list(items: Vec<Value>) -> impl Strategy<Value = Option<Value>> {
    maybe(subsequence(items.clone(), 0..=items.len()).prop_map(Value::from))
}

fn child(name: &'static str) -> impl Strategy<Value = Value> {
    let flags = prop::collection::btree_map("enabled|prune|selfHeal|allowEmpty", any::<bool>(), 0..4);
    (maybe(flags), maybe(Just(json!("false")))).prop_map(move |(automated, skip)| {
        let skip_at = object::annotation_pointer(object::SKIP_RECONCILE);
        object(name, vec![(pause::AUTOMATED, automated.map(|flags| json!(flags))), (&skip_at, skip)])
    })
}

fn set() -> impl Strategy<Value = Value> {
    let ignores =
        list(vec![json!({"jsonPointers": ["/spec/info"]}), json!({"name": "a", "jsonPointers": [pause::AUTOMATED]})]);
    let steps = json!([{"maxUpdate": 1}, {"matchExpressions": [{"key": "env", "operator": "In", "values": ["prod"]}]}]);
    let strategy = maybe(Just(json!({"type": "RollingSync", "rollingSync": {"steps": steps}})));
    (ignores, list(vec![json!("own"), json!(object::SKIP_RECONCILE)]), strategy).prop_map(
        |(ignores, preserved, strategy)| {
            let template = Some(json!({"metadata": {"name": "{{app}}"}}));
            let parts =
                [("/spec/ignoreApplicationDifferences", ignores), ("/spec/preservedFields/annotations", preserved)];
            object(
                "set",
                parts.into_iter().chain([("/spec/strategy", strategy), ("/spec/template", template)]).collect(),
            )
        },
    )
}

fn root() -> impl Strategy<Value = Value> {
    (list(vec![json!({"kind": "Secret"})]), list(vec![json!("Replace=true"), json!(RESPECT_IGNORES)])).prop_map(
        |(ignores, options)| {
            object("root", vec![("/spec/ignoreDifferences", ignores), ("/spec/syncPolicy/syncOptions", options)])
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn hold_then_release_is_the_identity(
        (a, b, set, root) in (child("a"), child("b"), set(), root()),
        (old_crd, skip, a_first) in any::<(bool, bool, bool)>(),
    ) {
        let node = |kind, name: &str| Node { kind, namespace: String::new(), name: name.into() };
        let app = |name: &str| node(NodeKind::Application, name);
        let (set_node, switch) = (node(NodeKind::ApplicationSet, "set"), if old_crd { Switch::Remove } else { Switch::Enabled });
        let before = BTreeMap::from([(app("a"), a), (app("b"), b), (set_node.clone(), set), (app("root"), root)]);
        let lineage = |name: &str, objects: &BTreeMap<Node, Value>| Lineage {
            app: app(name),
            links: vec![(set_node.clone(), app(name)), (app("root"), set_node.clone()), (app("root"), app("root"))],
            objects: objects.iter().map(|(node, object)| (node.clone(), object.clone().into())).collect(),
        };
        let mut objects = before.clone();
        for (name, mode) in [("a", if skip { Mode::Reconcile } else { Mode::Sync }), ("b", Mode::Sync)] {
            let (lineage, mut hold) = (lineage(name, &objects), hold(name, mode));
            for owner in lineage.owners() {
                let needs = lineage.needs(&owner, mode, switch).unwrap();
                let entry = Entry { id: name.into(), app: AppId::new("", name), expires: hold.expires, needs };
                // Twice, as after a lost reply.
                guard::add(objects.get_mut(&owner).unwrap(), &[entry.clone(), entry]).unwrap();
            }
            let object = objects.get_mut(&app(name)).unwrap();
            pause::suspend(object, &mut hold, switch);
            if mode == Mode::Reconcile {
                pause::skip(object, &mut hold);
            }
            hold.write(object);
        }
        for name in if a_first { ["a", "b"] } else { ["b", "a"] } {
            let hold = Hold::of(&objects[&app(name)]).unwrap().unwrap();
            prop_assert_eq!(lineage(name, &objects).breaches(&hold), []);
            pause::restore(objects.get_mut(&app(name)).unwrap(), &hold);
            for owner in [set_node.clone(), app("root")] {
                guard::remove(objects.get_mut(&owner).unwrap(), |entry| entry.id == name).unwrap();
            }
        }
        prop_assert_eq!(objects, before);
    }
}
