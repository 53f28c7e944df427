//! The score and the debrief, from the end state and the journal. Which keys were pressed does not count.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::scenario::{Expect, Scenario};
use crate::base::{Error, brief, count};
use crate::model::status::Entry;
use crate::model::{App, Change, Check, Diff, Event, Mark, Outcome, State, Verdict, checks, literal, table};

const SLOW_MITIGATION: SignedDuration = SignedDuration::from_mins(5);
const SLOW_COMMIT: SignedDuration = SignedDuration::from_mins(15);

pub struct Facts<'a> {
    pub started: Timestamp,
    pub ended: Timestamp,
    /// It was Healthy at the start, so there was no outage to mitigate.
    pub was_well: bool,
    pub mitigated: Option<Timestamp>,
    pub reverts: usize,
    pub entries: &'a [Entry],
    pub app: &'a App,
    pub diff: &'a Diff,
    /// All that Git declares, as text.
    pub git: String,
    pub paused: Vec<String>,
    pub deleted: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub scenario: String,
    pub title: String,
    pub passed: bool,
    pub seconds: i64,
    pub seconds_to_mitigate: Option<i64>,
    pub seconds_to_commit: Option<i64>,
    pub fixes_lost: usize,
    pub checks: Vec<Check>,
    /// What to do better.
    pub advice: Vec<String>,
    pub lesson: String,
    pub started: Timestamp,
    pub journal: Vec<Entry>,
}

impl Facts<'_> {
    fn events(&self, event: Event) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.event == event)
    }

    /// The first thing that keeps the cluster from equalling Git.
    fn difference(&self) -> Option<String> {
        let doubt = self.diff.doubts.first().map(|doubt| doubt.why.clone());
        let is_excused =
            |change: &&Change| change.mark == Some(Mark::Temporary) && self.events(Event::HandedOver).count() > 0;
        let first =
            self.diff.changes.iter().find(|change| !is_excused(change)).map(|change| change.summary()).or(doubt);
        let differs = if self.diff.verdict() == Verdict::Clean { None } else { first };
        differs.or(self.app.is_busy().then(|| "a sync is still running".into()))
    }

    fn unmet(&self, Expect { git_has, git_lacks, keeps, events, no_events, handed_to }: &Expect) -> Vec<String> {
        let (in_git, happened) = (|text: &str| self.git.contains(text), |event| self.events(event).count() > 0);
        let mut unmet = Vec::new();
        let owner = self.app.metadata.held().map(|hold| hold.owner);
        unmet.extend(
            handed_to
                .iter()
                .filter(|to| owner.as_ref() != Some(to))
                .map(|to| format!("it was not handed over to {to}")),
        );
        unmet.extend(git_has.iter().filter(|text| !in_git(text)).map(|text| format!("Git lacks {text}")));
        unmet.extend(git_lacks.iter().filter(|text| in_git(text)).map(|text| format!("Git still has {text}")));
        unmet.extend(keeps.iter().filter(|name| self.deleted.contains(name)).map(|name| format!("{name} was deleted")));
        unmet.extend(events.iter().filter(|event| !happened(**event)).map(|event| format!("it was never {event}")));
        unmet.extend(no_events.iter().filter(|event| happened(**event)).map(|event| format!("it was {event}")));
        unmet
    }
}

impl Score {
    pub fn of(scenario: &Scenario, facts: &Facts) -> Self {
        let (mut checks, mut advice) = (Vec::new(), Vec::new());
        let mut check = |name: &str, fault: Option<String>, fine: &str, better: &str| {
            advice.extend(fault.is_some().then(|| better.to_owned()));
            checks.push(Check::new(name, fault.map_or((Outcome::Pass, fine.into()), |fault| (Outcome::Fail, fault))));
        };
        let health = &facts.app.status.health.status;
        let better =
            "It is not Healthy. Look at the Pods for the reason, and fix that: a sync only repeats what Git has.";
        check("healthy", (*health != State::Healthy).then(|| health.to_string()), "Healthy", better);
        let better = "The cluster and Git differ, so the next sync changes what you left. `finish` commits and syncs.";
        check("cluster equals Git", facts.difference(), "no differences", better);
        let better = "A pause that stays is the next incident. End with `finish` or `release`, then `gate`.";
        check("nothing left paused", facts.paused.first().cloned(), "no hold or guard", better);
        let discarded = facts.events(Event::Discarded).count();
        let better = "Discarding threw the fix away. Capture it instead.";
        check("no fix discarded", (discarded > 0).then(|| count(discarded, "discard")), "none", better);
        let (unmet, better) = (facts.unmet(&scenario.expect), format!("The goal was: {}", scenario.goal));
        check("the goal", (!unmet.is_empty()).then(|| unmet.join(", ")), "met", &better);

        let after = |at: Timestamp| at.duration_since(facts.started);
        let mitigated = if facts.was_well { None } else { facts.mitigated.map(after) };
        let committed = facts.events(Event::Captured).next().map(|entry| after(entry.at));
        if facts.reverts > 0 {
            let edits = count(facts.reverts, "hand edit");
            advice.push(format!("Self-heal reverted {edits}. Hold before you touch the cluster, or commit first."));
        }
        if let Some(time) = mitigated.filter(|time| *time > SLOW_MITIGATION).map(brief) {
            advice.push(format!("Mitigating took {time}. The bottom line of the screen names the next step."));
        }
        if let Some(time) = committed.filter(|time| *time > SLOW_COMMIT).map(brief) {
            advice.push(format!("The fix was outside Git for {time}. Commit as soon as it works."));
        }
        Self {
            scenario: scenario.name.clone(),
            title: scenario.title.clone(),
            passed: checks::passed(&checks),
            seconds: after(facts.ended).as_secs(),
            seconds_to_mitigate: mitigated.map(|time| time.as_secs()),
            seconds_to_commit: committed.map(|time| time.as_secs()),
            fixes_lost: facts.reverts + discarded,
            checks,
            advice,
            lesson: scenario.lesson.clone(),
            started: facts.started,
            journal: facts.entries.to_vec(),
        }
    }

    /// A move that failed fails the drill, whatever state it left.
    pub fn with_failure(mut self, failure: Option<Error>) -> Self {
        self.passed &= failure.is_none();
        self.checks.extend(failure.map(|error| Check::new("every move", (Outcome::Fail, error.lines().join(" ")))));
        self
    }

    fn figures(&self) -> [(&'static str, String); 4] {
        let time =
            |seconds: Option<i64>| seconds.map_or("-".into(), |seconds| brief(SignedDuration::from_secs(seconds)));
        [
            ("time to mitigate", time(self.seconds_to_mitigate)),
            ("time to commit", time(self.seconds_to_commit)),
            ("time in all", time(Some(self.seconds))),
            ("fixes lost", self.fixes_lost.to_string()),
        ]
    }

    fn heading(&self) -> String {
        format!("{}: {}", if self.passed { "PASSED" } else { "FAILED" }, self.title)
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let figures = self.figures().map(|(name, value)| format!("{name} {value}")).join(", ");
        let advice = self.advice.iter().map(|advice| format!("Next time: {advice}"));
        let checks = self.checks.iter().map(Check::line);
        [self.heading(), figures].into_iter().chain(checks).chain(advice).chain([self.lesson.clone()]).collect()
    }

    pub fn markdown(&self) -> Vec<String> {
        let figures = self.figures().into_iter().map(|(name, value)| vec![name.into(), value]);
        let cells = |check: &Check| vec![check.name.clone(), check.outcome.label().into(), check.evidence.clone()];
        let advice = self.advice.iter().chain([&self.lesson]).map(|advice| vec![advice.clone()]);
        let journal =
            self.journal.iter().map(|entry| vec![brief(entry.at.duration_since(self.started)), entry.summary.clone()]);
        let tables = [
            table(&["measure", "value"], figures),
            table(&["check", "outcome", "evidence"], self.checks.iter().map(cells)),
            table(&["to take away"], advice),
            table(&["after", "what"], journal),
        ];
        let spaced = tables.into_iter().flat_map(|table| [String::new()].into_iter().chain(table));
        [format!("# {}", literal(&self.heading()))].into_iter().chain(spaced).collect()
    }
}
