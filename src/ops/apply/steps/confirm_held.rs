//! Earning the word "held": waiting for all that could undo the pauses and guards, and reading them back.

use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;

use super::guard::GuardStep;
use super::pause::PauseStep;
use super::unguard::UnguardStep;
use crate::base::{Error, Kind, Result, duration, each};
use crate::model::argo::operation;
use crate::model::{App, Breach, Event, Hold, exposure, guard, not_held, pause, subject};
use crate::model::{Mode, object};
use crate::ops::apply::action::{Action, confirm, perform_all};
use crate::ops::apply::barrier::{self, Subject};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::running;
use crate::ops::evidence::refresh;
use crate::ops::evidence::{Owners, twins};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConfirmHeldStep {
    /// Go ahead although another Application that deploys the same resources is not held.
    pub alone: bool,
    /// Top first.
    #[serde(skip)]
    pub guards: Vec<GuardStep>,
    #[serde(skip)]
    pub pauses: Vec<PauseStep>,
    /// Whether a failure undoes them.
    #[serde(skip)]
    pub takes_back: bool,
}

impl ConfirmHeldStep {
    /// What is not as the pauses and guards left it. With nothing, every hold is certain and says so in its record.
    async fn faults<'a>(&'a self, run: &Run<'_>) -> Result<Vec<String>> {
        let read = |PauseStep { app, hold, renew, .. }: &'a PauseStep| async move {
            let written = run.asked().get(&app.node()).map(|asked| asked.object.clone());
            let object = if let Some(object) = written { object } else { run.session.apps.object(app.node()).await? };
            Ok(Subject { app, planned: hold, renew: *renew, object })
        };
        let mut subjects =
            each(self.pauses.iter().map(read).collect()).await.into_iter().collect::<Result<Vec<_>>>()?;
        let new = |subjects: &[Subject]| -> Result<Vec<App>> {
            subjects.iter().filter(|subject| !subject.renew).map(|subject| App::read(&subject.object)).collect()
        };
        let (before, guarded) = (new(&subjects)?, Vec::from_iter(self.guards.iter().map(|guard| guard.owner.clone())));
        let answers = async { Ok(barrier::answers(run, &guarded, &mut subjects).await) };
        let (answers, mut exposed) = tokio::try_join!(answers, twins::check(run.session, &before, self.alone))?;
        // Only the comparison that has just been made may know of a twin that applied last.
        let after = new(&subjects)?;
        if !after.iter().flat_map(twins::named_by).eq(before.iter().flat_map(twins::named_by)) {
            exposed.extend(twins::check(run.session, &after, self.alone).await?);
        }
        exposed.iter().for_each(|(_, why)| run.warn(exposure(why)));
        let owners = Owners::new(&run.session.apps);
        let sealed = subjects.into_iter().zip(answers).map(async |(subject, answer)| {
            answer?;
            let exposed = exposed.iter().filter(|(app, _)| app == subject.app).map(|(_, why)| why.clone()).collect();
            seal(run, &owners, subject, exposed).await
        });
        let sealed = each(sealed.collect()).await;
        // A failure of another kind takes the whole hold back, so it comes first.
        match sealed.iter().filter_map(|one| one.as_ref().err()).min_by_key(|error| error.kind == Kind::Unanswered) {
            Some(error) => Err(error.clone()),
            None => Ok(sealed.into_iter().flatten().flatten().collect()),
        }
    }

    async fn take_back(&self, run: &Run<'_>, error: &Error) -> Result<()> {
        let deadline = Instant::now() + running::BRIEFLY;
        // What could not be read was never written.
        let unread = |failure: Error| {
            if failure.cause == error.cause && error.kind == Kind::Forbidden { Ok(()) } else { Err(failure) }
        };
        // Twice, since a parent's sync may have written some of it back.
        for _ in 0..2 {
            for pause in self.pauses.iter().rev() {
                pause.undo(run).await.or_else(unread)?;
            }
            for guard in self.guards.iter().rev() {
                guard.undoing().by(run, deadline).await.or_else(unread)?;
            }
        }
        Ok(())
    }
}

impl Action for ConfirmHeldStep {
    fn describe(&self) -> String {
        "wait for Argo CD's answer, then read everything back".into()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let again = || async {
            perform_all(run, &self.guards).await?;
            perform_all(run, &self.pauses).await
        };
        confirm(run, || self.faults(run), again).await?;
        Ok(Outcome::saying(who_keeps_time(run)))
    }

    async fn abandon(&self, run: &Run<'_>, error: Error) -> Error {
        let release = format!("`synchold release {}`", run.names.join(" "));
        if error.kind == Kind::Unanswered {
            let wait =
                "wait until `synchold list --held` no longer says UNCERTAIN, run the same command to go on waiting";
            return Error::new(Kind::Uncertain, format!("{} is paused, but a fix is NOT SAFE yet", subject(run.names)))
                .details([error.cause, "the pause stays on, and has an expiry".into()])
                .details(who_keeps_time(run))
                .hint(format!("{wait}, or give up with {release}"));
        }
        if !self.takes_back {
            return error;
        }
        match self.take_back(run, &error).await {
            Ok(()) => error.details(["this hold left nothing behind"]),
            Err(failure) => error
                .details([format!("taking the hold back failed too: {}", failure.cause)])
                .hint(format!("nothing counts as held; clean up with {release}")),
        }
    }
}

fn who_keeps_time(run: &Run) -> Option<String> {
    run.keeper.get()?.sentence().map_err(|error| run.warn(error.summary())).ok()
}

async fn seal(run: &Run<'_>, owners: &Owners<'_>, subject: Subject<'_>, exposed: Vec<String>) -> Result<Vec<String>> {
    let Subject { app, planned, renew, object } = subject;
    if let Some(left) = barrier::self_heal_timer(run, planned, &object) {
        let until = duration::stamp(run.session.now() + left);
        let why =
            format!("until {until} a self-heal timer can start a parked sync, unless a warden turns that away first");
        run.warn(exposure(&why));
    }
    let mut lineage = owners.lineage(&object).await?;
    let (mut faults, mut sealed) = (Vec::new(), None);
    let check = |object: &mut Value| {
        let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.id == planned.id) else {
            (faults, sealed) = (vec![format!("the record on {} is gone", app.name)], None);
            return Ok(());
        };
        lineage.objects.insert(app.node(), object.clone().into());
        faults = lineage.breaches(&hold).iter().map(Breach::to_string).collect();
        let started = operation::is_busy(object) && hold.waiting.is_some();
        faults.extend(started.then(|| format!("{} started a sync", app.name)));
        for owner in lineage.owners() {
            let unprotected = guard::unprotected_syncs(&lineage.objects[&owner]).next();
            faults.extend(unprotected.map(|_| format!("{owner} is running a sync that ignores its guard")));
        }
        if faults.is_empty() {
            hold.expose_to(exposed.iter().cloned());
            pause::seal(object, &mut hold, run.session.now());
            hold.write(object);
        }
        sealed = Some(hold);
        Ok(())
    };
    // An owner's stale work may have come after the Application's own answer.
    let object = if planned.owners.is_empty() { object } else { run.session.apps.object(app.node()).await? };
    let is_skipped_anew = planned.mode == Mode::Reconcile && !object::skips_reconcile(&object);
    let object = if is_skipped_anew { refresh::ask(&run.session.apps, object).await?.object } else { object };
    let object = run.write(object, check).await?;
    if is_skipped_anew {
        barrier::out_of_the_queue(run, object).await?;
    }
    match sealed {
        // The warden looks into whether it was released or wiped.
        None if renew && run.session.options.is_warden => return Err(not_held(&app.name)),
        None if renew => {
            for owner in planned.owners.iter().rev() {
                UnguardStep { owner: owner.clone(), ids: vec![planned.id.clone()] }.by(run, run.deadline).await?;
            }
            return Err(not_held(&app.name));
        }
        Some(hold) if faults.is_empty() => {
            let left = duration::brief(hold.left(run.session.now()).round(jiff::Unit::Second).unwrap_or_default());
            let (event, why) =
                hold.extensions.last().map_or((Event::Held, &hold.reason), |last| (Event::Extended, &last.reason));
            let sentence = format!("{} is held until {} ({left} left)", app.name, duration::stamp(hold.expires));
            run.revise(app, &hold);
            run.note(event, app, sentence, [why.clone()]);
        }
        _ => {}
    }
    Ok(faults)
}
