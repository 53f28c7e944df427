//! Doing what an admitted caller asks, with the same Plans and the same executor as the command line.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::caller::Caller;
use super::veil::Veil;
use crate::base::{Progress, Result, each, unique, whole_second};
use crate::model::status::journal::Entry;
use crate::model::{Ancestry, AppId, Errand, Event, Intent, NodeKind, Offer, Stored};
use crate::ops::apply::{ExtendStep, executor};
use crate::ops::evidence::owners::Owners;
use crate::ops::evidence::{ground, locate, orphans, probe, refresh};
use crate::ops::plan::{hold, release};
use crate::ops::state::journal_store;
use crate::ops::{Plan, Session, Step};

const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(15);
/// How long a plan may be read before it is confirmed, and how old an entry for the journal may be.
const OLDEST: SignedDuration = SignedDuration::from_hours(2);
/// The replicas' clocks are each the API server's, to a second.
const SKEW: SignedDuration = SignedDuration::from_secs(5);
/// From this many Applications, one list is quicker than a request for each.
const LIST_FROM: usize = 16;

pub async fn run(caller: &Caller, errand: Errand, veil: &Veil) -> Result<Value> {
    let Caller { session, apps, user } = caller;
    Ok(match errand {
        Errand::Hello(_) => json!(probe::is_locked(session, &apps[0]).await),
        Errand::Ancestry(_) => {
            json!(Ancestry {
                hold: apps[0].metadata.held(),
                ..Owners::new(&session.apps).ancestry(&apps[0].object).await?
            })
        }
        Errand::Orphans => guards_left(session).await?,
        Errand::Journal(word) => journal(session, &word).await?,
        Errand::Plan { intent, .. } => {
            let planned_at = session.now();
            let plan = plan(&as_of(session, planned_at), apps, &intent).await?;
            json!(Offer { planned_at, steps: steps(&plan, veil), notes: plan.notes, warnings: plan.warnings })
        }
        Errand::Apply { intent, planned_at, steps, wait, .. } => {
            let mut session = as_of(session, planned_at);
            Arc::make_mut(&mut session.config).wait = wait.clamp(SignedDuration::ZERO, LONGEST_WAIT);
            json!(apply(&session, apps, &intent, &steps, veil).await?)
        }
        Errand::Amend { app, hold, amendment } => json!(session.apps.amend(&app, &hold, amendment).await?),
        Errand::Regenerate { app, set } => {
            let mut above = Owners::new(&session.apps).lineage(&apps[0].object).await?.owners().into_iter().rev();
            let set = above.find(|owner| owner.kind == NodeKind::ApplicationSet && owner.name == set);
            let set = set.ok_or_else(|| refused!("that ApplicationSet does not make {}", app.name))?;
            let answered = refresh::regenerate(&session.apps, &set, &app);
            json!(session.patiently(&format!("the answer of {set}"), session.deadline(), answered).await?)
        }
        Errand::Note(entries) => json!(note(session, apps, user, entries).await?),
    })
}

fn as_of(session: &Session, at: Timestamp) -> Session {
    let mut session = session.clone();
    session.options.planned_at = Some(at);
    session
}

fn is_recent(session: &Session, at: Timestamp) -> bool {
    (-SKEW..OLDEST).contains(&session.now().duration_since(at))
}

async fn plan(session: &Session, apps: &[Stored], intent: &Intent) -> Result<Plan> {
    if apps.is_empty() || unique(apps.iter().map(|app| &app.metadata.uid)).len() < apps.len() {
        return Err(failed!("the request must name each of its Applications once"));
    }
    let plan = match intent {
        Intent::Hold(terms) => hold::plan(session, apps, terms).await?,
        Intent::Extend { length, reason } => hold::plan_extension(session, apps, *length, reason).await?,
        Intent::Release(holds) => release::plan_vouched(session, apps, holds).await?,
    };
    Ok(plan)
}

fn steps(plan: &Plan, veil: &Veil) -> Vec<String> {
    let lines = |step: &Step| {
        [step.describe()].into_iter().chain(step.details().into_iter().map(|(_, line)| format!("  {line}")))
    };
    plan.steps.iter().flat_map(lines).map(|line| veil.text(&line)).collect()
}

async fn apply(
    session: &Session,
    apps: &[Stored],
    intent: &Intent,
    confirmed: &[String],
    veil: &Veil,
) -> Result<Vec<String>> {
    let again = "nothing was changed; run the command again to see the new plan";
    let at = session.options.planned_at.unwrap_or_default();
    if !matches!(intent, Intent::Release(_)) && !is_recent(session, at) {
        return Err(refused!("that plan is too old").hint(again));
    }
    let has_it = |app: &Stored| {
        let Some(hold) = app.metadata.held() else { return false };
        match intent {
            Intent::Hold(_) => hold.id == ground::hold_id(&ground::seed(session), app),
            Intent::Extend { .. } => hold.extensions.iter().filter(|one| one.at == whole_second(at)).any(|extension| {
                let step = ExtendStep { app: app.id(), id: hold.id.clone(), extension: extension.clone() };
                confirmed.contains(&Step::from(step).describe())
            }),
            Intent::Release(_) => false,
        }
    };
    // The same request again only sees to it that the first has taken hold.
    if !apps.is_empty() && apps.iter().all(has_it) {
        return Ok(executor::apply(session, &hold::plan_settling(session, apps).await?).await?.results);
    }
    let plan = plan(session, apps, intent).await?;
    let unseen: Vec<String> = steps(&plan, veil).into_iter().filter(|line| !confirmed.contains(line)).collect();
    if !unseen.is_empty() {
        return Err(refused!("the plan has changed since you saw it").details(unseen).hint(again));
    }
    plan.warnings.iter().for_each(|warning| session.tell(Progress::Warning(warning.clone())));
    Ok(executor::apply(session, &plan).await?.results)
}

/// Those of `ids` that Argo CD lets the user see.
async fn seen(session: &Session, ids: Vec<AppId>) -> Result<Vec<AppId>> {
    if let (Ok(Some(login)), true) = (&session.argo, ids.len() >= LIST_FROM) {
        let all: std::collections::HashSet<AppId> = login.names().await?.into_iter().collect();
        return Ok(ids.into_iter().filter(|id| all.contains(id)).collect());
    }
    let one = async |id: AppId| session.may_see(&id.node()).await.then_some(id);
    Ok(each(ids.into_iter().map(one).collect()).await.into_iter().flatten().collect())
}

async fn guards_left(session: &Session) -> Result<Value> {
    let mut left = orphans::find(session).await?.orphans;
    let shown = seen(session, unique(left.iter().map(|orphan| orphan.entry.app.clone()))).await?;
    left.retain(|orphan| shown.contains(&orphan.entry.app));
    left.iter_mut().for_each(|orphan| orphan.entry.needs.clear());
    let veil = Veil::over(session, &[], left.iter().map(|orphan| orphan.owner.clone()).collect()).await;
    let mut found = json!(orphans::Found { orphans: left, ..orphans::Found::default() });
    veil.cover(&mut found);
    Ok(found)
}

async fn journal(session: &Session, word: &str) -> Result<Value> {
    let lines = journal_store::shared_lines(session, &locate::argo_namespace(session, None).await?.0, word).await?;
    let mut entries: Vec<Entry> =
        lines.iter().filter(|line| line.contains(word)).filter_map(|line| Entry::read(line)).collect();
    let shown = seen(session, unique(entries.iter().map(|entry| entry.app.clone()))).await?;
    entries.retain(|entry| shown.contains(&entry.app));
    let names_one =
        |entry: &&Entry| entry.lines().iter().any(|line| line.contains("Application") || line.contains("argoproj.io"));
    let below = unique(entries.iter().filter(names_one).map(|entry| &entry.app));
    let below: Vec<Stored> =
        each(below.into_iter().map(|id| session.apps.get(id)).collect()).await.into_iter().collect::<Result<_>>()?;
    let veil = Veil::over(session, &below, Vec::new()).await;
    let line = |entry: &Entry| {
        let mut value = json!(entry);
        veil.cover(&mut value);
        value.to_string()
    };
    Ok(entries.iter().map(line).collect())
}

/// A user tells of their own steps. What became of a hold, and every alert, is the warden's word.
async fn note(session: &Session, apps: &[Stored], user: &str, entries: Vec<Entry>) -> Result<()> {
    let is_theirs = |entry: &Entry| {
        let is_the_wardens = matches!(entry.event, Event::Held | Event::Extended | Event::Released | Event::Swept)
            || entry.event > Event::Failed && entry.event != Event::Uncertain;
        let has_plain_id = entry.id.len() == 12 && entry.id.chars().all(|c| c.is_ascii_hexdigit());
        !is_the_wardens && has_plain_id && is_recent(session, entry.at)
    };
    if entries.len() > journal_store::MOST_NOTED || !entries.iter().all(is_theirs) {
        return Err(refused!("the warden does not take such an entry for the journal"));
    }
    let sign = |entry: Entry| {
        let uid = apps.iter().find(|app| app.id() == entry.app).map(|app| app.metadata.uid.clone());
        (Entry { by: user.into(), command: None, ..entry }.bounded(), uid.unwrap_or_default())
    };
    let noted: Vec<_> = entries.into_iter().map(sign).collect();
    journal_store::publish(session, apps.first().map_or("", |app| app.home()), &noted).await
}
