//! The pages about one Application: its state in words, its operation, its history and its events.

use super::{Line, Page};
use crate::base::{Result, ago, clean_json, joined, short_revisions, stamp};
use crate::model::{App, Diff, Phase, Policy, Progress, Windows, explain};
use crate::ops::evidence::Event;
use crate::ops::{Commands, History, Revision, Timeline};
use crate::tui::theme::Role;
use jiff::Timestamp;
use serde_json::Value;

#[derive(Default)]
struct Writer(Vec<Line>);

impl Writer {
    fn say(&mut self, role: Role, text: impl AsRef<str>) {
        self.0.extend(Line::parts(role, text));
    }

    fn heading(&mut self, text: impl AsRef<str>) {
        self.0.extend((!self.0.is_empty()).then(Line::default));
        self.say(Role::Strong, text);
    }

    fn effects(&mut self, when: &str, policy: Policy) {
        let effects = explain::policy(policy);
        self.heading(format!("Policy{when}: {}", policy.label()));
        self.say(Role::Plain, format!("  A new commit {}.", effects.new_commit));
        self.say(Role::Plain, format!("  A hand edit {}.", effects.hand_edit));
        self.say(Role::Plain, format!("  A deleted manifest {}.", effects.deleted_manifest));
    }

    fn page(self) -> Page {
        Page::new(self.0)
    }
}

/// `restored` is the policy that a release brings back.
pub fn about(app: &App, diff: &Diff, restored: Option<Policy>, windows: &Result<Option<Windows>>) -> Page {
    let mut out = Writer::default();
    out.heading(format!("{}, {}", app.status.sync.status, app.status.health.status));
    out.say(Role::Plain, format!("  {}", explain::state(app, diff)));
    out.effects(if restored.is_some() { " while held" } else { "" }, app.policy());
    restored.into_iter().for_each(|policy| out.effects(" after release", policy));
    out.heading("Sync windows");
    match windows {
        Ok(None) => out.say(Role::Plain, "  None."),
        Ok(Some(windows)) => {
            out.say(if windows.open { Role::Plain } else { Role::Warning }, format!("  {}", windows.sentence));
            windows.each.iter().for_each(|window| out.say(Role::Plain, format!("    {window}")));
        }
        Err(error) => out.say(Role::Warning, format!("  Unknown: {}", error.summary())),
    }
    out.heading("Ignored differences");
    let rules = explain::ignores(app);
    if rules.is_empty() {
        out.say(Role::Plain, "  None.");
    }
    for rule in rules {
        out.say(Role::Plain, format!("  {}", rule.sentence));
        rule.warning.iter().for_each(|warning| out.say(Role::Warning, format!("    warning: {warning}")));
    }
    out.page()
}

pub fn operation(progress: Option<Progress>) -> Page {
    let Some(progress) = progress else { return Page::of_text(&["Argo CD has no operation on record.".into()]) };
    let mut out = Writer::default();
    let role = match progress.phase {
        Phase::Succeeded => Role::Good,
        Phase::Failed | Phase::Error => Role::Bad,
        _ => Role::Warning,
    };
    out.say(role, format!("{}: {}, to {}", progress.phase, progress.trigger, short_revisions(&progress.revisions)));
    progress.waiting.iter().for_each(|what| out.say(Role::Warning, format!("Waiting: {what}")));
    let times = [("Started", progress.started), ("Ended", progress.finished)];
    let mut facts: Vec<_> = times.iter().filter_map(|(what, at)| Some(format!("{what} {}.", stamp((*at)?)))).collect();
    facts.extend((progress.retries > 0).then(|| format!("Retries: {}.", progress.retries)));
    out.say(Role::Plain, facts.join(" "));
    out.say(Role::Plain, format!("Argo CD says: {}", progress.message));
    for tasks in progress.tasks.chunk_by(|a, b| (&a.phase, a.wave) == (&b.phase, b.wave)) {
        let wave = tasks[0].wave.map_or("unknown".into(), |wave| wave.to_string());
        out.heading(format!("{}, wave {wave}", tasks[0].phase));
        for task in tasks {
            let role = match task.stage {
                explain::Standing::Failed => Role::Bad,
                explain::Standing::Running | explain::Standing::Pruned | explain::Standing::NotPruned => Role::Warning,
                explain::Standing::Pending | explain::Standing::Done => Role::Plain,
            };
            let hook = if task.hook { " (hook)" } else { "" };
            out.say(role, format!("  {:<11}{}{hook}  {}", task.stage, task.key, task.message));
        }
    }
    out.page()
}

fn when(at: Option<Timestamp>, now: Timestamp) -> String {
    format!("{:<11}", at.map_or("unknown".into(), |at| ago(at, now)))
}

pub fn history(history: &History, now: Timestamp) -> Page {
    let mut out = Writer::default();
    history.gaps.iter().for_each(|gap| out.say(Role::Warning, format!("Incomplete: {gap}")));
    for sync in &history.syncs {
        out.say(Role::Strong, when(sync.at, now) + &joined(sync.revisions.iter().map(Revision::line), " + "));
        out.say(Role::Plain, format!("{:11}{}", "", sync.trigger));
    }
    out.say(Role::Faint, "Self-heals and syncs of chosen resources leave no entry here.");
    out.page()
}

/// The page has a title of its own, so only the copy has the timeline's.
pub fn timeline(timeline: &Timeline) -> Page {
    let text = timeline.text();
    let lines = text.lines().skip(1).flat_map(|line| Line::parts(Role::Plain, line)).collect();
    Page::new(lines).copying(text)
}

pub fn events(events: &[Event], now: Timestamp) -> Page {
    let mut out = Writer::default();
    for event in events {
        let (role, kind) = if event.warning { (Role::Warning, "WARNING ") } else { (Role::Plain, "") };
        let times = if event.count > 1 { format!(" x{}", event.count) } else { String::new() };
        out.say(role, format!("{}{kind}{}{times}: {}", when(event.at, now), event.reason, event.message));
    }
    if events.is_empty() {
        out.say(Role::Plain, "No events. Kubernetes keeps them for about an hour.");
    }
    out.page()
}

/// Only the commands are copied.
pub fn commands(commands: &Commands) -> Page {
    let mut out = Writer::default();
    commands.caveats().for_each(|caveat| out.say(Role::Warning, caveat));
    out.0.push(Line::default());
    commands.script().lines().for_each(|line| out.say(Role::Plain, line));
    // A patch needs its tabs, which this keeps.
    let mut script = Value::from(commands.script());
    clean_json(&mut script);
    out.page().copying(script.as_str().unwrap_or_default().into())
}
