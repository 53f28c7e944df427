//! The TUI with no terminal and no cluster: messages in, effects and screens out.

mod browsing;
mod keys;
mod picture;
mod screens;
mod writing;

use crossterm::event::{Event, KeyCode};
use jiff::{SignedDuration, Timestamp};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::job::{Job, Question};
use super::message::{Answer, Effect, Errand, Message, News, Picture, Work};
use super::source::Edited;
use super::state::State;
use super::{keymap, settings, update, views};
use crate::base::{Error, Path, Segment};
use crate::model::status::Stage;
use crate::model::{AppId, Change, Class, Commit, Detail, Diff, Key, Next, Origin, Policy, Row, SyncState};
use crate::ops::{Plan, PushStep, Step, TerminateStep, Verb};
use crate::source::origin::Draft;

struct Tui(State);

fn at(minutes: i64) -> Timestamp {
    "2027-01-02T03:12:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minutes)
}

fn id(name: &str) -> AppId {
    AppId::new("argocd", name)
}

fn row(name: &str, health: &str) -> Row {
    Row {
        id: id(name),
        project: "retail".into(),
        sync: SyncState::Synced,
        health: health.to_owned().into(),
        ..Row::default()
    }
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
        mark: None,
        stranded: false,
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
    let diff = Diff {
        restless: Vec::new(),
        revisions,
        manifests: Origin::Git,
        changes,
        doubts: Vec::new(),
        notes: Vec::new(),
    };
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
        moves: vec![(id("shop"), 0)],
        review_branch: None,
        prunes: Vec::new(),
        others: Vec::new(),
        source: Some(0),
        is_tag: false,
        under_review: None,
        repo,
        branch,
        parent,
        message: message.into(),
        files: vec![],
        edits: vec![],
    };
    plan(PushStep { app: id("shop"), commit: Box::new(commit), is_alone: true, share: None }.into())
}

fn source(text: &str, secret: bool) -> Answer {
    let draft =
        Draft { source: 0, revisions: vec![], file: "shop/web.yaml".into(), text: text.into(), line: 1, secret };
    Answer::Source(Box::new(Edited { app: id("shop"), draft, text: text.into(), live: None }))
}

fn asked(effects: &[Effect]) -> &Question {
    match effects {
        [Effect::Work(work) | Effect::Lend(Errand::Work(work))] if let Work::Ask { question, .. } = &**work => question,
        _ => panic!("no question in {effects:?}"),
    }
}

impl Tui {
    /// `shop` is held and selected.
    fn new() -> Self {
        let mut tui = Self(State::new(settings::embedded("default").unwrap(), "prod-eu", at(0)));
        let policy = Policy { auto_sync: true, self_heal: true, prune: true };
        let search = Row {
            detail: Some(Detail { policy, cluster: "eu-west".into(), ..Detail::default() }),
            ..row("search", "Degraded")
        };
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
        tui.answer(plan(TerminateStep { app: id("shop") }.into()));
        tui
    }

    fn send(&mut self, message: Message) -> Vec<Effect> {
        update::update(&mut self.0, message)
    }

    fn news(&mut self, news: News) -> Vec<Effect> {
        self.send(Message::Fleet(news))
    }

    fn answer(&mut self, plan: Plan) {
        self.send(Message::Answered(self.0.asked, Ok(Answer::Plan(plan.into()))));
    }

    /// Keys as a keymap spells them, with spaces between.
    fn press(&mut self, keys: &str) -> Vec<Effect> {
        keys.split_whitespace()
            .flat_map(|key| self.send(Message::Input(Event::Key(keymap::parse(key).unwrap()))))
            .collect()
    }

    fn type_in(&mut self, text: &str) -> Vec<Effect> {
        text.chars().flat_map(|c| self.send(Message::Input(Event::Key(KeyCode::Char(c).into())))).collect()
    }

    fn reply(&mut self, answer: impl Into<Answer>) -> Vec<Effect> {
        self.send(Message::Answered(self.0.asked, Ok(answer.into())))
    }

    /// With two hand edits.
    fn edited_twice() -> Self {
        let (mut tui, mut picture) = (Self::new(), picture());
        let other =
            Change { resource: Key::new("apps", "Deployment", "shop", "worker"), ..picture.diff.changes[0].clone() };
        picture.diff.changes.push(other);
        tui.send(Message::Followed(id("shop"), Ok(picture)));
        tui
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
