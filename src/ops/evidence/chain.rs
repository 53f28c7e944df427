//! Carrying a change of an Application's own spec up through its owners, to where Git or the cluster has it.

use serde_json::Value;

use super::base::Base;
use super::fleet_index;
use super::inspect::{self, At, Inspection};
use super::owners::Owners;
use super::{followers, trial};
use crate::base::{Error, Kind, Path, Result, Segment, json};
use crate::model::{
    App, Change, Class, Commit, Giver, HIDDEN, Handover, Node, NodeKind, Objects, OperationState, Origin, Proved,
    RESPECT_IGNORES, Source, app_diff, compare,
};
use crate::ops::session::Session;
use crate::source::capture;
use crate::source::generators;
use crate::source::others::Others;
use crate::source::proposal::{LeftOut, Proposal};
use crate::source::set;
use std::sync::Arc;

/// What has been worked out so far, from the bottom up.
pub struct Chain<'a> {
    session: &'a Session,
    others: Arc<Others>,
    /// The Applications that a sync is planned for. The first is the user's.
    synced: Vec<Base>,
    proved: Proved,
}

impl<'a> Chain<'a> {
    /// `file` is the user's choice of where to write.
    pub async fn prove(
        session: &'a Session,
        seen: &Inspection,
        base: &Base,
        others: Arc<Others>,
        mut proposal: Proposal,
        file: Option<String>,
    ) -> Result<Proved> {
        let needs_argos_proof = match (proposal.left_out, &session.argo) {
            (Some(_), Ok(Some(_))) => !proposal.files.is_empty() && proposal.sources.is_none(),
            (Some(LeftOut::Plugin), _) => {
                return Err(refused!(
                    "{} is rendered by a plugin, so only Argo CD can prove a commit",
                    seen.app.name()
                )
                .details(proposal.notes.first())
                .hint("run `argocd login`, and then this again"));
            }
            _ => false,
        };
        let proved = Proved { needs_argos_proof, prunes: proposal.prunes.clone(), ..Proved::default() };
        let mut chain = Self { session, others, synced: vec![Base::synced(seen)?], proved };
        let edits = chain.add(seen, base, &mut proposal, None).await?;
        if !edits.is_empty() {
            chain.climb(seen, edits, file).await?;
        }
        chain.ended().await
    }

    /// Takes in one Application's share, and gives the edits that its own spec needs.
    async fn add(
        &mut self,
        seen: &Inspection,
        base: &Base,
        proposal: &mut Proposal,
        child: Option<&Node>,
    ) -> Result<Vec<Change>> {
        trial::rehearse(self.session, seen, proposal).await?;
        let (children, bases) = followers::children(self.session, &self.others, proposal, child).await;
        proposal.others.extend(children);
        self.synced.extend(bases);
        self.take(base, proposal).await?;
        let manifest = |sources: &[Source]| base.app.manifest(sources);
        let mut edits = proposal
            .sources
            .as_ref()
            .map_or(Vec::new(), |new| compare::edits(&manifest(base.app.sources()), &manifest(new)));
        if seen.app.spec.source_hydrator.is_some() {
            let dry = ["spec", "sourceHydrator", "drySource"].map(|key| Segment::Key(key.into()));
            edits.iter_mut().for_each(|edit| edit.path = Path([&dry[..], &edit.path.0[2..]].concat()));
        }
        Ok(edits)
    }

    async fn take(&mut self, base: &Base, proposal: &mut Proposal) -> Result<()> {
        let (commit, proved) = (base.commit(self.session, proposal).await?, &mut self.proved);
        proposal.notes.drain(..).for_each(|note| crate::base::add_once(&mut proved.notes, note));
        proved.warnings.append(&mut proposal.warnings);
        proved.others.append(&mut proposal.others);
        let Some(commit) = commit else { return Ok(()) };
        let repo = |commit: &Commit| Source { repo_url: commit.repo.clone(), ..Source::default() };
        match proved
            .commits
            .iter_mut()
            .find(|other| other.branch == commit.branch && repo(other).same_repo(&repo(&commit)))
        {
            None => proved.commits.push(commit),
            Some(other)
                if other.parent == commit.parent
                    && !other.files.iter().any(|old| commit.files.iter().any(|new| new.path == old.path)) =>
            {
                other.files.extend(commit.files)
            }
            Some(_) => {
                return Err(refused!("the edits do not go into one commit")
                    .hint("capture them one after the other, with --only"));
            }
        }
        Ok(())
    }

    async fn climb(&mut self, seen: &Inspection, mut edits: Vec<Change>, file: Option<String>) -> Result<()> {
        let apps = &self.session.apps;
        let lineage = Owners::new(apps).lineage(&apps.object(&seen.app.id()).await?).await.map_err(|error| {
            if error.kind != Kind::Forbidden {
                return error;
            }
            refused!(
                "the value is in the spec of {} itself, which an owner gives it that you may not see",
                seen.app.name()
            )
            .details(edits.iter().map(Change::summary))
        })?;
        let (mut links, mut to) = (lineage.links.iter(), lineage.app.clone());
        while !edits.is_empty() {
            if let Some(edit) =
                edits.iter().find(|edit| edit.live.as_ref().is_some_and(|value| value.to_string().contains(HIDDEN)))
            {
                return Err(
                    refused!("cannot change {}", edit.summary()).details(["a secret is written in the same place"])
                );
            }
            let file = if self.proved.commits.is_empty() { file.clone() } else { None };
            let (by, above, owner) = match links.next() {
                Some((owner, _)) if owner.kind == NodeKind::ApplicationSet => {
                    let (by, above) = self.through_set(&lineage.objects[owner], &lineage.objects[&to], &edits).await?;
                    (by, above, owner.clone())
                }
                Some((owner, _)) => {
                    let (by, above) =
                        self.through_parent(App::read(&lineage.objects[owner])?, &to, &edits, file).await?;
                    (by, above, owner.clone())
                }
                None if lineage.links.iter().any(|(_, child)| *child == to) => {
                    return Err(refused!("the value goes round in a circle of owners at {to}"));
                }
                None => {
                    self.proved.warnings.push(format!("No Application deploys {to}, so it is patched in the cluster, and Git does not have that. Make the same change wherever it was applied from."));
                    (Giver::Patch, Vec::new(), to.clone())
                }
            };
            self.proved.handovers.insert(0, Handover { to, edits, by });
            (to, edits) = (owner, above);
        }
        Ok(())
    }

    async fn through_parent(
        &mut self,
        parent: App,
        child: &Node,
        edits: &[Change],
        file: Option<String>,
    ) -> Result<(Giver, Vec<Change>)> {
        let (session, name, key) = (self.session, parent.name(), child.key());
        let about = |error: Error| error.details([format!("{child} has that value from its parent {name}")]);
        if parent.metadata.skips_reconcile() {
            return Err(about(
                refused!("{name} has skip-reconcile set")
                    .hint(format!("end that pause first; `synchold status {name}` says how")),
            ));
        }
        let seen = inspect::inspect(session, &parent, At::Latest).await;
        seen.refuse_loss_of(seen.overwritten(std::slice::from_ref(&key)), "sync").map_err(about)?;
        seen.refuse_auto_sync_over(seen.diff.hand_edits()).map_err(about)?;
        // An earlier run may have pushed these very edits.
        let mut wanted = seen.live.objects.get(&key).map(|live| Value::clone(live)).unwrap_or_default();
        edits.iter().for_each(|edit| edit.apply_to(&mut wanted));
        let is_another = |change: &&Change| {
            change.resource == key
                && change.class == Class::GitAhead
                && !compare::matches(change.git.as_ref(), change.path.read(&wanted).as_ref(), false)
        };
        if let Some(other) = seen.diff.changes.iter().find(is_another) {
            let hint = format!("deploy that first with `synchold sync {name} --resource {key}`, then run this again");
            return Err(refused!("{name} has a change of {child} in Git that it has not deployed")
                .details([other.summary()])
                .hint(hint));
        }
        let edits = edits.iter().map(|edit| Change { resource: key.clone(), ..edit.clone() }).collect();
        let (base, asked) = (
            Base::written(session, &seen).await?,
            capture::Request { edits, file, first: None, argos: argos_rendering(&seen) },
        );
        let mut proposal = base
            .with_files(session, &self.others, move |checkout, others| capture::propose(checkout, &asked, others))
            .await
            .map_err(about)?;
        if proposal.left_out == Some(LeftOut::Plugin) || parent.spec.source_hydrator.is_some() {
            return Err(about(refused!("only Argo CD can render {name}").details(proposal.notes.first())));
        }
        self.synced.push(Base::synced(&seen)?);
        let also = proposal.rendered.iter().map(|one| one.key.clone()).filter(|other| *other != key).collect();
        let above = self.add(&seen, &base, &mut proposal, Some(child)).await?;
        Ok((Giver::Parent { app: parent.id(), revisions: seen.diff.revisions, also }, above))
    }

    async fn through_set(&mut self, object: &Value, child: &Value, edits: &[Change]) -> Result<(Giver, Vec<Change>)> {
        let (child, mut reader) = (App::read(child)?, App::default());
        let mut wanted = child.manifest(child.sources());
        edits.iter().for_each(|edit| edit.apply_to(&mut wanted));
        (reader.metadata.name, reader.spec.sources) = (Node::of(object).to_string(), generators::file_sources(object));
        let (base, asked) = (Base::latest(self.session, reader).await?, object.clone());
        let siblings = generators::children(object, &self.others).map(App::id).filter(|id| *id != child.id()).collect();
        let siblings: Vec<App> = fleet_index::read(self.session, siblings).await?.into_iter().map(App::dry).collect();
        let work =
            move |checkout: &_, others: &Others| set::propose(checkout, &asked, &child, &wanted, &siblings, others);
        let (edited, mut proposal) = base.with_files(self.session, &self.others, work).await?;
        let reads_git = !proposal.files.is_empty() || edited == *object;
        self.take(&base, &mut proposal).await?;
        if proposal.sources.is_some() {
            return Err(
                refused!("{} reads its files at a pinned revision", Node::of(object)).details(self.proved.notes.last())
            );
        }
        let updates =
            !matches!(json::text(object, "/spec/syncPolicy/applicationsSync"), "create-only" | "create-delete");
        Ok((
            if updates { Giver::Set { set: Node::of(object), reads_git } } else { Giver::Patch },
            compare::edits(object, &edited),
        ))
    }

    async fn ended(self) -> Result<Proved> {
        let Self { session, others, mut synced, mut proved } = self;
        let own = synced[0].app.id();
        let is_traced = |set: &&Value| {
            proved.handovers.iter().any(|one| one.by == Giver::Set { set: Node::of(set), reads_git: true })
        };
        let sets = if others.iter().any(|app| app.metadata.set().is_some()) {
            session.apps.sets(synced[0].app.home()).await
        } else {
            Ok(Vec::new())
        };
        proved.warnings.extend(
            sets.as_ref()
                .err()
                .map(|error| format!("Whether an ApplicationSet reads these files is unknown: {}", error.cause)),
        );
        let is_listed = |name: &str| sets.iter().flatten().any(|set| set["metadata"]["name"] == name);
        if sets.is_ok() && !others.iter().filter_map(|app| app.metadata.set()).all(is_listed) {
            proved
                .warnings
                .push("Whether an ApplicationSet reads these files is unknown: you may not see them all.".into());
        }
        let mut unasked = Vec::new();
        for set in sets.iter().flatten().filter(|set| !is_traced(set)) {
            let mut made: Vec<_> =
                proved.commits.iter().flat_map(|commit| generators::affected(set, commit, &others)).collect();
            made.retain(|other| other.app != synced[0].app.name());
            unasked.extend((!made.is_empty()).then(|| Node::of(set)));
            proved.others.extend(made);
        }
        followers::add(session, &others, &mut synced, &mut proved, &unasked).await;
        for commit in &mut proved.commits {
            for base in &synced {
                commit.moves.extend(base.moved_by(commit).into_iter().map(|n| (base.app.id(), n)));
            }
            commit.source = commit.moves.iter().find(|(app, _)| *app == own).map(|(_, n)| *n);
        }
        let (unreadable, listed): (Vec<_>, Vec<_>) =
            others.iter().filter(|app| app.id() != own).partition(|app| app.unreadable.is_some());
        let unknown =
            |app: &&App| format!("Whether this changes {} is unknown: that Application cannot be read.", app.name());
        proved.warnings.extend(unreadable.iter().map(unknown));
        if proved.others.is_empty() {
            proved.notes.push(format!("Other Applications changed: none, of the {} that you can list.", listed.len()));
        }
        Ok(proved)
    }
}

/// What Argo CD is known to make of these revisions.
pub fn argos_rendering(seen: &Inspection) -> Objects {
    let app = &seen.app;
    if seen.manifests.origin == Origin::Api {
        return (*seen.manifests.target).clone();
    }
    // Under RespectIgnoreDifferences, last-applied has live values too.
    let is_current = seen.diff.revisions == app.synced_revisions()
        && app.earlier_sources().is_none()
        && !app.has_sync_option(RESPECT_IGNORES);
    let is_applied = |last: &OperationState| last.succeeded() && last.sync_result.revisions() == seen.diff.revisions;
    let applied =
        seen.live.objects.iter().filter_map(|(key, live)| Some((key.clone(), app_diff::applied_by_argo(live)?)));
    if is_current && app.status.operation_state.as_ref().is_some_and(is_applied) {
        applied.collect()
    } else {
        Objects::new()
    }
}
