//! The pages that are not about one Application's resources: help, the gate, checks and owners.

use super::{Line, Page};
use crate::base::{count, joined};
use crate::model::{Check, Key, Node, Outcome, checks};
use crate::ops::Gate;
use crate::tui::action::About;
use crate::tui::keymap::Keymap;
use crate::tui::theme::Role;

pub fn help(keymap: &Keymap, offered: &[&About]) -> Page {
    let mut lines = Vec::new();
    for group in offered.chunk_by(|a, b| a.scope.heading() == b.scope.heading()) {
        lines.push(Line::new(Role::Strong, group[0].scope.heading()));
        lines.extend(group.iter().map(|about| {
            let keys = joined(keymap.keys(about.action), ", ");
            let keys = if keys.is_empty() { format!(":{}", about.name) } else { keys };
            let mut line = Line::new(Role::Key, format!("  {keys:<15} "));
            line.spans.append(&mut Line::new(Role::Plain, about.description).spans);
            line
        }));
    }
    Page::new(lines).titled("Keys")
}

pub fn check(check: &Check) -> (Role, String) {
    let role = match check.outcome {
        Outcome::Pass => Role::Plain,
        Outcome::Warn => Role::Warning,
        Outcome::Fail | Outcome::Unknown => Role::Bad,
    };
    (role, check.line())
}

/// `verdicts` are what is said when all pass, and when not.
pub fn checks(checks: &[Check], [passed, failed]: [&str; 2]) -> Page {
    let verdict = if checks::passed(checks) { Line::new(Role::Good, passed) } else { Line::new(Role::Bad, failed) };
    let lines = checks.iter().flat_map(|one| one.lines().map(|text| Line::new(check(one).0, text)));
    Page::new([verdict].into_iter().chain(lines).collect())
}

pub fn gate(gate: &Gate) -> Page {
    let checked = count(gate.checked, "Application");
    let mut lines = vec![match gate.findings.iter().filter(|finding| finding.fails).count() {
        0 => Line::new(Role::Good, format!("PASSED: nothing is paused or uncommitted in {checked}.")),
        n => Line::new(Role::Bad, format!("FAILED: {} in {checked}.", count(n, "problem"))),
    }];
    for found in &gate.findings {
        let (role, mark) = if found.fails { (Role::Bad, "FAIL") } else { (Role::Warning, "warn") };
        lines.push(Line::new(role, format!("{mark}  {}: {}", found.app, found.problem)));
        lines.extend([&found.detail, &found.command].map(|text| Line::new(Role::Plain, format!("      {text}"))));
    }
    Page::new(lines)
}

/// `owners` come top first.
pub fn owners(owners: &[Node], app: &str, children: &[&Key]) -> Page {
    let branch = |depth: usize| if depth == 0 { String::new() } else { format!("{}└─ ", "   ".repeat(depth - 1)) };
    let above =
        owners.iter().enumerate().map(|(depth, owner)| Line::new(Role::Plain, format!("{}{owner}", branch(depth))));
    let own = Line::new(Role::Strong, format!("{}Application {app}  (this one)", branch(owners.len())));
    let twig = branch(owners.len() + 1);
    let below = children.iter().map(|key| Line::new(Role::Plain, format!("{twig}{} {}", key.kind, key.name)));
    let meaning = match owners.len() {
        0 => "Nothing manages it, so a hold edits it alone.".to_owned(),
        n => format!("A hold guards {}, which would otherwise undo it.", count(n, "owner")),
    };
    Page::new(above.chain([own]).chain(below).chain([Line::default(), Line::new(Role::Plain, meaning)]).collect())
}
