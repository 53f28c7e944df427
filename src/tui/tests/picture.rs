//! The README's picture, drawn by the TUI itself.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use serde_json::json;

use super::{Tui, at, held, id, picture, push, row};
use crate::base::{Path, Segment};
use crate::model::{App, Change, Detail, FileEdit, Footprint, Mark, Policy, Rollout, Row, SyncState, Trouble};
use crate::ops::{Moment, What};
use crate::tui::message::{Aside, Message, News};
use crate::tui::views;

const SIZE: (u16, u16) = (132, 22);
const CELL: (u16, u16) = (9, 19);
const PAPER: &str = "#16181d";

fn incident() -> Tui {
    let placed = |row: Row, namespace: &str| {
        let footprint = Footprint::of(&App::read(&json!({"spec": {"destination": {"namespace": namespace}}})).unwrap());
        let policy = Policy { auto_sync: true, self_heal: true, prune: true };
        Row { detail: Some(Detail { footprint, policy, ..Detail::default() }), ..row }
    };
    let region = |region: &str, health: &str| {
        let mut row = Row {
            health: health.to_owned().into(),
            sync: SyncState::OutOfSync,
            ..held(&format!("checkout-{region}"), "web is OOMKilled")
        };
        row.hold.iter_mut().for_each(|hold| hold.ticket = Some("INC-7".into()));
        placed(row, &format!("shop-{region}"))
    };
    let (mut tui, mut shown, app) = (Tui::new(), picture(), id("checkout-eu"));
    let rows = vec![region("eu", "Degraded"), region("us", "Healthy"), placed(row("search", "Healthy"), "search")];
    let mut path = Path::of_keys(&["spec", "template", "spec", "containers", "resources", "limits", "memory"]);
    path.0.insert(4, Segment::Item { by: "name".into(), is: json!("web") });
    let scaled = Change {
        git: Some(json!(3)),
        live: Some(json!(10)),
        mark: Some(Mark::Temporary),
        manager: None,
        ..shown.diff.changes[0].clone()
    };
    let memory = Change { path, git: Some(json!("256Mi")), live: Some(json!("1Gi")), mark: None, ..scaled.clone() };
    (shown.row, shown.diff.changes) = (rows[0].clone(), vec![memory, scaled]);
    (shown.state, shown.next.why) =
        ("It has 2 hand edits that Git lacks; a sync would undo that.".into(), "Git lacks 2 hand edits.".into());
    let trouble = Trouble {
        causes: vec!["Pod/web-7d9c-x2k  OOMKilled (exit 137) in web, 6 restarts".into()],
        pod: None,
        ready: 4,
        pods: 10,
        rollout: Some(Rollout::UnderWay(String::new())),
        gaps: Vec::new(),
        last_change: Some("c90851f \"Cache it\", 19m ago".into()),
    };
    let moments = [
        (-19, What::Sync, "auto-sync to c90851f Cache it"),
        (-11, What::SelfHeal, "reverted limits.memory"),
        (-5, What::Hold, "held: web is OOMKilled"),
        (-3, What::HandEdit, "limits.memory  256Mi -> 1Gi"),
        (-1, What::Note, "10 replicas until the sale ends"),
    ];
    let moments =
        moments.map(|(minutes, what, text)| Moment { at: at(minutes), what, by: "oncall".into(), text: text.into() });
    let (mut plan, patch) = (push(""), ["-    memory: 256Mi", "+    memory: 1Gi"].map(String::from).to_vec());
    plan.commits_mut().for_each(|commit| {
        commit.files =
            vec![FileEdit { path: "envs/checkout/eu.yaml".into(), patch: patch.clone(), ..FileEdit::default() }]
    });
    tui.news(News::Outline { rows, home: "argocd".into() });
    tui.send(Message::Open(app.clone()));
    tui.send(Message::Followed(app.clone(), Ok(shown)));
    for aside in [Aside::Trouble(trouble), Aside::Timeline(moments.into()), Aside::Preview(Some(Ok(Box::new(plan))))] {
        tui.send(Message::Noticed(app.clone(), aside));
    }
    tui
}

fn ink(color: Color) -> &'static str {
    match color {
        Color::Red | Color::LightRed => "#ec6a72",
        Color::Green | Color::LightGreen => "#8fc573",
        Color::Yellow | Color::LightYellow => "#e3bd6a",
        Color::Blue | Color::LightBlue => "#64a8ee",
        Color::Magenta | Color::LightMagenta => "#c586dd",
        Color::Cyan | Color::LightCyan => "#5cbcc8",
        Color::DarkGray => "#7a818e",
        _ => "#d4d7dd",
    }
}

/// Each word is placed by itself, so that columns line up in any monospace font.
fn svg(buffer: &Buffer) -> String {
    let size = format!(r#"width="{}" height="{}""#, (SIZE.0 + 2) * CELL.0, (SIZE.1 + 1) * CELL.1);
    let mut svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="15">"#);
    svg += &format!("\n<rect {size} rx=\"8\" fill=\"{PAPER}\"/>\n");
    for (row, cells) in (0..).zip(buffer.content.chunks(SIZE.0.into())) {
        let (mut x, y) = (CELL.0, row * CELL.1 + CELL.1 / 2);
        for run in cells.chunk_by(|a, b| a.style() == b.style() && (a.symbol() == " ") == (b.symbol() == " ")) {
            let (width, text, has) =
                (run.len() as u16 * CELL.0, run.iter().map(Cell::symbol).collect::<String>(), |it| {
                    run[0].modifier.contains(it)
                });
            let mut fill = ink(run[0].fg);
            if has(Modifier::REVERSED) {
                svg += &format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{}" fill="{fill}"/>"#, CELL.1);
                fill = PAPER;
            }
            if !text.trim().is_empty() {
                let looks = [(Modifier::BOLD, r#" font-weight="bold""#), (Modifier::DIM, r#" opacity=".65""#)];
                let looks: String = looks.into_iter().filter(|(it, _)| has(*it)).map(|(_, look)| look).collect();
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                svg +=
                    &format!(r#"<text x="{x}" y="{}" textLength="{width}" fill="{fill}"{looks}>{text}</text>"#, y + 14);
            }
            x += width;
        }
        svg += "\n";
    }
    svg + "</svg>\n"
}

#[test]
fn the_readmes_picture_is_todays_screen() {
    let (mut tui, mut buffer) = (incident(), Buffer::empty(Rect::new(0, 0, SIZE.0, SIZE.1)));
    insta::assert_snapshot!("console", format!("{}\n\n{}", tui.screen(), tui.draw(SIZE.0, SIZE.1)), "80x24, then wide");
    views::draw(buffer.area, &mut buffer, &tui.0);
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/screen.svg");
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(file, svg(&buffer)).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == svg(&buffer),
        "docs/screen.svg is stale; run `REGENERATE=1 cargo test --lib picture`"
    );
}
