//! Earning the word "held": waiting for all that Argo CD began before the pause, and then reading everything back.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::apply::{Run, Step, running};
use super::evidence::owners::Owners;
use super::evidence::refresh::{self, Asked};
use super::evidence::{lock, twins};
use super::plan::hold::not_held;
use super::restore;
use crate::base::{Error, Kind, Result, duration, each};
use crate::cluster::Target;
use crate::model::argo::{App, operation, request_of_set, set_has_failed, set_owes_answer};
use crate::model::hold::{Hold, Mode, Waiting, guard, pause};
use crate::model::k8s::{AppId, Node, NodeKind};
use crate::model::status::Event;

const SHORT_TIMER: SignedDuration = SignedDuration::from_secs(8);

/// One Application that the Plan pauses.
struct Subject<'a> {
    app: &'a AppId,
    planned: &'a Hold,
    renew: bool,
    object: Value,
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

/// What is not as the Plan's pauses and guards left it. With nothing, every hold is certain and says so in its record.
pub async fn confirm(run: &Run<'_>, alone: bool) -> Result<Vec<String>> {
    let read = async |(app, planned, renew): (_, _, _)| {
        let written = run.asked().get(&AppId::node(app)).map(|asked| asked.object.clone());
        let object = if let Some(object) = written { object } else { run.session.cluster.get(&app.into()).await? };
        Ok(Subject { app, planned, renew, object })
    };
    let pauses = run.plan.steps.iter().filter_map(|step| match step {
        Step::Pause { app, hold, renew, .. } => Some(read((app, &**hold, *renew))),
        _ => None,
    });
    let mut subjects = each(pauses.collect()).await.into_iter().collect::<Result<Vec<Subject>>>()?;
    let new = |subjects: &[Subject]| -> Result<Vec<App>> {
        subjects.iter().filter(|subject| !subject.renew).map(|subject| App::read(&subject.object)).collect()
    };
    let before = new(&subjects)?;
    let shared =
        async { if before.is_empty() { Ok(Vec::new()) } else { twins::check(run.session, &before, alone).await } };
    let (answers, mut exposed) = tokio::try_join!(async { Ok(answers(run, &mut subjects).await) }, shared)?;
    // Only the comparison that has just been made may know of a twin that applied last.
    let after = new(&subjects)?;
    if !after.iter().flat_map(twins::named_by).eq(before.iter().flat_map(twins::named_by)) {
        exposed.extend(twins::check(run.session, &after, alone).await?);
    }
    let unsaid = exposed.iter().map(|(_, why)| exposure(why)).filter(|warning| !run.plan.warnings.contains(warning));
    unsaid.for_each(|warning| run.warn(warning));
    let owners = Owners::new(&run.session.cluster);
    let sealed = subjects.into_iter().zip(answers).map(async |(subject, answer)| {
        answer?;
        let exposed = exposed.iter().filter(|(app, _)| app == subject.app).map(|(_, why)| why.clone()).collect();
        seal(run, &owners, subject, exposed).await
    });
    let sealed = each(sealed.collect()).await;
    // A failure of another kind takes the whole hold back, so it comes first.
    let errors = sealed.iter().filter_map(|one| one.as_ref().err());
    match errors.min_by_key(|error| error.kind == Kind::Unanswered) {
        Some(error) => Err(error.clone()),
        None => Ok(sealed.into_iter().flatten().flatten().collect()),
    }
}

pub fn exposure(why: &str) -> String {
    format!("The hold does not cover this: {why}.")
}

/// From the top down, since an owner's stale work can undo what is below it. The subjects' own syncs stop meanwhile.
async fn answers(run: &Run<'_>, subjects: &mut [Subject<'_>]) -> Vec<Result<()>> {
    let waiting = subjects.iter().filter(|subject| subject.waiting().is_some() || !subject.renew);
    let awaited: Vec<Node> = waiting.flat_map(|subject| subject.planned.owners.clone()).collect();
    let above = async {
        let mut synced = false;
        for step in &run.plan.steps {
            if let Step::Guard { owner, .. } = step
                && awaited.contains(owner)
            {
                synced |= owner_answers(run, owner, synced).await?;
            }
        }
        Ok(synced)
    };
    let stops = subjects.iter().filter(|subject| subject.must_stop());
    let stops = stops.map(|subject| running::stop(run.session, subject.app, subject.object.clone(), run.deadline));
    // A stop that fails is met again below.
    let (above, _): (Result<bool>, _) = tokio::join!(above, each(stops.collect()));
    let own = async |subject: &mut Subject<'_>| app_answers(run, subject, above.clone()?).await;
    each(subjects.iter_mut().map(own).collect()).await
}

/// The request that came with the write. A sync from above may have wiped that, so with `afresh` it is made again.
async fn request(run: &Run<'_>, node: &Node, afresh: bool) -> Result<Asked> {
    let (cluster, target) = (&run.session.cluster, &Target::from(node));
    let written = run.asked().get(node).cloned();
    match (written, node.kind) {
        (Some(asked), _) if !afresh => Ok(asked),
        (_, NodeKind::Application) => refresh::ask(cluster, target, cluster.get(target).await?, false).await,
        (_, NodeKind::ApplicationSet) => Ok(Asked { object: ask_set(run, target).await?, shared: false }),
    }
}

async fn ask_set(run: &Run<'_>, target: &Target) -> Result<Value> {
    let ask = |set: &mut Value| {
        request_of_set(set);
        Ok(())
    };
    run.session.cluster.update(target, ask).await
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
    running::drain(run.session, owner, object, true, run.deadline).await.map(|_| was_syncing || is_syncing)
}

async fn set_answers(run: &Run<'_>, set: &Node, mut object: Value) -> Result<()> {
    let (cluster, target) = (&run.session.cluster, &Target::from(set));
    let answered = async {
        // A failure from before the request is no answer to it. Without the old one, the controller states it anew.
        while set_has_failed(&object) {
            match cluster.patch_status(target, json!({"conditions": null})).await {
                Err(error) if error.kind == Kind::Forbidden => {
                    let why = format!(
                        "{set} fails to generate, and without patch on applicationsets/status it cannot be asked whether a slower attempt is under way"
                    );
                    run.warn(exposure(&why));
                    return Ok(object);
                }
                cleared => drop(cleared?),
            }
            object = ask_set(run, target).await?;
        }
        cluster.until(target, object, |set| !set_owes_answer(set)).await
    };
    let object = run.session.patiently(&format!("the answer of {set}"), run.deadline, answered).await?;
    cluster.update_from(target, object, guard::tidy).await.map(drop)
}

/// The Application once no comparison from before the request can start a sync any more.
async fn compared(run: &Run<'_>, node: &Node, asked: Asked) -> Result<Value> {
    let (session, target, before) = (run.session, &Target::from(node), asked.object.clone());
    let cluster = &session.cluster;
    let answered = async {
        let object = refresh::answered(cluster, target, asked.object).await?;
        // With Git down for good, each comparison may take a minute to fail, and none starts a sync.
        if asked.shared && App::read(&object)?.comparison_error().is_none() {
            return refresh::answered(cluster, target, refresh::ask(cluster, target, object, false).await?.object)
                .await;
        }
        Ok(object)
    };
    let locked = async {
        tokio::time::sleep(refresh::SLOW).await;
        lock::covers(session, &before).await
    };
    let (what, app) = (format!("Argo CD's answer for {node}"), App::read(&before)?);
    tokio::select! {
        done = session.patiently(&what, run.deadline, answered) => done,
        true = locked => {
            run.waiting(format!("Argo CD has not answered for {node}, but the lock refuses any sync that it may start"));
            cluster.get(target).await
        }
        Some(why) = refresh::cluster_skipped(session, &app) => {
            run.warn(exposure(&format!("{why}, so a sync that is asked for meanwhile runs when that is lifted")));
            let drop_parked = |object: &mut Value| {
                operation::drop_parked(object);
                Ok(())
            };
            cluster.update(target, drop_parked).await
        }
    }
}

/// How long a timer may still run that makes the controller look at the Application, skip-reconcile or not.
fn self_heal_timer(run: &Run<'_>, hold: &Hold, object: &Value) -> Option<SignedDuration> {
    let left = App::read(object).ok()?.last_self_heal()?.back_off_ends()?.duration_since(run.session.now());
    (hold.mode == Mode::Reconcile && left.is_positive() && !pause::skips_reconcile(object)).then_some(left)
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
        subject.object = if subject.must_stop() || pause::skips_reconcile(&object) {
            running::stop(session, subject.app, object, run.deadline).await?
        } else {
            let (target, what) = (Target::from(&node), format!("the end of the sync of {}", node.name));
            let ended = session.cluster.until(&target, object, |object| !operation::is_busy(object));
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

async fn seal(run: &Run<'_>, owners: &Owners<'_>, subject: Subject<'_>, exposed: Vec<String>) -> Result<Vec<String>> {
    let Subject { app, planned, renew, object } = subject;
    if let Some(left) = self_heal_timer(run, planned, &object) {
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
        faults = lineage.breaches(&hold);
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
    let target = Target::from(app);
    let object = if planned.owners.is_empty() { object } else { run.session.cluster.get(&target).await? };
    run.write(&target, object, check).await?;
    match sealed {
        // The warden looks into whether it was released or wiped.
        None if renew && run.session.options.is_warden => return Err(not_held(&app.name)),
        None if renew => {
            for owner in planned.owners.iter().rev() {
                restore::unguard(run, owner, std::slice::from_ref(&planned.id), run.deadline).await?;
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

/// What the user is told when the time to wait is over.
pub fn not_certain(run: &Run<'_>, error: Error) -> Error {
    let names = run.plan.apps.join(" ");
    Error::new(Kind::Unanswered, format!("{} is paused, but a fix is NOT SAFE yet", run.plan.subject()))
        .details([error.cause, "the pause stays on, and has an expiry".into()])
        .hint(format!(
            "wait until `synchold list --held` no longer says UNCERTAIN, run the same command to go on waiting, or give up with `synchold release {names}`"
        ))
}
