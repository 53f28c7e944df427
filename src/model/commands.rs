//! A Plan as kubectl and git commands that can be pasted into a POSIX shell.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::argo::{App, operation};
use super::diff::Change;
use super::hold::{Guards, Hold, decision, guard, pause};
use super::k8s::{AppId, Key, NodeKind, Objects, REFRESH, SET_REFRESH, object};
use crate::base::{Context, Error, Result, json, json_patch, text};
use crate::ops::apply::{Commit, Plan, Step, Sync};

/// Stands in a patch for the commit that an earlier command makes.
const PUSHED: &str = "SYNCHOLD_PUSHED_COMMIT";

/// In seconds. Past it, the commands stop.
const PATIENCE: u32 = 120;

/// What the patches are worked out from. It has no Secrets.
#[derive(Clone, Default)]
pub struct Ground {
    pub objects: Objects,
    pub user: String,
    pub kubeconfig: Option<String>,
    /// The kube context that each Application deploys to, where there is one.
    pub destinations: BTreeMap<AppId, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub lines: Vec<String>,
    /// What the commands do not do. These are not for the shell.
    pub caveats: Vec<String>,
}

impl Commands {
    /// For the clipboard. It stops at the first command that fails.
    pub fn script(&self) -> String {
        self.lines.join(" &&\n")
    }
}

struct Writer<'a> {
    plan: &'a Plan,
    /// As the commands so far leave it.
    ground: Ground,
    lines: Vec<String>,
}

impl Plan {
    /// They end before the first step that has no command, since the later ones may depend on it.
    pub fn commands(&self, ground: Ground) -> Commands {
        let mut writer = Writer { plan: self, ground, lines: Vec::new() };
        let mut caveats = vec![
            "Run these soon: they are worked out from the objects as they are now. They skip synchold's checks for \
             new hand edits, its journal and its local warden."
                .to_owned(),
        ];
        for (n, step) in self.steps.iter().enumerate() {
            let before = writer.lines.len();
            if let Err(error) = writer.step(step) {
                writer.lines.truncate(before);
                caveats.push(format!("They stop before step {}: {}.", n + 1, error.cause));
                break;
            }
        }
        Commands { lines: writer.lines, caveats }
    }
}

fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let line = shlex::try_join(words).context("it cannot be quoted")?;
    match text::has_password(&line) || line.chars().any(|c| text::printable(c) != c && !matches!(c, '\n' | '\t')) {
        true => Err(Error::failed("it would show a password or a control character")),
        false => Ok(line),
    }
}

impl Writer<'_> {
    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Guard { owner, entries } => {
                let key = owner.key();
                self.await_refresh(&key)?;
                let guarded = self.change(&key, |object| guard::add(object, entries))?;
                if owner.kind == NodeKind::Application {
                    self.refresh(&key, REFRESH, "normal")?;
                    // A sync that began without the guard would undo the pause.
                    return self.until_gone(&key, ".operation", PATIENCE);
                }
                self.refresh(&key, SET_REFRESH, "true")?;
                // In answering, the controller adds a blank template to each generator.
                match Guards::of(&guarded)?.is_some_and(|guards| guards.bare_generators) {
                    true => self.patch(&key, &json!({"spec": {"generators": guarded["spec"]["generators"]}})),
                    false => Ok(()),
                }
            }
            Step::Pause { app, hold, switch, renew, adoption } => {
                let (key, now) = (app.node().key(), hold.since);
                self.await_refresh(&key)?;
                self.change(&key, |object| {
                    let hold = Hold::of(object)?.unwrap_or_else(|| (**hold).clone());
                    pause::put_on(object, hold, *switch, adoption.as_ref(), now);
                    Ok(())
                })?;
                self.refresh(&key, REFRESH, "normal")?;
                if !renew || operation::is_automated(&self.object(&key)?) {
                    self.terminate(&key)?;
                }
                self.record(app, |object, hold| pause::seal(object, hold, now))
            }
            Step::Extend { app, extension, .. } => self.record(app, |_, hold| hold.extend(extension)),
            Step::LeaveSkip { app } => self.record(app, pause::unskip),
            Step::Terminate { app } | Step::TurnAway { app } => self.terminate(&app.node().key()),
            Step::Edit { app, edits } => self.edit(app, edits),
            Step::Mark { app, edits } => self
                .record(app, |_, hold| decision::record(&mut hold.decided, edits.iter().filter_map(Change::decision))),
            Step::Discard { app, edits, .. } => self.edit(app, &edits.iter().map(Change::reversed).collect::<Vec<_>>()),
            Step::Push { commit, .. } => self.push(commit),
            Step::AwaitMerge { .. } => Err(Error::failed("the pull request has to be opened and merged first")),
            Step::Refresh { app, hard } => {
                self.refresh(&app.node().key(), REFRESH, if *hard { "hard" } else { "normal" })
            }
            Step::Sync(sync) => self.sync(sync),
            Step::Restore { app, .. } => {
                let key = app.node().key();
                self.refresh(&key, REFRESH, "normal")?;
                // A parent that read the pause before it was lifted would write it back.
                let owners = Hold::of(&self.object(&key)?)?.into_iter().flat_map(|hold| hold.owners);
                for parent in owners.filter(|owner| owner.kind == NodeKind::Application) {
                    self.until_gone(&parent.key(), ".operation", PATIENCE)?;
                }
                let restore = |object: &mut Value| {
                    Hold::of(object)?.iter().for_each(|hold| pause::restore(object, hold));
                    if pause::policy(object).auto_sync {
                        operation::wake(object);
                    }
                    Ok(())
                };
                self.change(&key, restore).map(drop)
            }
            Step::Unguard { owner, ids } => {
                let remove = |object: &mut Value| guard::remove(object, |entry| ids.contains(&entry.id));
                let before = self.object(&owner.key())?;
                let mut after = before.clone();
                remove(&mut after)?;
                for child in guard::children_with_copied_status(&before, &after) {
                    if self.ground.objects.contains_key(&child.key()) {
                        self.change(&child.key(), guard::forget_copied_status)?;
                    }
                }
                self.change(&owner.key(), remove).map(drop)
            }
            Step::ConfirmHeld { .. } | Step::ConfirmReleased | Step::Verify { .. } | Step::AwaitRollout { .. } => {
                Ok(())
            }
            Step::Tidy { .. } => Err(Error::failed("last-applied may hold a secret, so no patch can be shown")),
            Step::GiveUp { .. } => Err(Error::failed("only synchold writes its journal")),
        }
    }

    fn object(&self, key: &Key) -> Result<Value> {
        self.ground.objects.get(key).cloned().ok_or_else(|| Error::failed(format!("{key} cannot be read")))
    }

    fn kubectl(&self, context: &str, verb: &str, key: &Key, rest: &[&str]) -> Result<String> {
        let kind = [key.kind.to_lowercase(), key.group.clone()].join(".");
        let name = format!("{}/{}", kind.trim_end_matches('.'), key.name);
        let mut all = vec!["kubectl"];
        all.extend(self.ground.kubeconfig.iter().flat_map(|path| ["--kubeconfig", path]));
        all.extend(["--context", context]);
        all.extend(["-n", &key.namespace].into_iter().filter(|_| !key.namespace.is_empty()));
        words(all.into_iter().chain([verb, &name]).chain(rest.iter().copied()))
    }

    fn run(&mut self, verb: &str, key: &Key, rest: &[&str]) -> Result<()> {
        self.lines.push(self.kubectl(&self.plan.context, verb, key, rest)?);
        Ok(())
    }

    fn patch(&mut self, key: &Key, patch: &Value) -> Result<()> {
        let text = patch.to_string();
        let parts = text.split(PUSHED).map(|part| words([part])).collect::<Result<Vec<_>>>()?;
        let start = self.kubectl(&self.plan.context, "patch", key, &["--type", "merge", "-p"])?;
        self.lines.push(format!("{start} {}", parts.join("\"$commit\"")));
        Ok(())
    }

    /// Writes the patch that `edit` amounts to, and gives the object after it.
    fn change(&mut self, key: &Key, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<Value> {
        let before = self.object(key)?;
        let mut after = before.clone();
        edit(&mut after)?;
        if after != before {
            // An Application's resourceVersion would be out of date before anyone could paste it.
            let mut patch = json::merge_patch(&before, &after);
            *json::slot(&mut patch, "/metadata/uid") = object::uid(&before).into();
            self.patch(key, &patch)?;
            self.ground.objects.insert(key.clone(), after.clone());
        }
        Ok(after)
    }

    fn record(&mut self, app: &AppId, edit: impl FnOnce(&mut Value, &mut Hold)) -> Result<()> {
        let change = |object: &mut Value| {
            let mut hold = Hold::of(object)?.ok_or_else(|| Error::failed(format!("{} is not held", app.name)))?;
            edit(object, &mut hold);
            hold.write(object);
            Ok(())
        };
        self.change(&app.node().key(), change).map(drop)
    }

    /// It fails unless `field` goes in time. `kubectl wait` cannot wait for that.
    fn repeat_until_gone(&mut self, command: &str, key: &Key, field: &str, times: u32) -> Result<()> {
        // The `x` tells an empty answer from none.
        let get = self.kubectl(&self.plan.context, "get", key, &["-o", &format!("jsonpath=x{{{field}}}")])?;
        self.lines.push(format!("(for i in $(seq {times}); do [ \"$({get})\" = x ] && exit; {command}; done; exit 1)"));
        Ok(())
    }

    fn until_gone(&mut self, key: &Key, field: &str, seconds: u32) -> Result<()> {
        self.repeat_until_gone("sleep 1", key, field, seconds)
    }

    fn until_answered(&mut self, key: &Key, annotation: &str) -> Result<()> {
        self.until_gone(key, &format!(".metadata.annotations.{}", annotation.replace('.', "\\.")), PATIENCE)
    }

    /// The answer to someone else's request may rest on older state, and may erase a record.
    fn await_refresh(&mut self, key: &Key) -> Result<()> {
        if key.kind != NodeKind::Application.name() || pause::skips_reconcile(&self.object(key)?) {
            return Ok(());
        }
        self.until_answered(key, REFRESH)
    }

    fn refresh(&mut self, key: &Key, annotation: &str, value: &str) -> Result<()> {
        if pause::skips_reconcile(&self.object(key)?) {
            return Ok(());
        }
        self.await_refresh(key)?;
        self.run("annotate", key, &["--overwrite", &format!("{annotation}={value}")])?;
        self.until_answered(key, annotation)
    }

    fn terminate(&mut self, key: &Key) -> Result<()> {
        if pause::skips_reconcile(&self.object(key)?) {
            let drop_parked = |object: &mut Value| {
                operation::drop_parked(object);
                Ok(())
            };
            return self.change(key, drop_parked).map(drop);
        }
        // Again and again: a step of the sync that was under way writes Running back when it ends.
        let patch = json!([
            {"op": "test", "path": operation::PHASE, "value": "Running"},
            {"op": "replace", "path": operation::PHASE, "value": "Terminating"},
        ]);
        let ask = self.kubectl(&self.plan.context, "patch", key, &["--type", "json", "-p", &patch.to_string()])?;
        self.repeat_until_gone(&format!("{ask} 2>/dev/null; sleep 1"), key, ".operation", PATIENCE)
    }

    fn edit(&mut self, app: &AppId, edits: &[Change]) -> Result<()> {
        let context = self.ground.destinations.get(app).cloned();
        let context = context.ok_or_else(|| Error::failed("no kube context leads to the destination"))?;
        for edits in edits.chunk_by(|a, b| a.resource == b.resource) {
            let key = &edits[0].resource;
            if key.is_secret() || edits[0].path.is_whole() {
                return Err(Error::failed(format!("{key} is a Secret or was deleted, and no patch can be shown")));
            }
            let before = self.object(key)?;
            let mut after = before.clone();
            edits.iter().for_each(|edit| edit.apply_to(&mut after));
            let patch = json_patch::between(&before, &after);
            self.lines.push(self.kubectl(&context, "patch", key, &["--type", "json", "-p", &patch])?);
        }
        Ok(())
    }

    fn push(&mut self, commit: &Commit) -> Result<()> {
        let diffs: Option<String> = commit.files.iter().map(|file| file.unified.clone()).collect();
        let diffs = diffs.ok_or_else(|| Error::failed("the commit touches a file with a Secret"))?;
        let git = |rest: &[&str]| words(rest.iter().copied()).map(|rest| format!("git -C \"$clone\" {rest}"));
        let branch = commit.review_branch.as_ref().unwrap_or(&commit.branch);
        self.lines.extend([
            "clone=$(mktemp -d)".into(),
            format!("GIT_PROTOCOL_FROM_USER=0 {}", git(&["clone", "--no-checkout", "--", &commit.repo, "."])?),
            git(&["switch", "--detach", "--", &commit.parent])?,
            format!("{} | {}", words(["printf", "%s", &diffs])?, git(&["apply", "--index", "--unidiff-zero"])?),
            git(&["commit", "-m", &commit.message])?,
            git(&["push", "origin", &format!("HEAD:refs/heads/{branch}")])?,
            format!("commit=$({})", git(&["rev-parse", "HEAD"])?),
        ]);
        Ok(())
    }

    fn sync(&mut self, sync: &Sync) -> Result<()> {
        let key = sync.app.node().key();
        let mut object = self.object(&key)?;
        let (app, mut revisions) = (App::read(&object)?, sync.revisions.clone());
        if let Some(commit) = self.plan.commit() {
            revisions = commit.moved(&revisions, PUSHED);
        }
        self.refresh(&key, REFRESH, "normal")?;
        // The refresh may have started an auto-sync.
        self.until_gone(&key, ".operation", 600)?;
        operation::request(&mut object, &app, &self.ground.user, &revisions, sync.prune, &sync.resources);
        self.patch(&key, &json!({"operation": object["operation"], "status": {"operationState": null}}))?;
        json::remove(&mut object, "/operation");
        self.ground.objects.insert(key.clone(), object);
        self.until_gone(&key, ".operation", 600)?;
        self.run("wait", &key, &["--for=jsonpath={.status.operationState.phase}=Succeeded", "--timeout=5s"])
    }
}
