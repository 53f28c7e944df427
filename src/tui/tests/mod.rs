//! The TUI with no terminal and no cluster: messages in, effects and screens out.

use crossterm::event::{Event, KeyCode};
use jiff::{SignedDuration, Timestamp};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::action::ACTIONS;
use super::job::{Job, Question};
use super::message::{Answer, Effect, Errand, Message, News, Picture, Work};
use super::state::State;
use super::{keymap, settings};
use super::{update, views};
use crate::model::app::Policy;
use crate::model::diff::{Change, Class, Diff, Origin};
use crate::model::error::Error;
use crate::model::object::{AppId, Key};
use crate::model::path::{Path, Segment};
use crate::model::plan::{Commit, Plan, Step, Verb};
use crate::model::row::{Detail, Row};
use crate::model::runbook::{Next, Stage};

struct Tui(State);

fn at(minutes: i64) -> Timestamp {
    "2027-01-02T03:12:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minutes)
}

fn id(name: &str) -> AppId {
    AppId::new("argocd", name)
}

fn row(name: &str, health: &str) -> Row {
    Row { id: id(name), sync: "Synced".into(), health: health.into(), ..Row::default() }
}

fn held(name: &str, reason: &str) -> Row {
    let hold = json!({
        "version": 1, "id": name, "uid": "", "owner": "oncall", "reason": reason, "mode": "sync", "onExpiry": "safe",
        "since": at(-5), "expires": at(42), "edits": [], "owners": [],
    });
    Row { hold: serde_json::from_value(hold).unwrap(), detail: Some(Detail::default()), ..row(name, "Healthy") }
}

fn picture() -> Box<Picture> {
    let change = Change {
        resource: Key::new("apps", "Deployment", "shop", "web"),
        path: Path(vec![Segment::Key("replicas".into())]),
        class: Class::HandEdit,
        git: None,
        live: Some(json!(5)),
        manager: Some("kubectl-scale".into()),
        at: Some(at(-3)),
        hidden: true,
        position: None,
    };
    let (revisions, changes) = (vec!["c90851f".into()], vec![change]);
    let diff = Diff { revisions, manifests: Origin::Git, changes, doubts: Vec::new(), notes: Vec::new() };
    let next = Next { stage: Stage::Capture, why: "Git lacks 1 hand edit.".into() };
    Box::new(Picture {
        row: held("shop", "web is OOMKilled"),
        diff,
        next,
        state: "It has 1 hand edit that Git lacks; a sync would undo that.".into(),
        running: None,
    })
}

fn plan(step: Step) -> Plan {
    Plan { steps: vec![step], apps: vec!["shop".into()], ..Plan::new(Verb::Finish, "prod-eu", &[]) }
}

fn push(message: &str) -> Plan {
    let (repo, branch, parent) = ("https://me:hunter2@git/shop".into(), "main".into(), String::new());
    let commit = Commit {
        review_branch: None,
        prunes: Vec::new(),
        others: Vec::new(),
        source: 0,
        repo,
        branch,
        parent,
        message: message.into(),
        files: vec![],
        edits: vec![],
    };
    plan(Step::Push { app: id("shop"), commit: Box::new(commit) })
}

impl Tui {
    /// `shop` is held and selected.
    fn new() -> Self {
        let mut tui = Self(State::new(settings::embedded("default").unwrap(), "prod-eu", at(0)));
        let policy = Policy { auto_sync: true, self_heal: true, prune: true };
        let search = Row { detail: Some(Detail { policy, ..Detail::default() }), ..row("search", "Degraded") };
        let frozen = Row { stale: true, ..row("billing", "Healthy") };
        let rows = vec![row("api", "Healthy"), search, frozen, picture().row];
        tui.send(Message::User("oncall".into()));
        tui.news(News::Outline { rows, home: "argocd".into() });
        tui.send(Message::Followed(id("shop"), Ok(picture())));
        tui
    }

    fn confirming() -> Self {
        let mut tui = Self::new();
        tui.press("t");
        tui.answer(plan(Step::Terminate { app: id("shop") }));
        tui
    }

    fn send(&mut self, message: Message) -> Vec<Effect> {
        update::update(&mut self.0, message)
    }

    fn news(&mut self, news: News) -> Vec<Effect> {
        self.send(Message::Fleet(news))
    }

    fn answer(&mut self, plan: Plan) {
        self.send(Message::Answered(self.0.asked, Ok(Answer::Plan(plan))));
    }

    /// Keys as a keymap spells them, with spaces between.
    fn press(&mut self, keys: &str) -> Vec<Effect> {
        keys.split(' ').flat_map(|key| self.send(Message::Input(Event::Key(keymap::parse(key).unwrap())))).collect()
    }

    fn paste(&mut self, text: &str) -> Vec<Effect> {
        self.send(Message::Input(Event::Paste(text.into())))
    }

    fn draw(&mut self, width: u16, height: u16) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.0.extent = views::draw(buffer.area, &mut buffer, &self.0);
        let line = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned();
        (0..height).map(line).collect::<Vec<_>>().join("\n")
    }

    /// At 80x24, having checked that no smaller screen is a crash.
    fn screen(&mut self) -> String {
        for (width, height) in [(0, 0), (1, 1), (1, 24), (80, 1), (2, 9), (15, 6)] {
            self.draw(width, height);
        }
        self.draw(80, 24)
    }

    #[track_caller]
    fn shows(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
    }

    fn order(&self) -> Vec<&str> {
        (0..).map_while(|n| self.0.fleet.at(n)).map(|row| row.id.name.as_str()).collect()
    }
}

fn ask(number: u64, job: Job) -> Work {
    Work::Ask { number, question: Question { apps: vec![id("shop")], job, prompts: false } }
}

fn writes(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Work(work) | Effect::Lend(Errand::Work(work)) if matches!(**work, Work::Apply(_))))
}

#[test]
fn no_key_writes_however_long_it_is_held_down() {
    let keymap = Tui::new().0.keymap;
    for key in ACTIONS.iter().flat_map(|about| keymap.keys(about.action)) {
        for mut tui in [Tui::new(), Tui::confirming()] {
            for _ in 0..20 {
                assert!(!writes(&tui.press(key)), "{key}");
                tui.answer(plan(Step::Terminate { app: id("shop") }));
            }
            assert!(!writes(&tui.press("enter")), "{key}");
        }
    }
}

#[test]
fn consent_is_typed_and_never_pasted() {
    let mut tui = Tui::confirming();
    assert_eq!(tui.paste("yes"), []);
    assert_eq!(tui.press("enter"), []);
    assert!(writes(&tui.press("y e s enter")));
    assert_eq!(Tui::new().paste("Ryes\r"), []);
}

#[test]
fn a_read_only_session_offers_no_write() {
    let mut tui = Tui::new();
    tui.0.read_only = true;
    assert_eq!(tui.press("h e f c s r t S R"), []);
    tui.shows("READ-ONLY");
    assert!(!tui.screen().contains("finish"));
    assert_eq!(tui.press("v"), Vec::from(ask(1, Job::Verify)));
}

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
    tui.send(Message::Answered(1, Ok(Answer::Plan(push("old")))));
    tui.shows("Terminate api");
}

#[test]
fn errors_mark_what_is_shown_as_stale_until_it_is_read_again() {
    let mut tui = Tui::new();
    tui.send(Message::Followed(id("shop"), Err(Error::failed("timed out"))));
    tui.news(News::Lost(Error::failed("timed out")));
    tui.send(Message::Tick(at(2)));
    for text in ["STALE", "NO CONNECTION", "data 2m old", "Degraded?", "Next: unknown"] {
        tui.shows(text);
    }
    tui.news(News::Connected);
    tui.send(Message::Followed(id("shop"), Ok(picture())));
    assert!(!tui.screen().contains("STALE"));
}

#[test]
fn a_refused_form_keeps_its_input() {
    let mut tui = Tui::new();
    tui.press("e");
    tui.paste("still\nbroken");
    let job = Job::Extend { length: SignedDuration::from_mins(30), reason: "still broken".into() };
    assert_eq!(tui.press("enter"), Vec::from(ask(1, job)));
    tui.send(Message::Answered(1, Err(Error::failed("too long"))));
    tui.shows("error: too long");
    tui.shows("still broken");
}

#[test]
fn the_edited_message_is_committed_and_outlives_a_rejected_push() {
    let mut tui = Tui::new();
    tui.press("f");
    tui.answer(push("ab"));
    tui.send(Message::Input(Event::Key(KeyCode::Backspace.into())));
    tui.press("q ctrl-s");
    assert_eq!(tui.press("y e s enter"), Vec::from(Work::Apply(push("aq"))));
    tui.send(Message::Applied(Err(Error::failed("rejected").hint("ask for access"))));
    tui.shows("hint: ask for access");
    tui.press("enter f");
    tui.answer(push("ab"));
    tui.shows("\naq\n");
}

#[test]
fn quitting_during_a_write_asks_first() {
    let mut tui = Tui::confirming();
    tui.press("y e s enter");
    assert_eq!(tui.press("q q ctrl-c esc y ctrl-c"), []);
    tui.shows("A write is running");
    assert_eq!(tui.press("y"), [Effect::Quit(2)]);
    assert!(views::farewell(&tui.0)[0].starts_with("Interrupted"));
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
