//! What every kind of step can do. Each kind has one file in `steps`, and one line in [`super::step::Step`].

use super::outcome::Outcome;
use super::run::Run;
use super::shell_script::Script;
use crate::base::{Error, Progress, Result, each};
use crate::model::{AppId, Change, Event};
use crate::ops::evidence::rights::Need;

/// How often steps are repeated when reading back shows that something undid them.
const REPEATS: usize = 5;

/// How a line of a Plan is to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Step,
    Detail,
    Added,
    Removed,
    Note,
    Warning,
}

pub type Lines = Vec<(Tone, String)>;

pub(super) trait Action {
    /// Whether it may run alongside its like for other Applications.
    const TOGETHER: bool = false;

    fn describe(&self) -> String;

    fn details(&self) -> Lines {
        Vec::new()
    }

    /// The Applications on whose behalf it changes the cluster or Git.
    fn writes_for(&self) -> Vec<&AppId> {
        Vec::new()
    }

    /// The rights that it takes.
    fn needs(&self) -> Vec<Need> {
        self.writes_for().into_iter().map(|app| Need::Control(app.node())).collect()
    }

    /// Checks its precondition on a fresh read, writes, and notes that in the journal.
    async fn apply(&self, run: &Run<'_>) -> Result<Outcome>;

    /// The Plan has stopped before this step succeeded. It undoes or completes what is half done, and says so.
    async fn abandon(&self, _: &Run<'_>, error: Error) -> Error {
        error
    }

    /// Once the Plan has ended, however it did.
    async fn wind_up(&self, _: &Run<'_>) {}

    /// The same write with kubectl and git.
    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Ok(())
    }
}

pub(super) async fn perform(run: &Run<'_>, step: &impl Action) -> Result<Outcome> {
    run.session.tell(Progress::Step(step.describe()));
    if !run.session.options.is_warden {
        // Ahead of the write, so that even a kill leaves a trace of it.
        for app in step.writes_for() {
            let details = step.details().into_iter().filter(|(tone, _)| *tone == Tone::Detail).map(|(_, line)| line);
            run.note(Event::Began, app, format!("began to {}", step.describe()), details);
        }
    }
    step.apply(run).await
}

/// All end before an error is acted on, so that no write lands after the taking back.
pub(super) async fn perform_all<A: Action>(run: &Run<'_>, steps: &[A]) -> Result<()> {
    for group in steps.chunk_by(|_, _| A::TOGETHER) {
        each(group.iter().map(|step| perform(run, step)).collect())
            .await
            .into_iter()
            .try_for_each(|done| done.map(drop))?;
    }
    Ok(())
}

/// Reads back what is amiss, and writes `again` until nothing is.
pub async fn confirm<F: Future<Output = Result<Vec<String>>>, G: Future<Output = Result<()>>>(
    run: &Run<'_>,
    faults: impl Fn() -> F,
    again: impl Fn() -> G,
) -> Result<()> {
    let mut repeats = 0..REPEATS;
    while let found @ [fault, ..] = &faults().await?[..] {
        if repeats.next().is_none() {
            let hint = "`kubectl get --show-managed-fields -o yaml` on that object shows who writes to it";
            return Err(refused!("something keeps undoing what synchold writes").details(found).hint(hint));
        }
        run.waiting(format!("{fault}; doing it again"));
        run.asked().clear();
        again().await?;
    }
    Ok(())
}

pub fn summaries(tone: Tone, edits: &[Change]) -> Lines {
    edits.iter().map(|edit| (tone, edit.summary())).collect()
}
