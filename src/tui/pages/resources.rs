//! An Application's resources: as a tree to choose from, and as a YAML diff.

use super::{Line, Page, yaml};
use crate::base::count;
use crate::model::{Key, Resource, State, SyncState, Tree, yaml_diff};
use crate::ops::Inspection;
use crate::source::yaml::to_text;
use crate::tui::job::{Job, Look};
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::theme::Role;

/// On one page. The others are reached through the tree.
const MOST_DIFFS: usize = 100;
const WIDEST_NAME: usize = 44;

pub fn tree(tree: &Tree) -> Picker {
    let name = |resource: &Resource| match resource.depth {
        0 => resource.key.to_string(),
        depth => format!("{}└ {}", " ".repeat(depth - 1), resource.key),
    };
    let width =
        tree.resources.iter().map(|resource| name(resource).chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let item = |resource: &Resource| {
        let role = match resource.health.state {
            State::Degraded | State::Missing => Role::Bad,
            State::Progressing | State::Unknown => Role::Warning,
            _ if resource.sync == SyncState::OutOfSync => Role::Warning,
            _ => Role::Plain,
        };
        let restarts = if resource.restarts > 0 { count(resource.restarts as usize, "restart") } else { String::new() };
        let (hook, prune) = (if resource.hook { "hook" } else { "" }, if resource.prune { "not in Git" } else { "" });
        let facts: [&str; 6] =
            [resource.health.state.into(), &resource.health.reason, &restarts, resource.sync.into(), hook, prune];
        let facts: Vec<&str> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        let look = Look::Resource { key: resource.key.clone(), declared: resource.depth == 0 && !resource.hook };
        let label = format!("{:<width$}  {}", name(resource), facts.join(", "));
        Item { role, ..Item::new(label, Choice::Job(Job::Look(look))) }
    };
    let gap = |gap| Item { role: Role::Warning, ..Item::new(format!("Incomplete: {gap}"), Choice::Nothing) };
    let mut picker = Picker::new("", tree.gaps.iter().map(gap).chain(tree.resources.iter().map(item)).collect());
    (picker.source, picker.narrowing) = (Some(Job::Look(Look::Resources)), false);
    picker
}

/// Of `only` that resource, or of all that differ.
pub fn diff(seen: &Inspection, only: Option<&Key>) -> Page {
    let mut keys: Vec<&Key> =
        only.map_or_else(|| seen.diff.changes.iter().map(|change| &change.resource).collect(), |key| vec![key]);
    keys.dedup();
    let mut lines = Vec::from(yaml::legend(&seen.diff.basis()));
    lines.extend(seen.diff.doubts.iter().map(|doubt| Line::new(Role::Warning, format!("Unknown: {}", doubt.why))));
    if keys.is_empty() && seen.diff.doubts.is_empty() {
        lines.push(Line::new(Role::Good, "No differences."));
    }
    for key in keys.iter().take(MOST_DIFFS) {
        let sides = yaml_diff::sides(key, &seen.manifests, &seen.live, &seen.diff);
        let changes = seen.diff.changes.iter().filter(|change| change.resource == **key);
        let classes = std::collections::BTreeSet::from_iter(changes.map(|change| change.class.label()));
        let why = if classes.is_empty() { "no differences".into() } else { Vec::from_iter(classes).join(", ") };
        match sides.unknown {
            Some(why) => lines.push(Line::new(Role::Warning, format!("Unknown: {why}"))),
            None => {
                let [git, live] = [sides.git, sides.live].map(|side| side.as_ref().map(to_text).unwrap_or_default());
                lines.push(Line::new(Role::Strong, format!("{key}  ({why})")));
                lines.extend(yaml::lines(&git, &live));
            }
        }
    }
    if keys.len() > MOST_DIFFS {
        let more = format!("{} more differ. Each has its YAML in the resource tree.", keys.len() - MOST_DIFFS);
        lines.push(Line::new(Role::Warning, more));
    }
    Page::new(lines)
}
