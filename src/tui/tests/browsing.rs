//! The list, the header and the pages.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;
use crate::tui::companion::Pane;
use crate::tui::job::Look;
use crate::tui::pages::{Line, Page, yaml};
use crate::tui::theme::Role;

#[test]
fn the_selection_stays_on_its_application_as_rows_move() {
    let mut tui = Tui::new();
    assert_eq!(tui.order(), ["shop", "billing", "search", "api"]);
    assert_eq!(tui.press("G"), Vec::from(Work::Follow { app: Some(id("api")), debounce: true }));
    assert_eq!(tui.news(News::Put(Box::new(held("api", "why")))), []);
    assert_eq!(tui.order(), ["api", "shop", "billing", "search"]);
    tui.shows("> api");
    tui.news(News::Gone(id("api")));
    tui.shows("> shop");
}

#[test]
fn the_filter_is_fuzzy_and_applies_to_later_rows() {
    let mut tui = Tui::new();
    tui.press("/ s r c h enter");
    tui.news(News::Put(Box::new(row("cart", "Healthy"))));
    tui.news(News::Put(Box::new(row("search-eu", "Healthy"))));
    assert_eq!(tui.order(), ["search", "search-eu"]);
    tui.press("esc");
    assert_eq!(tui.order().len(), 6);
    tui.shows("> search ");
}

#[test]
fn late_answers_are_dropped() {
    let mut tui = Tui::new();
    tui.press("G");
    tui.send(Message::Followed(id("shop"), Ok(picture())));
    assert!(tui.0.picture().is_none());
    tui.press("s esc t");
    tui.send(Message::Answered(1, Ok(Answer::Plan(push("old").into()))));
    tui.shows("Terminate api");
}

#[test]
fn errors_mark_what_is_shown_as_stale_until_it_is_read_again() {
    let mut tui = Tui::new();
    tui.send(Message::Followed(id("shop"), Err(failed!("timed out"))));
    tui.news(News::Lost(failed!("timed out")));
    tui.send(Message::Tick(at(2)));
    for text in ["STALE", "NO CONNECTION", "data 2m old", "Degraded?", "Next: unknown"] {
        tui.shows(text);
    }
    tui.news(News::Connected);
    tui.send(Message::Followed(id("shop"), Ok(picture())));
    assert!(!tui.screen().contains("STALE"));
}

#[test]
fn the_bell_rings_once_when_a_hold_becomes_overdue() {
    let mut tui = Tui::new();
    let bells = [41, 42, 43].map(|minutes| tui.send(Message::Tick(at(minutes))).len());
    assert_eq!(bells, [0, 1, 0]);
    tui.shows("OVERDUE by 1m: shop");
}

#[test]
fn a_quiet_screen_is_drawn_once_a_minute() {
    let mut tui = Tui::new();
    tui.news(News::Gone(id("shop")));
    tui.0.changed = false;
    tui.send(Message::Tick(at(0) + SignedDuration::from_secs(1)));
    assert!(!tui.0.changed);
    tui.send(Message::Tick(at(1)));
    assert!(tui.0.changed);
}

#[test]
fn outside_text_stays_text() {
    let mut tui = Tui::new();
    tui.news(News::Put(Box::new(held("shop", "\x1b[2J https://me:hunter2@git"))));
    tui.shows("\u{fffd}[2J https://me:***@git");
}

#[test]
fn the_filter_takes_states_projects_clusters_and_labels() {
    for (filter, expected) in [
        ("state:held", &["shop"][..]),
        ("state:degr project:retail", &["search"]),
        ("!state:healthy", &["search"]),
        ("cluster:eu", &["search"]),
        ("team=pay", &["cart"]),
        ("label:team shp", &[]),
    ] {
        let mut tui = Tui::new();
        tui.news(News::Put(Box::new(Row { labels: [("team".into(), "pay".into())].into(), ..row("cart", "Healthy") })));
        tui.press("/");
        tui.type_in(filter);
        assert_eq!(tui.order(), expected, "{filter}");
    }
}

#[test]
fn the_list_is_sorted_as_chosen_and_shows_that_column() {
    let mut tui = Tui::new();
    tui.press("o n a m e enter");
    assert_eq!(tui.order(), ["api", "billing", "search", "shop"]);
    tui.press("o c l u enter");
    tui.shows("eu-west");
}

#[test]
fn the_palette_runs_actions_by_name() {
    assert_eq!(Tui::new().press(": q enter"), [Effect::Quit(0)]);
    assert!(Tui::new().press("? : q enter").contains(&Effect::Quit(0)));
    assert_eq!(Tui::new().press(": q ! enter"), [Effect::Quit(0)]);
    assert_eq!(asked(&Tui::new().press(": s y n c enter")).job, Job::Sync(Default::default()));
    assert_eq!(asked(&Tui::new().press(": g a t e enter")).apps, []);
    let by_ticket = Tui::new().press(": g a t e - t enter I 7 enter");
    assert_eq!(asked(&by_ticket[by_ticket.len() - 1..]).job, Job::Look(Look::Gate(Some("I7".into()))));
}

#[test]
fn a_click_selects_and_the_wheel_moves() {
    let mut tui = Tui::new();
    tui.screen();
    let mut mouse = |kind, row| {
        tui.send(Message::Input(Event::Mouse(MouseEvent { kind, row, column: 5, modifiers: KeyModifiers::NONE })));
    };
    mouse(MouseEventKind::Down(MouseButton::Left), 4);
    mouse(MouseEventKind::ScrollDown, 4);
    tui.shows("> search");
}

#[test]
fn a_search_unfolds_what_it_finds() {
    let (mut tui, git) = (Tui::new(), (0..99).map(|n| format!("key{n}: 1\n")).collect::<String>());
    tui.press("y");
    tui.reply(Page::new(yaml::lines(&git, &git.replace("key9:", "nine:"))));
    assert!(!tui.screen().contains("key70"));
    tui.press("/ y 7 0 enter");
    tui.shows("key70");
}

#[test]
fn a_log_follows_until_it_is_scrolled_and_stays_text() {
    let (mut tui, mut page) = (Tui::new(), Page::new(Vec::new()));
    let more = |lines: std::ops::Range<u32>| {
        Answer::More(lines.map(|n| Line::new(Role::Plain, format!("\x1b[2J日本 {n}."))).collect())
    };
    page.follows = true;
    tui.press("p");
    tui.reply(page);
    tui.reply(more(0..50));
    tui.shows(" 49.");
    tui.press("up");
    tui.reply(more(50..20_000));
    assert!(!tui.screen().contains(" 19999.") && !tui.screen().contains('\x1b'));
    tui.press("G");
    tui.reply(more(20_000..20_001));
    tui.shows(" 20000.");
    assert!(matches!(&tui.press("c")[..], [Effect::Copy(text)] if text.lines().count() == 10_000));
}

#[test]
fn a_companion_keeps_its_pane_and_keys_in_a_dialog() {
    let mut tui = Tui::confirming();
    let (hints, keys) = (vec![("ctrl-n".into(), "hint".into())], vec![keymap::parse("ctrl-n").unwrap()]);
    tui.0.pane = Some(Pane { badge: "SANDBOX".into(), leads: false, lines: Vec::new(), hints, keys });
    tui.send(Message::Pane(vec!["Keep the fix alive.".into()]));
    for text in ["SANDBOX", "Keep the fix alive.", "ctrl-n hint", "Type yes"] {
        tui.shows(text);
    }
    assert_eq!(tui.press("ctrl-n"), [Effect::Pressed(0)]);
}
