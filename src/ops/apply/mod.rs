//! Plans, their steps, and the executor that carries them out.

pub mod acknowledged;
pub mod action;
pub mod barrier;
pub mod executor;
pub mod outcome;
pub mod plan;
pub mod run;
pub mod running;
pub mod shell_script;
pub mod step;
pub mod steps;
pub mod together;

pub use action::Tone;
pub use outcome::Outcome;
pub use plan::{Plan, Verb};
pub use shell_script::Commands;
pub use step::Step;
pub use steps::{
    AwaitHydrationStep, AwaitMergeStep, AwaitRolloutStep, Condition, ConfirmHeldStep, ConfirmReleasedStep,
    DelegateStep, DeletePodStep, DiscardStep, EditStep, ExtendStep, GiveUpStep, GuardStep, HandDownStep, LeaveSkipStep,
    MarkStep, NoteStep, PassOnStep, PauseStep, ProveStep, PushStep, RefreshStep, RestoreStep, SyncStep, TerminateStep,
    TidyStep, TurnAwayStep, UnguardStep, VerifyStep, apply_unless_changed, busy,
};
