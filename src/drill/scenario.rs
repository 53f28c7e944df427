//! A scenario: a data file that says what goes wrong, what counts as solved, and how it is solved.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::{Context, Error, Result};
use crate::model::{Automated, Event, Wanted, at_offset, foreign, length, read_toml};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*] };
}

pub const BUILT_IN: [(&str, &str); 11] = built_in![
    "self-heal",
    "commit-first",
    "app-set",
    "old-drift",
    "bad-commit",
    "git-down",
    "inherited-hold",
    "stuck-sync",
    "only-a-pod",
    "one-ticket",
    "pipeline"
];
/// `web.yaml`, unless a scenario has its own.
const WEB: &str = include_str!("../../scenarios/web.yaml");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scenario {
    #[serde(skip)]
    pub name: String,
    pub title: String,
    pub page: String,
    pub goal: String,
    /// What the debrief says that the drill is about.
    pub lesson: String,
    #[serde(default)]
    pub owner: Owner,
    /// More Applications with the same files, each named by a suffix.
    #[serde(default)]
    pub siblings: Vec<String>,
    #[serde(deserialize_with = "policy")]
    pub policy: Option<Automated>,
    #[serde(default)]
    pub files: BTreeMap<FileName, String>,
    pub setup: Vec<Move>,
    pub solution: Vec<Move>,
    /// A wrong play, which must fail the score.
    #[serde(default)]
    pub mistake: Vec<Move>,
    #[serde(default)]
    pub hints: Vec<Hint>,
    #[serde(default)]
    pub on: Vec<Trigger>,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    #[default]
    None,
    SetUnderParent,
}

/// A file of the Application's own folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(pub String);

impl TryFrom<String> for FileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let plain = name.ends_with(".yaml") && !name.starts_with('.') && !name.contains('/');
        plain.then(|| Self(name.clone())).ok_or_else(|| format!("`{name}` is not a file name like web.yaml"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "do", deny_unknown_fields, rename_all = "kebab-case")]
pub enum Move {
    // What others do.
    /// With `replace`, `text` takes its place. Otherwise `text` is the file, and without it the file is deleted.
    Commit {
        message: String,
        file: FileName,
        replace: Option<String>,
        text: Option<String>,
        /// For the siblings too.
        #[serde(default)]
        all: bool,
    },
    Deploy {},
    /// As with kubectl.
    Patch {
        resource: Option<String>,
        field: String,
        value: String,
        #[serde(default)]
        all: bool,
    },
    /// As `argocd app sync` in a pipeline does.
    Pipeline {},
    Refresh {},
    GitDown {},
    GitUp {},
    /// Only the sandbox's clock can be moved.
    Skip {
        #[serde(deserialize_with = "length")]
        time: jiff::SignedDuration,
    },
    Until {
        state: State,
    },
    // What on-call does, through synchold's own operations.
    Hold {
        #[serde(rename = "for", deserialize_with = "length")]
        length: jiff::SignedDuration,
        reason: String,
        #[serde(default)]
        mode: Wanted,
        /// With one, the siblings are held too.
        ticket: Option<String>,
    },
    Extend {
        #[serde(rename = "for", deserialize_with = "length")]
        length: jiff::SignedDuration,
        reason: String,
    },
    Capture {},
    Sync {
        #[serde(default)]
        discard: bool,
    },
    Verify {},
    Release {
        #[serde(default)]
        discard: bool,
    },
    /// With all that its ticket holds.
    Finish {},
    Temporary {
        field: String,
    },
    Handover {
        to: String,
    },
    Terminate {},
    /// Commit first.
    Set {
        resource: Option<String>,
        field: String,
        value: String,
    },
    Revert {
        message: String,
    },
    /// The move must fail.
    Refused {
        attempt: Box<Move>,
    },
}

impl Move {
    pub fn describe(&self) -> String {
        match self {
            Self::Refused { attempt } => format!("{}, which must be refused", attempt.describe()),
            Self::Until { state } => format!("wait until it is {state:?}"),
            Self::Patch { field, value, .. } => format!("set {field} to {value} by hand"),
            Self::Set { field, value, .. } => format!("set {field} to {value} in Git"),
            other => format!("{other:?}").split(' ').next().unwrap_or_default().to_lowercase(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Healthy,
    Degraded,
    OutOfSync,
    Reverted,
    Stuck,
    Overdue,
}

/// It is shown once the journal has `after`, until a later hint is.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    pub after: Option<Event>,
    pub text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub event: Event,
    pub moves: Vec<Move>,
}

/// On top of what every scenario expects: Healthy, equal to Git, nothing paused, and no fix discarded.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expect {
    pub git_has: Vec<String>,
    pub git_lacks: Vec<String>,
    /// Resources, as `Kind/name`, that must never have been deleted.
    pub keeps: Vec<String>,
    pub events: Vec<Event>,
    pub no_events: Vec<Event>,
    /// The Application stays held, by this person, for temporary edits alone.
    pub handed_to: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MoveLists {
    setup: Vec<toml::Spanned<toml::Value>>,
    solution: Vec<toml::Spanned<toml::Value>>,
    mistake: Vec<toml::Spanned<toml::Value>>,
}

fn policy<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Automated>, D::Error> {
    foreign::parse_policy(&String::deserialize(deserializer)?)
        .ok_or_else(|| serde::de::Error::custom(format!("a policy is {}", foreign::POLICIES)))
}

impl Scenario {
    /// By number, by name, or the path of a file.
    pub fn load(chosen: &str) -> Result<Self> {
        let numbered = chosen.parse::<usize>().ok().and_then(|number| BUILT_IN.get(number.checked_sub(1)?));
        match numbered.or(BUILT_IN.iter().find(|(name, _)| name.eq_ignore_ascii_case(chosen))) {
            Some((name, text)) => Self::read(name, name, text),
            None => {
                let text = std::fs::read_to_string(chosen)
                    .context(format_args!("there is no scenario {chosen}, and no such file"))
                    .map_err(|error| error.hint("`synchold drill --list` shows the scenarios"))?;
                let name = std::path::Path::new(chosen).file_stem().unwrap_or_default().to_string_lossy();
                Self::read(&name, chosen, &text)
            }
        }
    }

    fn read(name: &str, file: &str, text: &str) -> Result<Self> {
        // TOML keeps CRLF inside a string, where a `replace` of several lines would then match nothing.
        let text = &text.replace("\r\n", "\n");
        let hint = |error: Error| error.hint("docs/drills.md describes the format");
        // Read as part of the whole, a bad move would be reported at the start of its list.
        let lists: MoveLists = read_toml(file, text).map_err(hint)?;
        for step in [lists.setup, lists.solution, lists.mistake].concat() {
            Move::deserialize(step.get_ref().clone())
                .map_err(|error| hint(at_offset(file, text, step.span().start, error.message())))?;
        }
        let mut scenario = Self { name: name.into(), ..read_toml(file, text).map_err(hint)? };
        scenario.files.entry(FileName("web.yaml".into())).or_insert_with(|| WEB.into());
        let at = |needle: &str, problem: &str| hint(at_offset(file, text, text.find(needle).unwrap_or(0), problem));
        if scenario.setup.iter().filter(|step| matches!(step, Move::Deploy {})).count() != 1 {
            return Err(at("setup", "setup needs exactly one { do = \"deploy\" }"));
        }
        let is_suffix = |name: &String| (1..=12).contains(&name.len()) && name.chars().all(|c| c.is_ascii_lowercase());
        if scenario.siblings.len() > 4
            || !scenario.siblings.iter().all(is_suffix)
            || !scenario.siblings.is_empty() && scenario.owner != Owner::None
        {
            return Err(at("siblings", "there may be 4 siblings, each of up to 12 small letters, and then no owner"));
        }
        for (FileName(name), manifests) in &scenario.files {
            check_manifests(manifests).map_err(|error| at(name, &error.about(name).cause))?;
        }
        Ok(scenario)
    }
}

/// A drill may run on a real cluster, so its manifests stay inside its own namespace.
pub fn check_manifests(text: &str) -> Result<()> {
    const KINDS: [&str; 7] = ["Deployment", "StatefulSet", "Job", "ConfigMap", "Secret", "Service", "ServiceAccount"];
    for manifest in crate::source::yaml::documents(text)? {
        if !KINDS.iter().any(|kind| manifest["kind"] == *kind) || !manifest["metadata"]["namespace"].is_null() {
            return Err(failed!("a drill's manifests have no namespace, and are of the kinds {}", KINDS.join(", ")));
        }
    }
    Ok(())
}
