//! The last or the running operation, resource by resource in the order of phases and waves.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use crate::model::argo::{App, OperationState, PHASES, Phase, ResourceResult, SyncState, sync_order};
use crate::model::k8s::{Key, Objects, object};

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub trigger: String,
    pub revisions: Vec<String>,
    pub phase: Phase,
    pub message: String,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub retries: u64,
    /// What it waits for. `None` once it has ended.
    pub waiting: Option<String>,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// PreSync, Sync, PostSync or SyncFail.
    pub phase: String,
    /// `None` if its manifest cannot be read.
    pub wave: Option<i64>,
    pub key: Key,
    pub hook: bool,
    pub stage: Standing,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Pending,
    Running,
    Done,
    #[strum(to_string = "PRUNED")]
    Pruned,
    #[strum(to_string = "not pruned")]
    NotPruned,
    #[strum(to_string = "FAILED")]
    Failed,
}

impl Standing {
    fn of(result: &ResourceResult, running: bool) -> Self {
        match (result.status.as_str(), result.hook_phase) {
            ("SyncFailed", _) | (_, Phase::Failed | Phase::Error) => Self::Failed,
            ("Pruned", _) => Self::Pruned,
            ("PruneSkipped", _) => Self::NotPruned,
            // The last wave's resources are left at Running, since nothing waits for their health.
            (_, Phase::Running | Phase::Terminating) if running => Self::Running,
            _ => Self::Done,
        }
    }
}

/// `target` gives the hooks and their waves. It may be empty.
pub fn operation(app: &App, target: &Objects) -> Option<Progress> {
    let running = app.is_busy();
    let state = app.status.operation_state.clone().filter(|state| !running || state.phase.is_under_way());
    let asked = |operation| OperationState { operation, ..OperationState::default() };
    let state = state.or_else(|| app.operation.clone().map(asked))?;
    let mut tasks = planned(app, target, &state.operation.sync.resources);
    let waves: HashMap<&Key, Option<i64>> = tasks.iter().map(|task| (&task.key, task.wave)).collect();
    let hooks: Vec<&Key> = tasks.iter().filter(|task| task.hook).map(|task| &task.key).collect();
    let (mut begun, mut results) = (HashSet::new(), Vec::new());
    for result in &state.sync_result.resources {
        let (key, hook) = (result.key(), !result.hook_type.is_empty());
        // A hook with `generateName` runs under a longer name.
        let stems = hooks.iter().filter(|stem| hook && stem.kind == key.kind && key.name.starts_with(&stem.name));
        let declared = stems.max_by_key(|stem| stem.name.len()).map_or(&key, |stem| stem).clone();
        let phase = if result.sync_phase.is_empty() { "Sync" } else { &result.sync_phase };
        let (phase, message) = (phase.to_owned(), result.message.clone());
        let wave = waves.get(&declared).copied().flatten();
        begun.insert((phase.clone(), declared));
        results.push(Task { phase, wave, key, hook, stage: Standing::of(result, running), message });
    }
    tasks.retain(|task| running && !begun.contains(&(task.phase.clone(), task.key.clone())));
    tasks.splice(..0, results);
    tasks.sort_by_key(|task| (PHASES.iter().position(|phase| *phase == task.phase).unwrap_or(PHASES.len()), task.wave));
    let revisions = Some(state.operation.revisions()).filter(|asked| !asked.is_empty());
    Some(Progress {
        trigger: state.operation.trigger(),
        revisions: revisions.unwrap_or_else(|| state.sync_result.revisions()),
        waiting: running.then(|| waiting(&state, &tasks)),
        phase: state.phase,
        message: state.message,
        started: state.started_at,
        finished: state.finished_at,
        retries: state.retry_count,
        tasks,
    })
}

fn planned(app: &App, target: &Objects, only: &[Key]) -> Vec<Task> {
    let task = |phase: &str, wave, key, hook| Task {
        phase: phase.into(),
        wave: Some(wave),
        key,
        hook,
        stage: Standing::Pending,
        message: String::new(),
    };
    let skips_synced = app.has_sync_option(sync_order::OUT_OF_SYNC_ONLY);
    let resources = app.status.resources.iter().filter(|resource| !resource.hook);
    let mut tasks: Vec<Task> = resources
        .map(|resource| Task {
            stage: if skips_synced && resource.status == SyncState::Synced {
                Standing::Done
            } else {
                Standing::Pending
            },
            ..task("Sync", resource.sync_wave, resource.key(), false)
        })
        .filter(|task| only.is_empty() || only.contains(&task.key))
        .collect();
    if only.is_empty() {
        for (key, manifest) in target.iter() {
            let phases = object::hook(manifest).into_iter().flat_map(sync_order::phases);
            tasks.extend(phases.map(|rank| task(PHASES[rank], sync_order::wave(manifest), key.clone(), true)));
        }
    }
    tasks
}

fn waiting(state: &OperationState, tasks: &[Task]) -> String {
    let place = tasks.iter().find(|task| task.stage == Standing::Running).map(|task| match task.wave {
        Some(wave) => format!("{}, wave {wave}: ", task.phase),
        None => format!("{}: ", task.phase),
    });
    match state.message.as_str() {
        "" => "waiting for Argo CD's controller".into(),
        message => format!("{}{message}", place.unwrap_or_default()),
    }
}
