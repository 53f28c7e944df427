//! The kinds of step.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;

use super::action::{Action, Lines, perform};
use super::outcome::Outcome;
use super::run::Run;
use super::shell_script::Script;
use super::steps::{AwaitHydrationStep, HandDownStep, ProveStep};
use super::steps::{
    AwaitMergeStep, AwaitRolloutStep, ConfirmHeldStep, ConfirmReleasedStep, DelegateStep, DeletePodStep, DiscardStep,
    EditStep, ExtendStep, GiveUpStep, GuardStep, LeaveSkipStep, MarkStep, NoteStep, PassOnStep, PauseStep, PushStep,
    RefreshStep, RestoreStep, SyncStep, TerminateStep, TidyStep, TurnAwayStep, UnguardStep, VerifyStep,
};
use crate::base::{Error, Result};
use crate::ops::evidence::rights::Need;

macro_rules! steps {
    ($($kind:ident($step:ty)),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "step", rename_all = "kebab-case")]
        pub enum Step { $($kind($step)),* }

        $(impl From<$step> for Step {
            fn from(step: $step) -> Self { Self::$kind(step) }
        })*

        impl Step {
            pub fn describe(&self) -> String { match self { $(Self::$kind(step) => step.describe()),* } }

            pub fn details(&self) -> Lines { match self { $(Self::$kind(step) => step.details()),* } }

            pub fn needs(&self) -> Vec<Need> {
                match self { $(Self::$kind(step) => step.needs()),* }
            }

            pub fn goes_with(&self, next: &Self) -> bool {
                match self { $(Self::$kind(_) => <$step>::TOGETHER && matches!(next, Self::$kind(_))),* }
            }

            pub fn perform<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Outcome>> {
                match self { $(Self::$kind(step) => perform(run, step).boxed()),* }
            }

            pub fn abandon<'a>(&'a self, run: &'a Run, error: Error) -> BoxFuture<'a, Error> {
                match self { $(Self::$kind(step) => step.abandon(run, error).boxed()),* }
            }

            pub fn wind_up<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, ()> {
                match self { $(Self::$kind(step) => step.wind_up(run).boxed()),* }
            }

            pub fn shell<'a>(&'a self, script: &'a mut Script) -> BoxFuture<'a, Result<()>> {
                match self { $(Self::$kind(step) => step.shell(script).boxed()),* }
            }
        }
    };
}

steps! {
    Delegate(DelegateStep),
    Guard(GuardStep),
    Pause(PauseStep),
    Extend(ExtendStep),
    ConfirmHeld(ConfirmHeldStep),
    LeaveSkip(LeaveSkipStep),
    Edit(EditStep),
    Terminate(TerminateStep),
    TurnAway(TurnAwayStep),
    Discard(DiscardStep),
    GiveUp(GiveUpStep),
    Mark(MarkStep),
    PassOn(PassOnStep),
    Note(NoteStep),
    DeletePod(DeletePodStep),
    Tidy(TidyStep),
    AwaitRollout(AwaitRolloutStep),
    Prove(ProveStep),
    Push(PushStep),
    AwaitMerge(AwaitMergeStep),
    HandDown(HandDownStep),
    AwaitHydration(AwaitHydrationStep),
    Refresh(RefreshStep),
    Sync(SyncStep),
    Verify(VerifyStep),
    Restore(RestoreStep),
    Unguard(UnguardStep),
    ConfirmReleased(ConfirmReleasedStep),
}
