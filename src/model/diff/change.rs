//! The differences between Git and the cluster, and what they add up to.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::normalize;
use crate::base::{Path, Segment, duration, json, secrets, shorten, text};
use crate::model::argo::{App, SyncState};
use crate::model::hold::{Decision, Mark};
use crate::model::k8s::Key;

/// Stands in for every value of a Secret.
pub const HIDDEN: &str = "(hidden)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    #[default]
    HandEdit,
    GitAhead,
    /// Changed both by hand and in Git.
    Conflict,
    /// Software's.
    Controller,
    /// Deleted, which leaves no manager. It is treated as a hand edit.
    Unattributed,
    /// A person's or software's. The user says which.
    Unsure,
}

impl Class {
    pub fn is_hand_edit(self) -> bool {
        matches!(self, Self::HandEdit | Self::Conflict | Self::Unattributed)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::HandEdit => "hand edit",
            Self::GitAhead => "Git ahead",
            Self::Conflict => "conflict",
            Self::Controller => "software",
            Self::Unsure => "unsure",
            Self::Unattributed => "unattributed",
        }
    }
}

/// One differing field, or with an empty path a whole resource. It never holds a Secret's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Change {
    pub resource: Key,
    #[serde(serialize_with = "as_text")]
    pub path: Path,
    pub class: Class,
    pub git: Option<Value>,
    pub live: Option<Value>,
    pub manager: Option<String>,
    pub at: Option<Timestamp>,
    /// Argo CD does not show it, and a sync may leave it.
    pub hidden: bool,
    /// Where a live list item sits: order matters to Kubernetes.
    #[serde(skip)]
    pub position: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    /// Git has since removed or renamed what it is in. `git` is the value that was last synced.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stranded: bool,
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path)
}

impl Change {
    /// A resource that only one side has, or that differs in a way that cannot be seen.
    pub fn whole(key: &Key, class: Class, in_git: bool, live: bool) -> Self {
        let (git, live) = (in_git.then(|| json!({})), live.then(|| json!({})));
        Self { resource: key.clone(), class, git, live, ..Self::default() }
    }

    pub fn is_hand_edit(&self) -> bool {
        self.class.is_hand_edit()
    }

    /// A hand edit, or what may be one and would be lost.
    pub fn is_at_stake(&self) -> bool {
        self.is_hand_edit() || self.class == Class::Unsure && !self.hidden
    }

    /// A sync applies what Git has, and leaves the added fields that Argo CD does not see.
    pub fn lost_on_sync(&self) -> bool {
        self.is_at_stake() && (self.git.is_some() || !self.hidden)
    }

    /// An object that a person made, and that Git does not have.
    pub fn is_made(&self) -> bool {
        self.path.is_whole() && self.git.is_none() && self.class != Class::GitAhead
    }

    /// What only the cluster has may be all that there is of it, so it is never deleted.
    pub fn can_be_undone(&self) -> bool {
        !(self.is_made() || self.resource.is_secret() && self.git.is_none() && self.path.keys().next() == Some("data"))
    }

    /// To be undone: only Argo CD can bring back a deleted resource, or a value that is hidden from us.
    pub fn needs_sync(&self) -> bool {
        self.path.is_whole() || self.git.as_ref().is_some_and(|git| git.to_string().contains(HIDDEN))
    }

    /// Its live value has a secret that Git's lacks, so it may be named but not committed.
    pub fn is_confidential(&self) -> bool {
        let [git, live] = [&self.git, &self.live].map(|value| value.as_ref().map(Value::to_string).unwrap_or_default());
        self.resource.is_secret()
            || live.contains(HIDDEN)
            || secrets::places(&live).into_iter().any(|place| !git.contains(&live[place]))
    }

    /// Whether what the user typed is a part of its name.
    pub fn is_named(&self, typed: &str) -> bool {
        let names = [self.path.to_string(), self.path.plain(&self.resource.name)];
        names.iter().any(|path| format!("{} {path}", self.resource).to_lowercase().contains(&typed.to_lowercase()))
    }

    /// What names it in a shell command.
    pub fn typed(&self) -> String {
        let name =
            if self.path.is_whole() { self.resource.to_string() } else { format!("{} {}", self.resource, self.path) };
        shlex::try_quote(&name).map_or_else(|_| self.resource.to_string(), Into::into)
    }

    pub fn with_mark(&self, mark: Mark) -> Self {
        Self { mark: Some(mark), ..self.clone() }
    }

    pub fn decision(&self) -> Option<Decision> {
        Some(Decision { resource: self.resource.clone(), path: self.path.clone(), mark: self.mark? })
    }

    pub fn is_prune(&self) -> bool {
        self.path.is_whole() && self.class == Class::GitAhead && self.git.is_none() && self.live.is_some()
    }

    /// Gives a manifest the live value, and drops the maps and lists that a removal leaves empty.
    pub fn apply_to(&self, manifest: &mut Value) {
        self.path.set(manifest, self.live.as_ref(), self.position);
        let emptied = if self.live.is_none() { self.path.parent() } else { None };
        for parent in std::iter::successors(emptied, Path::parent) {
            // Other empty maps mean something, such as `emptyDir: {}` or a selector of everything.
            let is_needless = |left: &Value| json::is_empty(left) && (left.is_array() || normalize::is_bag(&parent));
            if parent.get(manifest).is_some_and(is_needless) {
                parent.set(manifest, None, None);
            }
        }
    }

    /// Adds the live value to a strategic merge patch.
    pub fn add_to_patch(&self, patch: &mut Value) {
        let removal = match self.path.0.last() {
            Some(Segment::Item { by, is }) => json!({by: is, "$patch": "delete"}),
            _ => Value::Null,
        };
        if matches!(self.path.0.last(), Some(Segment::Order { .. })) {
            return;
        }
        self.path.set(patch, Some(self.live.as_ref().unwrap_or(&removal)), None);
    }

    /// Other secrets stay, since they are found again in any text that is shown.
    pub fn without_secrets(mut self) -> Self {
        for value in [&mut self.git, &mut self.live].into_iter().flatten() {
            if self.resource.is_secret() {
                *value = HIDDEN.into();
                continue;
            }
            let mut with_its_name = json!({});
            self.path.set(&mut with_its_name, Some(value), None);
            secrets::learn(&with_its_name);
            hide_plain_secrets(self.path.keys().next_back().unwrap_or_default(), value);
        }
        self
    }

    /// The edit that takes this one back.
    pub fn reversed(&self) -> Self {
        Self { git: self.live.clone(), live: self.git.clone(), ..self.clone() }
    }

    pub fn same_edit(&self, other: &Self) -> bool {
        (&self.resource, &self.path, &self.live) == (&other.resource, &other.path, &other.live)
    }

    /// In the direction of the change: Git to live for an edit, live to Git for a commit.
    pub fn values(&self) -> String {
        match (self.path.is_whole(), &self.git, &self.live) {
            (true, Some(_), None) if self.class == Class::GitAhead => "new in Git".into(),
            (true, Some(_), None) => "deleted from the cluster".into(),
            (true, None, _) if self.is_made() => "made by hand, and not in Git".into(),
            (true, None, _) => "no longer in Git".into(),
            (true, ..) => "changed in Git".into(),
            (_, git, live) if self.class == Class::GitAhead => arrow(live, git),
            (_, git, live) => arrow(git, live),
        }
    }

    /// The manager and the time.
    pub fn attribution(&self, now: Timestamp) -> Option<String> {
        let manager = self.manager.as_ref()?;
        Some(self.at.map_or_else(|| manager.clone(), |at| format!("{manager}, {}", duration::ago(at, now))))
    }

    pub fn summary(&self) -> String {
        let parts = [self.resource.to_string(), self.path.short(), self.values()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
    }

    /// For a glance. [`Self::summary`] has the path.
    pub fn plain(&self) -> String {
        let only_value = |value: &Option<Value>| {
            let variable = value
                .as_ref()
                .filter(|item| item.as_object().is_some_and(|item| item.len() == 2 && item.contains_key("name")));
            variable.and_then(|item| item.get("value")).or(value.as_ref()).cloned()
        };
        let values = Self { git: only_value(&self.git), live: only_value(&self.live), ..self.clone() }.values();
        let parts = [self.resource.to_string(), self.path.plain(&self.resource.name), values];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
    }

    pub fn line(&self, now: Timestamp) -> String {
        self.summary() + &self.aside(now)
    }

    /// What follows it on its line: who made it, and what was said of it.
    pub fn aside(&self, now: Timestamp) -> String {
        let unsure = (self.class == Class::Unsure).then(|| "unsure whose it is".into());
        let remarks: Vec<String> = self.attribution(now).into_iter().chain(unsure).chain(self.remarks()).collect();
        if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join("; ")) }
    }

    pub fn marked(&self) -> String {
        format!("{}: {}", self.mark.map_or("undecided".into(), |mark| mark.to_string()), self.summary())
    }

    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let stranded = self.stranded.then(|| "Git no longer has its place".into());
        self.mark.map(|mark| format!("marked {mark}")).into_iter().chain(stranded)
    }
}

/// A word that is a password is still a name where a name belongs.
pub fn hide_plain_secrets(key: &str, value: &mut Value) {
    match value {
        Value::String(text) if !key.to_lowercase().ends_with("name") && !matches!(key, "key" | "image") => {
            let assigned = text.split_once('=').map_or(text.as_str(), |(_, assigned)| assigned);
            if secrets::is_plain_secret(assigned) {
                *text = format!("{}{HIDDEN}", &text[..text.len() - assigned.len()]);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_plain_secrets(key, item)),
        Value::Object(map) => map.iter_mut().for_each(|(key, member)| hide_plain_secrets(key, member)),
        _ => {}
    }
}

const LONGEST_SHOWN: usize = 120;

/// `256Mi -> 512Mi`. Of long values, the part that differs.
fn arrow(from: &Option<Value>, to: &Option<Value>) -> String {
    if let (Some(Value::String(from)), Some(Value::String(to))) = (from, to)
        && (from.contains('\n') || to.contains('\n'))
    {
        let same = from.lines().zip(to.lines()).take_while(|(a, b)| a == b).count();
        // The whole text is hidden first, since a secret may have several lines.
        let line = |text: &str| text::hide_passwords(text).lines().nth(same).map_or("(none)", str::trim).to_owned();
        return format!("from line {}: {}", same + 1, where_they_part(&line(from), &line(to), LONGEST_SHOWN / 2));
    }
    let (old, new) = (shown(from), shown(to));
    if let (Some(Value::Array(from)), Some(Value::Array(to))) = (from, to)
        && old.len().max(new.len()) > LONGEST_SHOWN / 2
    {
        let [from, to] = [from, to].map(|list| list.iter().map(|item| shown(&Some(item.clone()))).collect::<Vec<_>>());
        let ops = similar::capture_diff_slices(similar::Algorithm::Myers, &from, &to);
        let changes = ops.iter().flat_map(|op| op.iter_changes(&from, &to));
        let changes = changes.filter(|change| change.tag() != similar::ChangeTag::Equal);
        let told: Vec<_> =
            changes.map(|change| format!("{} {}", change.tag(), shorten(&change.value(), LONGEST_SHOWN))).collect();
        if !told.is_empty() {
            return shorten(&told.join(", "), LONGEST_SHOWN * 4);
        }
    }
    where_they_part(&old, &new, LONGEST_SHOWN)
}

fn where_they_part(old: &str, new: &str, limit: usize) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let fits = old.chars().count().max(new.chars().count()) <= limit;
    let skipped = if fits || same < limit / 2 { 0 } else { same - limit / 4 };
    let dots = if skipped > 0 { "..." } else { "" };
    let cut = |text: &str| format!("{dots}{}", shorten(&text.chars().skip(skipped).collect::<String>(), limit));
    format!("{} -> {}", cut(old), cut(new))
}

fn shown(value: &Option<Value>) -> String {
    let text = match value {
        None => "(none)".into(),
        Some(Value::String(text)) if !text.is_empty() && text.trim() == text => text.clone(),
        Some(value) => value.to_string(),
    };
    // Before it is cut, or half a URL would pass the boundary unrecognised.
    text::hide_passwords(&text).into_owned()
}

/// Where the manifests came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Api,
    Git,
    LastApplied,
}

/// Why the differences may not be all there is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Doubt {
    pub why: String,
    /// Argo CD reports the resource Synced, so at worst it has an added field, which no sync touches.
    #[serde(skip)]
    pub safe_to_sync: bool,
    /// It is about a Secret, which the warden is not meant to read.
    #[serde(skip)]
    pub secret: bool,
    /// Where Argo CD's verdict disagrees, the last write or sync: the verdict may be from before that.
    #[serde(skip)]
    pub written: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Clean,
    /// There is a hand edit that Git lacks.
    Dirty,
    /// A sync would change something, and no hand edit is in its way.
    GitAhead,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// What Git was read at, one for each source.
    pub revisions: Vec<String>,
    pub manifests: Origin,
    pub changes: Vec<Change>,
    pub doubts: Vec<Doubt>,
    /// Which fallbacks were taken, and why.
    pub notes: Vec<String>,
    /// Argo CD reports these OutOfSync, though a sync would change nothing in them.
    pub restless: Vec<Key>,
}

impl Diff {
    /// With the unsure changes that would be lost.
    pub fn hand_edits(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.is_at_stake())
    }

    /// The same, without those that the user has marked to be dropped.
    pub fn undropped(&self) -> impl Iterator<Item = &Change> {
        self.hand_edits().filter(|edit| edit.mark != Some(Mark::Drop))
    }

    /// Those that nobody has to decide on, since no sync touches them.
    pub fn unsure(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.class == Class::Unsure && change.hidden)
    }

    pub fn git_ahead(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.class == Class::GitAhead)
    }

    /// The doubts under which a sync might destroy something.
    pub fn risks(&self) -> impl Iterator<Item = &str> {
        self.doubts.iter().filter(|doubt| !doubt.safe_to_sync).map(|doubt| doubt.why.as_str())
    }

    pub fn has_nothing_to_lose(&self) -> bool {
        self.hand_edits().next().is_none() && self.risks().next().is_none()
    }

    /// Whether all that Argo CD reports OutOfSync is software's doing, or is so whatever a sync does.
    pub fn is_as_synced_as_it_gets(&self, app: &App) -> bool {
        let is_softwares =
            |key: &Key| self.changes.iter().any(|change| change.resource == *key && change.class == Class::Controller);
        let mut differing =
            app.status.resources.iter().filter(|resource| resource.status == SyncState::OutOfSync).peekable();
        self.hand_edits().chain(self.git_ahead()).next().is_none()
            && differing.peek().is_some()
            && differing.map(|resource| resource.key()).all(|key| self.restless.contains(&key) || is_softwares(&key))
    }

    pub fn verdict(&self) -> Verdict {
        if self.hand_edits().next().is_some() {
            Verdict::Dirty
        } else if !self.doubts.is_empty() {
            Verdict::Unknown
        } else if self.git_ahead().next().is_some() {
            Verdict::GitAhead
        } else {
            Verdict::Clean
        }
    }

    /// The left-hand side, for a heading.
    pub fn basis(&self) -> String {
        match self.manifests {
            Origin::LastApplied => "last-applied".into(),
            _ => format!("Git {}", text::short_revisions(&self.revisions)),
        }
    }
}
