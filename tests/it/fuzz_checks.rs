//! What must hold of any input to a parser. The seeded tests and the fuzzer in `fuzz/` share these.

use fastrand::Rng;
use serde_json::{Value, json};
use synchold::base::{duration, text};
use synchold::model::errand::Errand;
use synchold::model::status::Entry;
use synchold::model::{App, Config, Hold, Row, Window, foreign, guard, pause, pick, read_toml};
use synchold::source::yaml;
use synchold::tui::filter::Filter;
use synchold::tui::keymap;

fn change(value: &mut Value, rng: &mut Rng) {
    let new = [json!("on"), json!(7), json!("a\n b\n"), json!({"k": [1]}), json!([]), json!("# x: y")];
    let new = rng.choice(new).unwrap();
    match (value, rng.u8(..8)) {
        (Value::Object(fields), 0) => drop(fields.insert("added".into(), new)),
        (Value::Object(fields), 1) => fields.retain(|_, _| rng.bool()),
        (Value::Object(fields), 2..) if !fields.is_empty() => change(rng.choice(fields.values_mut()).unwrap(), rng),
        (Value::Array(items), 0 | 1) => items.insert(rng.usize(..=items.len()), new),
        (Value::Array(items), 2) => items.retain(|_| rng.bool()),
        (Value::Array(items), _) if !items.is_empty() => change(rng.choice(items.iter_mut()).unwrap(), rng),
        (value, _) => *value = new,
    }
}

pub fn yaml(input: &str, rng: &mut Rng) {
    yaml::line_of(input, 0, "/spec/template/spec/containers/0");
    let Some(mut documents) = yaml::documents(input).ok().filter(|found| !found.is_empty()) else { return };
    let which = rng.usize(..documents.len());
    assert_eq!(yaml::rewrite(input, which, &documents[which]).unwrap(), input);
    change(&mut documents[which], rng);
    if let Ok(edited) = yaml::rewrite(input, which, &documents[which]) {
        assert_eq!(yaml::documents(&edited).unwrap(), documents);
    }
    documents.remove(which);
    if let Ok(edited) = yaml::remove_document(input, which) {
        assert_eq!(yaml::documents(&edited).unwrap(), documents);
    }
}

pub fn stored(input: &str, _: &mut Rng) {
    read_toml::<Config>("config.toml", input).ok();
    if let Some(entry) = Entry::read(input) {
        assert!(!entry.lines().concat().contains(char::is_control));
    }
    for uid in ["uid-of-checkout", "uid-of-shops", "uid-of-platform"] {
        let annotations = json!({"synchold.dev/hold": input, "synchold.dev/guards": input});
        let mut object = json!({"metadata": {"uid": uid, "annotations": annotations}, "spec": {}});
        if let Ok(Some(hold)) = Hold::of(&object) {
            hold.summary(jiff::Timestamp::UNIX_EPOCH);
            pause::restore(&mut object, &hold);
            assert_eq!(Hold::of(&object).unwrap(), None);
        }
        guard::remove(&mut object, |_| true).ok();
    }
}

pub fn typed(input: &str, _: &mut Rng) {
    if let Ok(length) = duration::parse(input) {
        assert_eq!(duration::parse(&duration::exact(length)).unwrap(), length);
    }
    pick::parse(input).short();
    foreign::parse_policy(input);
    keymap::parse(input);
    Window { schedule: input.into(), duration: "1h".into(), ..Window::default() }.at(jiff::Timestamp::UNIX_EPOCH).ok();
    let web = json!({"kind": "Deployment", "namespace": "shop", "name": "web"});
    let app = json!({"status": {"resources": [web], "summary": {"images": ["registry.example/web:1", input]}}});
    let (filter, row) = (Filter::parse(input), Row::of(&App::read(&app).unwrap()));
    filter.admits(&row, jiff::Timestamp::UNIX_EPOCH);
    filter.clue.names(&row.detail.unwrap().footprint);
}

pub fn cleaned(input: &str, _: &mut Rng) {
    let cleaned = text::clean(&format!("{input} https://oncall:marker@host/ {input}"));
    assert!(!cleaned.contains(char::is_control) && (input.contains("marker") || !cleaned.contains("marker")));
    assert_eq!(text::clean(&cleaned), cleaned);
}

pub fn errand(input: &str, _: &mut Rng) {
    let Ok(errand) = serde_json::from_str::<Errand>(input) else { return };
    errand.apps();
    assert_eq!(serde_json::from_str::<Errand>(&json!(errand).to_string()).unwrap(), errand);
}
