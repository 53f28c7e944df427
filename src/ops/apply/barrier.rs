//! Waiting for all that Argo CD began before a pause, and that could still undo it or a fix.

use jiff::SignedDuration;
use serde_json::Value;

use super::run::Run;
use super::running;
use crate::base::{Kind, Result, duration, each};
use crate::cluster::surely;
use crate::model::argo::operation;
use crate::model::{
    App, AppId, Hold, Mode, Node, NodeKind, Waiting, exposure, guard, object, set_has_failed, set_owes_answer,
};
use crate::ops::evidence::{Asked, probe, refresh};
use crate::ops::session::Session;

const SHORT_TIMER: SignedDuration = SignedDuration::from_secs(8);

const QUEUE: std::time::Duration = std::time::Duration::from_secs(10);

/// One Application that the Plan pauses.
pub struct Subject<'a> {
    pub app: &'a AppId,
    pub planned: &'a Hold,
    pub renew: bool,
    pub object: Value,
}

impl Subject<'_> {
    fn hold(&self) -> Option<Hold> {
        Hold::of(&self.object).ok().flatten().filter(|hold| hold.id == self.planned.id)
    }

    fn waiting(&self) -> Option<Waiting> {
        self.hold()?.waiting
    }

    /// Under a hold that has stood, a sync that a person asked for is theirs to finish.
    fn must_stop(&self) -> bool {
        let is_ours = App::read(&self.object).is_ok_and(|app| app.operation.is_some_and(|running| running.is_ours()));
        match self.waiting() {
            Some(Waiting::Start) => operation::is_busy(&self.object) && !(self.renew && is_ours),
            _ => operation::is_automated(&self.object),
        }
    }
}

/// From the top down, since an owner's stale work can undo what is below it. The subjects' own syncs stop meanwhile.
pub async fn answers(run: &Run<'_>, owners: &[Node], subjects: &mut [Subject<'_>]) -> Vec<Result<()>> {
    let waiting = subjects.iter().filter(|subject| subject.waiting().is_some() || !subject.renew);
    let awaited: Vec<Node> = waiting.flat_map(|subject| subject.planned.owners.clone()).collect();
    let above = async {
        let mut synced = false;
        for owner in owners.iter().filter(|owner| awaited.contains(owner)) {
            synced |= owner_answers(run, owner, synced).await?;
        }
        Ok(synced)
    };
    let stops = subjects.iter().filter(|subject| subject.must_stop());
    let stops = stops.map(|subject| running::stop(run.session, subject.object.clone(), run.deadline));
    // A stop that fails is met again below.
    let (above, _): (Result<bool>, _) = tokio::join!(above, each(stops.collect()));
    let own = async |subject: &mut Subject<'_>| app_answers(run, subject, above.clone()?).await;
    each(subjects.iter_mut().map(own).collect()).await
}

/// The request that came with the write. A sync from above may have wiped that, so with `afresh` it is made again.
async fn request(run: &Run<'_>, node: &Node, afresh: bool) -> Result<Asked> {
    let written = run.asked().get(node).cloned();
    match written {
        Some(asked) if !afresh => Ok(asked),
        _ => refresh::ask(&run.session.apps, run.session.apps.object(node.clone()).await?).await,
    }
}

/// Says whether the owner was syncing.
async fn owner_answers(run: &Run<'_>, owner: &Node, afresh: bool) -> Result<bool> {
    let asked = request(run, owner, afresh).await?;
    if owner.kind == NodeKind::ApplicationSet {
        return set_answers(run, owner, asked.object).await.map(|()| false);
    }
    let was_syncing = operation::is_busy(&asked.object);
    let object = compared(run, owner, asked).await?;
    let is_syncing = operation::is_busy(&object);
    running::drain(run.session, object, true, run.deadline).await.map(|_| was_syncing || is_syncing)
}

async fn set_answers(run: &Run<'_>, set: &Node, mut object: Value) -> Result<()> {
    let apps = &run.session.apps;
    let answered = async {
        // A failure from before the request is no answer to it. Without the old one, the controller states it anew.
        while set_has_failed(&object) {
            match apps.clear_conditions(set).await {
                Err(error) if error.kind == Kind::Forbidden => {
                    let why = format!(
                        "{set} fails to generate, and without patch on applicationsets/status it cannot be asked whether a slower attempt is under way"
                    );
                    run.warn(exposure(&why));
                    return Ok(object);
                }
                cleared => drop(cleared?),
            }
            object = request(run, set, true).await?.object;
        }
        apps.until(object, |set| !set_owes_answer(set)).await
    };
    let object = run.session.patiently(&format!("the answer of {set}"), run.deadline, answered).await?;
    apps.update_from(object, guard::tidy).await.map(drop)
}

/// The Application once no comparison from before the request can start a sync any more.
async fn compared(run: &Run<'_>, node: &Node, asked: Asked) -> Result<Value> {
    let (session, apps, app) = (run.session, &run.session.apps, App::read(&asked.object)?);
    let answered = async {
        let object = refresh::answered(apps, asked.object).await?;
        // With Git down for good, each comparison may take a minute to fail, and none starts a sync.
        if asked.shared && App::read(&object)?.comparison_error().is_none() {
            return refresh::answered(apps, refresh::ask(apps, object).await?.object).await;
        }
        Ok(object)
    };

    let what = format!("Argo CD's answer for {node}");
    tokio::select! {
        done = session.patiently(&what, run.deadline, answered) => done,
        true = is_locked_out(session, &app) => {
            run.waiting(format!("Argo CD has not answered for {node}, but the lock refuses any sync that it may start"));
            apps.object(node.clone()).await
        }
        Some(why) = refresh::cluster_skipped(session, &app) => {
            run.warn(exposure(&format!("{why}, so a sync that is asked for meanwhile runs when that is lifted")));
            apps.update(node.clone(), surely(operation::drop_parked)).await
        }
    }
}

/// Every write before skip-reconcile puts the Application in the controller's queue, the controller's own answer too, and
/// from there it runs a parked sync. So a request goes just ahead of skip-reconcile: its answer queues nothing more.
pub async fn out_of_the_queue(run: &Run<'_>, object: Value) -> Result<()> {
    let (session, app) = (run.session, App::read(&object)?);
    let what = format!("Argo CD to take {} out of its queue", app.name());
    let answered = session.apps.until(object, |object| object::annotation(object, object::REFRESH).is_none());

    let deadline = run.deadline.min(tokio::time::Instant::now() + QUEUE);
    let is_out = tokio::select! {
    answer = session.patiently(&what, deadline, answered) => answer.is_ok(),
    true = is_locked_out(session, &app) => true,
    Some(_) = refresh::cluster_skipped(session, &app) => true,
    };
    if !is_out {
        run.warn(exposure(&format!(
            "Argo CD is still busy with {}, and runs a sync that is asked for before it has done",
            app.name()
        )));
    }
    Ok(())
}

/// How long a timer may still run that makes the controller look at the Application, skip-reconcile or not.
pub fn self_heal_timer(run: &Run<'_>, hold: &Hold, object: &Value) -> Option<SignedDuration> {
    let left = App::read(object).ok()?.last_self_heal()?.back_off_ends()?.duration_since(run.session.now());
    (hold.mode == Mode::Reconcile && left.is_positive() && !object::skips_reconcile(object)).then_some(left)
}

async fn app_answers(run: &Run<'_>, subject: &mut Subject<'_>, mut afresh: bool) -> Result<()> {
    let (session, node) = (run.session, subject.app.node());
    while subject.waiting().is_some() {
        subject.object = compared(run, &node, request(run, &node, afresh).await?).await?;
        if !operation::is_busy(&subject.object) {
            let timer = self_heal_timer(run, subject.planned, &subject.object).filter(|left| *left <= SHORT_TIMER);
            let Some(left) = timer else { break };
            run.waiting(format!("waiting {} for the self-heal timer of {}", duration::brief(left), node.name));
            tokio::time::sleep(left.unsigned_abs()).await;
            afresh = true;
            continue;
        }
        let object = subject.object.clone();
        subject.object = if subject.must_stop() || object::skips_reconcile(&object) {
            running::stop(session, object, run.deadline).await?
        } else {
            let what = format!("the end of the sync of {}", node.name);
            let ended = session.apps.until(object, |object| !operation::is_busy(object));
            session.patiently(&what, run.deadline, ended).await?
        };
        // A sync's end queues a comparison, and skip-reconcile parks nothing behind work that is queued.
        if subject.planned.mode != Mode::Reconcile {
            break;
        }
        afresh = true;
    }
    Ok(())
}

/// It is asked only of a controller that is slow.
async fn is_locked_out(session: &Session, app: &App) -> bool {
    tokio::time::sleep(refresh::SLOW).await;
    probe::is_locked(session, app).await
}
