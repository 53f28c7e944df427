//! Turning an Application's auto-sync off, and writing the hold's record.

use super::restore::lift;
use super::terminate::TerminateStep;
use crate::base::{Result, add_once, duration};
use crate::model::argo::operation;
use crate::model::{Adoption, AppId, Hold, Mode, Policy, Switch, Waiting, already_held, object, pause};
use crate::ops::apply::acknowledged;
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PauseStep {
    pub app: AppId,
    pub hold: Box<Hold>,
    pub switch: Switch,
    /// The hold is already there: it is put right if it is broken, and never made anew.
    pub renew: bool,
    pub adoption: Option<Adoption>,
}

impl PauseStep {
    /// It leaves even an inert auto-sync as it was: a hand edit may rest on that.
    pub async fn undo(&self, run: &Run<'_>) -> Result<()> {
        let give_back = |object: &mut Value, _: &Hold| {
            self.adoption.iter().for_each(|adoption| adoption.give_back(object));
            Ok(())
        };
        lift(run, &self.app, &self.hold.id, "is not held after all", give_back).await
    }
}

impl Action for PauseStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        let (name, hold) = (&self.app.name, &self.hold);
        if self.renew {
            return format!("check the pause of {name}, and put it back if it is gone");
        }
        let skip = if hold.mode == Mode::Reconcile { ", set skip-reconcile" } else { "" };
        let length = duration::exact(hold.expires.duration_since(hold.since));
        format!("pause {name} for {length}: turn off auto-sync, stop any running sync{skip}")
    }

    fn details(&self) -> Lines {
        let whose = (!self.renew).then(|| format!("as {}: {}", self.hold.owner, self.hold.reason));
        let adopted =
            self.adoption.iter().map(|adoption| format!("release makes it {}", Policy::of(adoption.restore).label()));
        whose.into_iter().chain(adopted).map(|line| (Tone::Detail, line)).collect()
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (name, planned, now) = (&self.app.name, &*self.hold, || run.session.now());
        let put_on = |object: &mut Value| {
            let mut hold = match Hold::of(object)? {
                Some(hold) if hold.id == planned.id => hold,
                Some(other) => return Err(already_held(name, &other, now())),
                // It was released meanwhile; the reading back sweeps the guards.
                None if self.renew => return Ok(false),
                None if object::uid(object) == planned.uid => planned.clone(),
                None => return Err(refused!("{name} was deleted and made anew")),
            };
            for owner in &planned.owners {
                add_once(&mut hold.owners, owner.clone());
                if run.asked().contains_key(owner) {
                    hold.waiting.get_or_insert(Waiting::Repair);
                }
            }
            Ok(pause::put_on(object, hold, self.switch, self.adoption.as_ref(), now()))
        };
        acknowledged::write(run, &self.app.node(), put_on).await.map(|()| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let (node, now) = (&self.app.node(), self.hold.since);
        script.await_refresh(node)?;
        script.change(node, |object| {
            let hold = Hold::of(object)?.unwrap_or_else(|| (*self.hold).clone());
            pause::put_on(object, hold, self.switch, self.adoption.as_ref(), now);
            Ok(())
        })?;
        script.refresh(node, "normal")?;
        if !self.renew || operation::is_automated(&script.object(node)?) {
            TerminateStep { app: self.app.clone() }.shell(script).await?;
        }
        script.record(&self.app, |object, hold| pause::seal(object, hold, now))
    }
}
