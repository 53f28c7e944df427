//! The differences between Git and the cluster, and what they add up to.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::object::Key;
use super::path::{Path, Segment};
use super::text::{self, shorten};
use super::{duration, json, normal};

/// Stands in for every value of a Secret.
pub const HIDDEN: &str = "(hidden)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    HandEdit,
    GitAhead,
    /// Changed both by hand and in Git.
    Conflict,
    Controller,
    /// Deleted, which leaves no manager. It is treated as a hand edit.
    Unattributed,
}

impl Class {
    pub fn label(self) -> &'static str {
        match self {
            Self::HandEdit => "hand edit",
            Self::GitAhead => "Git ahead",
            Self::Conflict => "conflict",
            Self::Controller => "controller",
            Self::Unattributed => "unattributed",
        }
    }
}

/// One differing field, or with an empty path a whole resource. It never holds a Secret's value.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path)
}

impl Change {
    /// A resource that only one side has, or that differs in a way that cannot be seen.
    pub fn whole(key: &Key, class: Class, in_git: bool, live: bool) -> Self {
        let (git, live) = (in_git.then(|| json!({})), live.then(|| json!({})));
        Self {
            resource: key.clone(),
            path: Path::default(),
            class,
            git,
            live,
            manager: None,
            at: None,
            hidden: false,
            position: None,
        }
    }

    pub fn is_hand_edit(&self) -> bool {
        matches!(self.class, Class::HandEdit | Class::Conflict | Class::Unattributed)
    }

    /// A sync applies what Git has, and leaves the added fields that Argo CD does not see.
    pub fn lost_on_sync(&self) -> bool {
        self.is_hand_edit() && (self.git.is_some() || !self.hidden)
    }

    /// Its live value is a Secret's or has a URL's password, so it may be named but not stored.
    pub fn is_confidential(&self) -> bool {
        self.resource.is_secret() || self.live.as_ref().is_some_and(|value| text::has_password(&value.to_string()))
    }

    pub fn is_prune(&self) -> bool {
        self.path.is_whole() && self.class == Class::GitAhead && self.git.is_none() && self.live.is_some()
    }

    /// Gives a manifest the live value, and drops the maps and lists that a removal leaves empty.
    pub fn apply_to(&self, manifest: &mut Value) {
        self.path.set(manifest, self.live.as_ref(), self.position);
        let emptied = std::iter::successors(self.path.parent(), Path::parent).filter(|_| self.live.is_none());
        for parent in emptied {
            // Other empty maps mean something, such as `emptyDir: {}` or a selector of everything.
            if parent
                .get(manifest)
                .is_some_and(|left| json::is_empty(left) && (left.is_array() || normal::is_bag(&parent)))
            {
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
        self.path.set(patch, Some(self.live.as_ref().unwrap_or(&removal)), None);
    }

    pub fn without_secrets(self) -> Self {
        let hide =
            |value: Option<Value>| value.map(|value| if self.resource.is_secret() { HIDDEN.into() } else { value });
        Self { git: hide(self.git.clone()), live: hide(self.live.clone()), ..self }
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

    pub fn line(&self, now: Timestamp) -> String {
        self.attribution(now).map_or_else(|| self.summary(), |by| format!("{}  ({by})", self.summary()))
    }
}

/// `256Mi -> 512Mi`. Of two texts of several lines, the first lines that differ.
fn arrow(from: &Option<Value>, to: &Option<Value>) -> String {
    if let (Some(Value::String(from)), Some(Value::String(to))) = (from, to)
        && (from.contains('\n') || to.contains('\n'))
    {
        let same = from.lines().zip(to.lines()).take_while(|(a, b)| a == b).count();
        let line = |text: &str| shorten(&text::hide_passwords(text.lines().nth(same).map_or("(none)", str::trim)), 60);
        return format!("from line {}: {} -> {}", same + 1, line(from), line(to));
    }
    format!("{} -> {}", shown(from), shown(to))
}

fn shown(value: &Option<Value>) -> String {
    let text = match value {
        None => "(none)".into(),
        Some(Value::String(text)) if !text.is_empty() && text.trim() == text => text.clone(),
        Some(value) => value.to_string(),
    };
    // Before it is cut, or half a URL would pass the boundary unrecognised.
    shorten(&text::hide_passwords(&text), 120)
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
}

impl Diff {
    pub fn hand_edits(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.is_hand_edit())
    }

    pub fn git_ahead(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.class == Class::GitAhead)
    }

    /// The doubts under which a sync might destroy something.
    pub fn risks(&self) -> impl Iterator<Item = &str> {
        self.doubts.iter().filter(|doubt| !doubt.safe_to_sync).map(|doubt| doubt.why.as_str())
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
