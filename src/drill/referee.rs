//! Watching a drill as it is played: what the journal says, and what becomes of the Application.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::scenario::{Scenario, State};
use super::score::{Facts, Score};
use super::stage::Stage;
use crate::base::Result;
use crate::model::k8s::health;
use crate::model::status::Entry;
use crate::model::{App, Event};
use crate::ops::evidence::{inspect, lost_edits};
use crate::ops::query::gate;
use crate::ops::state::journal_store;
use crate::ops::{At, Finding, Selection};

pub struct Referee<'a> {
    stage: &'a Stage,
    scenario: &'a Scenario,
    started: Timestamp,
    /// The journal's entries from the setup.
    earlier: usize,
    pub entries: Vec<Entry>,
    uids: BTreeMap<String, String>,
    was_well: bool,
    mitigated: Option<Timestamp>,
    self_heals: BTreeSet<Timestamp>,
    fired: BTreeSet<usize>,
}

impl<'a> Referee<'a> {
    /// Plays the setup, and starts the clock.
    pub async fn start(stage: &'a Stage, scenario: &'a Scenario) -> Result<Self> {
        stage.publish(scenario).await?;
        for step in &scenario.setup {
            stage.play(scenario, step).await.map_err(|error| error.about("the setup failed"))?;
        }
        let (app, earlier) =
            (stage.app().await?, journal_store::read(&stage.session, &stage.names.home).await.entries.len());
        let self_heals =
            BTreeSet::from([app.last_self_heal().and_then(|heal| heal.started_at).unwrap_or(Timestamp::MIN)]);
        let (started, was_well, uids) = (stage.session.now(), is_well(&app), uids(stage).await?);
        let (entries, mitigated, fired) = Default::default();
        Ok(Self { stage, scenario, started, earlier, entries, uids, was_well, mitigated, self_heals, fired })
    }

    pub fn has(&self, event: Event) -> bool {
        self.entries.iter().any(|entry| entry.event == event)
    }

    /// Takes in what has happened, and plays the moves that it triggers. Says whether it may be solved.
    pub async fn observe(&mut self) -> Result<bool> {
        let (stage, app) = (self.stage, self.stage.app().await?.app);
        let journal = journal_store::read(&stage.session, &stage.names.home).await;
        self.entries = journal.entries.into_iter().skip(self.earlier).collect();
        if !app.heals_right_after_sync() || !lost_edits::from_replica_sets(&stage.session, &app).await.is_empty() {
            self.self_heals.extend(app.last_self_heal().and_then(|heal| heal.started_at));
        }
        // A fix that did not last mitigated nothing.
        self.mitigated = is_well(&app).then(|| self.mitigated.unwrap_or(stage.session.now()));
        for (n, trigger) in self.scenario.on.iter().enumerate() {
            if self.has(trigger.event) && self.fired.insert(n) {
                for step in &trigger.moves {
                    stage.play(self.scenario, step).await?;
                }
            }
        }
        if self.scenario.expect.handed_to.is_some() {
            return Ok(self.has(Event::HandedOver));
        }
        Ok(super::moves::is_in(&app, State::Healthy, stage.session.now())
            && matches!(app.metadata.hold(), Ok(None))
            && !self.entries.is_empty())
    }

    pub async fn score(&self) -> Result<Score> {
        let (stage, session) = (self.stage, &self.stage.session);
        let seen = inspect::inspect(session, &stage.app().await?.app, At::Latest).await;
        let findings =
            gate::gate(session, &Selection::named(stage.names.all().iter().map(ToString::to_string).collect()), None)
                .await?
                .findings;
        let is_handed = seen.app.metadata.held().is_some_and(|hold| Some(hold.owner) == self.scenario.expect.handed_to);
        let is_excused = |found: &Finding| is_handed && found.problem == "held" && found.app == seen.app.name();
        let paused = findings
            .into_iter()
            .filter(|found| !matches!(found.problem, "uncommitted" | "unknown") && !is_excused(found));
        let now = uids(stage).await?;
        let facts = Facts {
            started: self.started,
            ended: session.now(),
            was_well: self.was_well,
            mitigated: self.mitigated,
            reverts: self.self_heals.len() - 1,
            entries: &self.entries,
            app: &seen.app,
            diff: &seen.diff,
            git: serde_json::json!(seen.manifests.target.values().collect::<Vec<_>>()).to_string(),
            paused: paused.map(|found| found.detail).collect(),
            deleted: self.uids.keys().filter(|name| now.get(*name) != self.uids.get(*name)).cloned().collect(),
        };
        Ok(Score::of(self.scenario, &facts))
    }
}

fn is_well(app: &App) -> bool {
    app.status.health.status == health::State::Healthy
}

/// By `Kind/name`.
async fn uids(stage: &Stage) -> Result<BTreeMap<String, String>> {
    let live = inspect::inspect(&stage.session, &stage.app().await?.app, At::Offline).await.live.objects;
    Ok(live.iter().map(|(key, object)| (key.to_string(), crate::model::k8s::object::uid(object).to_owned())).collect())
}
