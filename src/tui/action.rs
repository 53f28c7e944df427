//! Everything that a key can do. Dispatch, hints and help all read this one table.

/// Where an action is on offer. Several scopes are active at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    App,
    Browse,
    Move,
    Input,
    Choice,
    Editor,
    Reader,
    Question,
    Global,
}

#[derive(Clone, Copy, Debug)]
pub struct About {
    pub action: Action,
    /// As in a keymap file.
    pub name: &'static str,
    pub scope: Scope,
    pub description: &'static str,
}

macro_rules! actions {
    ($($action:ident $name:literal $scope:ident $description:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action),* }

        pub const ACTIONS: &[About] =
            &[$(About { action: Action::$action, name: $name, scope: Scope::$scope, description: $description }),*];
    };
}

actions! {
    Hold "hold" App "hold: pause automatic syncs, so that a live fix stays",
    Extend "extend" App "add time to the hold, and put it right if it is broken",
    Reapply "reapply" App "hold, and apply again the hand edits that were lost",
    Finish "finish" App "finish: capture, sync, verify and release in one go",
    Capture "capture" App "capture: commit and push the hand edits",
    Sync "sync" App "sync to the newest commit",
    Verify "verify" App "verify that the fix is in Git, deployed and staying",
    Release "release" App "release the hold, and put everything back",
    Terminate "terminate" App "terminate the running operation",
    SyncDiscard "sync-discard" App "save the hand edits as patches, UNDO them, and sync",
    ReleaseDiscard "release-discard" App "save the hand edits as patches, UNDO them, and release",
    Diff "diff" Browse "show the diff on the whole screen, or go back",
    DiffDown "diff-down" Browse "scroll the diff down",
    DiffUp "diff-up" Browse "scroll the diff up",
    Find "find" Browse "filter the Applications by name",
    Help "help" Browse "show this help",
    Quit "quit" Browse "quit; holds stay",
    Down "down" Move "down",
    Up "up" Move "up",
    PageDown "page-down" Move "a page down",
    PageUp "page-up" Move "a page up",
    Top "top" Move "to the top",
    Bottom "bottom" Move "to the bottom",
    Accept "accept" Input "accept what is typed",
    NextField "next-field" Input "next field",
    PreviousField "previous-field" Input "previous field",
    Choose "choose" Choice "change a choice",
    Review "review" Editor "leave the commit message for the plan",
    Close "close" Reader "close a result",
    Abandon "abandon" Question "quit although a write is running",
    Back "back" Global "go back, cancel, or clear the filter",
    Interrupt "interrupt" Global "quit from anywhere; holds stay",
}

impl Action {
    pub fn about(self) -> About {
        ACTIONS[self as usize]
    }

    pub fn writes(self) -> bool {
        self.about().scope == Scope::App && self != Self::Verify
    }
}

impl Scope {
    pub fn heading(self) -> &'static str {
        match self {
            Self::App => "On the selected Application. A write shows its plan and asks first.",
            Self::Browse => "Looking around",
            Self::Move => "Moving",
            Self::Input | Self::Choice | Self::Editor | Self::Reader | Self::Question => "In forms and dialogs",
            Self::Global => "Everywhere",
        }
    }
}
