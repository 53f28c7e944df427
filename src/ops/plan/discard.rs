//! Giving up hand edits: they are saved as patches first, then undone.

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::reapply;
use crate::base::{Context, Result, text};
use crate::model::diff::{Change, HIDDEN};
use crate::model::hold::Mark;
use crate::model::k8s::{AppId, Key};
use crate::model::status::Event;
use crate::ops::apply::{Plan, Run, Step, Sync};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::session::Session;
use crate::ops::state::store;
use crate::ops::{pause, tidy};
use crate::source::yaml;

/// Only Argo CD can bring back a deleted resource, or a value that is hidden from us.
fn needs_sync(edit: &Change) -> bool {
    edit.path.is_whole() || edit.git.as_ref().is_some_and(|git| git.to_string().contains(HIDDEN))
}

/// Of `all` the hand edits, or of those that are marked to be dropped. `then_sync` is for Plans with no sync of their own.
pub fn add_steps(plan: &mut Plan, seen: &Inspection, all: bool, then_sync: bool) {
    let given_up = seen.diff.hand_edits().filter(|edit| all || edit.mark == Some(Mark::Drop)).cloned();
    let (edits, left): (Vec<Change>, Vec<Change>) =
        given_up.partition(|edit| edit.is_hand_edit() && edit.can_be_undone());
    if !all && edits.is_empty() {
        return;
    }
    for change in left.iter().chain(seen.diff.unsure().filter(|_| all)) {
        let fate =
            if change.lost_on_sync() { "This is not undone, but the next sync overwrites it" } else { "This stays" };
        plan.warn(format!("{fate}: {}", change.summary()));
    }
    let mut resources: Vec<Key> =
        edits.iter().filter(|edit| needs_sync(edit)).map(|edit| edit.resource.clone()).collect();
    resources.dedup();
    for risk in seen.diff.risks().filter(|_| all) {
        plan.warn(format!("There may be hand edits that cannot be seen or saved: {risk}"));
    }
    let app = seen.app.id();
    // With no edits too: the step refuses one that is made while the Plan is being read.
    plan.steps.push(Step::Discard { app: app.clone(), edits, all });
    tidy::add_step(plan, seen);
    if then_sync && !resources.is_empty() {
        let revisions = seen.diff.revisions.clone();
        plan.steps.push(Step::Sync(Sync { app, revisions, after_push: false, prune: false, resources, discard: true }));
    }
}

pub async fn discard(run: &Run<'_>, app: &AppId, edits: &[Change], all: bool) -> Result<()> {
    let session = run.session;
    let seen = inspect::inspect(session, &session.cluster.get(&app.into()).await?, At::Latest).await?;
    // An edit made since the Plan was shown has not been given up.
    let is_new = |edit: &&Change| {
        edit.is_hand_edit() && edit.can_be_undone() && !edits.iter().any(|shown| shown.same_edit(edit))
    };
    seen.refuse_loss_of(session, seen.diff.hand_edits().filter(is_new).filter(|_| all).collect(), "release")?;
    let unsure = seen.diff.hand_edits().filter(|edit| all && !edit.is_hand_edit());
    let saved: Vec<Change> = edits.iter().chain(unsure).cloned().collect();
    if saved.is_empty() {
        return Ok(());
    }
    let folder = save(session, "discarded", app, &saved)?;
    let _shield = run.shield().await;
    if let Ok(Some(hold)) = seen.app.metadata.hold() {
        pause::edit_record(run, app, &hold.id, |_, hold| hold.discarded = Some(session.now())).await?;
    }
    reapply::write(
        session,
        &seen,
        &edits.iter().filter(|edit| !needs_sync(edit)).map(Change::reversed).collect::<Vec<_>>(),
    )
    .await?;
    let sentence = format!("{} undone, and saved in {}", text::count(edits.len(), "hand edit"), folder.display());
    run.note(Event::Discarded, app, sentence, edits.iter().map(Change::summary));
    Ok(())
}

pub async fn give_up(run: &Run<'_>, app: &AppId, edits: &[Change]) -> Result<()> {
    let sentence = format!("{} of {} given up", text::count(edits.len(), "lost hand edit"), app.name);
    run.note(Event::Discarded, app, sentence, edits.iter().map(Change::summary));
    Ok(())
}

/// One patch file for each resource, for `kubectl patch --patch-file`. Confidential edits are only named.
pub fn save(session: &Session, under: &str, app: &AppId, edits: &[Change]) -> Result<PathBuf> {
    let name = format!("{}_{}_{}", app.namespace, app.name, store::file_stamp(session));
    let folder = session.folders.state.join(under).join(name);
    let doing = format!("cannot save the edits in {}", folder.display());
    std::fs::create_dir_all(&folder).context(&doing)?;
    for edits in edits.chunk_by(|a, b| a.resource == b.resource) {
        let key = &edits[0].resource;
        let mut patch = json!({});
        edits.iter().filter(|edit| !edit.is_confidential()).for_each(|edit| edit.add_to_patch(&mut patch));
        text::clean_json(&mut patch);
        let comments: String = edits.iter().map(|edit| format!("# {}\n", text::clean(&edit.summary()))).collect();
        let file = folder.join(format!("{}_{}_{}.yaml", key.kind, key.namespace, key.name).replace('/', "-"));
        let mut options = std::fs::File::options();
        let mut file = std::os::unix::fs::OpenOptionsExt::mode(options.create(true).append(true), 0o600)
            .open(file)
            .context(&doing)?;
        file.write_all((comments + &yaml::to_text(&patch)).as_bytes()).context(&doing)?;
    }
    Ok(folder)
}
