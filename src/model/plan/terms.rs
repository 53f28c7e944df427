//! What a hold is asked for with, and what a project allows.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Wanted;
use crate::base::{Result, duration};
use crate::model::argo::Automated;
use crate::model::hold::OnExpiry;
use crate::model::k8s::object;

const LONGEST_HOLD: &str = "synchold.dev/longest-hold";
const NEEDS_TICKET: &str = "synchold.dev/needs-ticket";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Terms {
    pub length: SignedDuration,
    pub reason: String,
    pub ticket: Option<String>,
    pub mode: Wanted,
    /// Leave other Applications that deploy the same resources as they are.
    pub alone: bool,
    pub on_expiry: OnExpiry,
    /// When a foreign pause is taken over, the policy that release brings back.
    pub restore: Option<Restore>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub automated: Option<Automated>,
}

/// What the platform team has set in the annotations of an AppProject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProjectRules {
    project: String,
    longest: Option<SignedDuration>,
    needs_ticket: bool,
}

impl ProjectRules {
    pub fn of(project: &Value) -> Result<Self> {
        let name = project["metadata"]["name"].as_str().unwrap_or_default();
        let about = |key| format!("{key} of project {name}");
        let longest = object::annotation(project, LONGEST_HOLD).map(duration::parse).transpose();
        let needs_ticket = object::annotation(project, NEEDS_TICKET).unwrap_or("false").trim().to_lowercase().parse();
        Ok(Self {
            project: name.into(),
            longest: longest.map_err(|error| error.about(about(LONGEST_HOLD)))?,
            needs_ticket: needs_ticket.map_err(|_| {
                failed!("{} is neither true nor false", about(NEEDS_TICKET)).hint("correct that annotation")
            })?,
        })
    }

    pub fn admit_length(&self, length: SignedDuration) -> Result<()> {
        match self.longest {
            Some(longest) if length > longest => {
                let [length, longest] = [length, longest].map(duration::exact);
                Err(refused!("project {} allows a hold of at most {longest}, and this is {length}", self.project)
                    .hint("hold for less, and use `synchold extend` when that is nearly over"))
            }
            _ => Ok(()),
        }
    }

    pub fn admit(&self, terms: &Terms) -> Result<()> {
        if self.needs_ticket && terms.ticket.is_none() {
            return Err(refused!("project {} needs a ticket for each hold", self.project).hint("add --ticket ID"));
        }
        self.admit_length(terms.length)
    }
}
