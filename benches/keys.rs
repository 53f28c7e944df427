//! How long the TUI takes to answer a key: the news that came since the last one, the key, and a whole frame.

use std::time::{Duration, Instant};

use crossterm::event::Event;
use jiff::Timestamp;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};
use serde_json::json;
use synchold::base::{Context, Result};
use synchold::model::k8s::health;
use synchold::model::status::Stage;
use synchold::model::{AppId, Change, Class, Detail, Diff, Key, Next, Origin, Resource, Row, SyncState, Tree, pick};
use synchold::tui::message::{Answer, Message, News, Picture};
use synchold::tui::state::State;
use synchold::tui::update::update;
use synchold::tui::{keymap, pages, settings, views};

const APPLICATIONS: usize = 10_000;
const RESOURCES: usize = 2_000;
const KEYS: usize = 1_000;
/// 200 updates a second, at 10 keys a second.
const UPDATES_PER_KEY: usize = 20;

fn row(n: usize, now: Timestamp, random: &mut fastrand::Rng) -> Row {
    let (drifts, ails) = (random.u8(..10) == 0, random.u8(..20) == 0);
    Row {
        id: AppId::new("argocd", &format!("team-{}-service-{n}", n % 97)),
        sync: if drifts { SyncState::OutOfSync } else { SyncState::Synced },
        health: if ails { health::State::Degraded } else { health::State::Healthy },
        project: format!("project-{}", n % 97),
        drifting_since: drifts.then_some(now),
        detail: Some(Detail::default()),
        ..Row::default()
    }
}

fn key(kind: &str, n: usize) -> Key {
    Key::new("apps", kind, "shop", &format!("service-{n}"))
}

/// Every resource has a hand edit.
fn picture(row: Row) -> Box<Picture> {
    let change = |n| Change {
        path: pick::parse("spec.template.spec.containers[web].resources.limits.memory"),
        git: Some(json!("256Mi")),
        live: Some(json!("512Mi")),
        manager: Some("kubectl-set".into()),
        ..Change::whole(&key("Deployment", n), Class::HandEdit, true, true)
    };
    let changes = (0..RESOURCES).map(change).collect();
    let diff = Diff {
        restless: Vec::new(),
        revisions: Vec::new(),
        manifests: Origin::Git,
        changes,
        doubts: Vec::new(),
        notes: Vec::new(),
    };
    Box::new(Picture {
        row,
        diff,
        next: Next { stage: Stage::Capture, why: String::new() },
        state: String::new(),
        running: None,
    })
}

fn tree() -> Answer {
    let resource = |key| Resource::unread(key, health::State::Healthy.because("1/1 ready"));
    let keys = (0..RESOURCES).flat_map(|n| ["Deployment", "ReplicaSet", "Pod"].map(|kind| key(kind, n)));
    pages::resources::tree(&Tree { resources: keys.map(resource).collect(), gaps: Vec::new() }).into()
}

fn press(state: &mut State, key: &str) {
    keymap::parse(key).into_iter().for_each(|key| drop(update(state, Message::Input(Event::Key(key)))));
}

fn measure(name: &str, keys: &[&str], prepare: impl FnOnce(&mut State)) -> Result<()> {
    let (now, random) = (Timestamp::now(), &mut fastrand::Rng::with_seed(1));
    let state = &mut State::new(settings::embedded("default")?, "bench", now);
    let rows = (0..APPLICATIONS).map(|n| row(n, now, random)).collect();
    update(state, Message::Fleet(News::Outline { rows, home: "argocd".into() }));
    prepare(state);
    let options = TerminalOptions { viewport: Viewport::Fixed(Rect::new(0, 0, 160, 45)) };
    let mut terminal =
        Terminal::with_options(CrosstermBackend::new(std::io::sink()), options).context("cannot draw")?;
    let mut times: Vec<Duration> = Vec::new();
    for (n, key) in keys.iter().cycle().take(KEYS).enumerate() {
        let news: Vec<Row> = (0..UPDATES_PER_KEY).map(|_| row(random.usize(..APPLICATIONS), now, random)).collect();
        let start = Instant::now();
        news.into_iter().for_each(|row| drop(update(state, Message::Fleet(News::Put(Box::new(row))))));
        if n % 10 == 0 {
            update(state, Message::Tick(now));
        }
        press(state, key);
        terminal
            .draw(|frame| state.extent = views::draw(frame.area(), frame.buffer_mut(), state))
            .context("cannot draw")?;
        times.push(start.elapsed());
    }
    times.sort();
    let [p50, p99] = [50, 99].map(|share| times[KEYS * share / 100].as_secs_f64() * 1000.0);
    println!("{name:<52} p50 {p50:5.2} ms   p99 {p99:5.2} ms");
    Ok(())
}

fn main() -> Result<()> {
    let moves = ["down", "down", "pgdn", "up"];
    // Each letter, and each ctrl-h that takes one back, filters the whole list again.
    let typing = ["s", "e", "4", "ctrl-h", "ctrl-h", "ctrl-h"];
    let diff = |state: &mut State| {
        if let Some(row) = state.row().cloned() {
            update(state, Message::Followed(row.id.clone(), Ok(picture(row))));
        }
        press(state, "d");
    };
    let resources = |state: &mut State| {
        press(state, "p");
        update(state, Message::Answered(state.asked, Ok(tree())));
    };
    measure("10,000 Applications: moving", &moves, |_| ())?;
    measure("10,000 Applications: typing a filter", &typing, |state| press(state, "/"))?;
    measure("and 2,000 edited resources: scrolling the diff", &moves, diff)?;
    measure("and 2,000 resources with Pods: moving in the tree", &moves, resources)?;
    measure("and 2,000 resources with Pods: narrowing the tree", &typing, resources)
}
