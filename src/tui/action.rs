//! Everything that a key can do. Dispatch, hints and help all read this one table.

/// Where an action is on offer. Several scopes are active at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Write,
    App,
    Browse,
    Command,
    Move,
    Reader,
    Input,
    Choice,
    Editor,
    Plan,
    Question,
    Global,
}

/// What has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Browsing,
    Typing,
    Choosing,
    Editing,
    Reading,
    Asked,
}

impl Mode {
    pub const ALL: [Self; 6] =
        [Self::Browsing, Self::Typing, Self::Choosing, Self::Editing, Self::Reading, Self::Asked];

    pub fn scopes(self) -> &'static [Scope] {
        use Scope::*;
        match self {
            Self::Browsing => &[Write, App, Browse, Command, Move, Global],
            Self::Typing => &[Input, Plan, Move, Global],
            Self::Choosing => &[Choice, Input, Plan, Move, Global],
            Self::Editing => &[Editor, Global],
            Self::Reading => &[Reader, Command, Plan, Move, Global],
            Self::Asked => &[Question, Global],
        }
    }

    /// Whether a character is text, and no key.
    pub fn is_typing(self) -> bool {
        matches!(self, Self::Typing | Self::Editing)
    }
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
    Hold "hold" Write "hold: pause automatic syncs, so that a live fix stays",
    Extend "extend" Write "add time to the hold, and put it right if broken",
    Reapply "reapply" Write "hold, and apply again the hand edits that were lost",
    Finish "finish" Write "finish: capture, sync, verify and release in one go",
    FinishTicket "finish-ticket" Write "finish all that its ticket holds, with one commit",
    Decide "decide" Write "mark an edit keep, temporary or drop",
    Handover "handover" Write "hand its ticket's holds over, with a summary to paste",
    Note "note" Write "add a line to its timeline",
    Capture "capture" Write "capture: choose hand edits, commit and push them",
    Edit "edit" Write "commit first: edit the source, push, sync and verify",
    Set "set" Write "commit first: set one field in Git, with no editor",
    Fix "fix" Write "fix live: set, scale, restart, undo, delete a Pod",
    Revert "revert" Write "choose a commit, and push its revert",
    Sync "sync" Write "sync to the newest commit",
    SyncSome "sync-resources" Write "sync chosen resources",
    SyncPrune "sync-prune" Write "sync, and DELETE what Git no longer has",
    SyncTo "sync-revision" Write "sync to a given commit",
    Refresh "refresh" Write "make Argo CD read Git now",
    HardRefresh "hard-refresh" Write "the same, past its cache of manifests",
    Release "release" Write "release the hold, and put everything back",
    Terminate "terminate" Write "terminate the running operation",
    SyncDiscard "sync-discard" Write "save the hand edits as patches, UNDO them, sync",
    ReleaseDiscard "release-discard" Write "save the hand edits as patches, UNDO them, release",
    Verify "verify" App "verify that the fix is in Git, deployed and staying",
    Explain "explain" App "its state, policy, windows and ignore rules, in words",
    Yaml "yaml" App "the diff as YAML",
    Resources "resources" App "resources down to Pods, with events and logs",
    Operation "operation" App "the last operation, by wave and hook",
    History "history" App "its syncs, with their commits",
    Timeline "timeline" App "edits, holds, commits and syncs, ready to paste",
    Owners "owners" App "the tree of what manages it, and what it manages",
    Diff "diff" Browse "show the diff with its full paths, or go back",
    DiffDown "diff-down" Browse "scroll the diff down",
    DiffUp "diff-up" Browse "scroll the diff up",
    Find "find" Browse "filter by name, namespace, Pod, image, host or state:",
    Sort "sort" Browse "choose the order of the list",
    Mark "mark" Browse "mark it, to hold, finish or release several at once",
    MarkAll "mark-all" Browse "mark all that the filter shows",
    Gate "gate" Browse "check that nothing is paused or left uncommitted",
    GateTicket "gate-ticket" Browse "the same, for the holds of one ticket",
    Report "report" Browse "the journal of holds, as Markdown for a postmortem",
    ReportTicket "report-ticket" Browse "the same, for one ticket",
    Doctor "doctor" Browse "check that the runbook will work from here",
    Context "context" Browse "switch to another kube context",
    Palette "palette" Command "run any action by its name",
    Help "help" Command "show the keys",
    Quit "quit" Browse "quit; holds stay",
    Down "down" Move "down",
    Up "up" Move "up",
    PageDown "page-down" Move "a page down",
    PageUp "page-up" Move "a page up",
    Top "top" Move "to the top",
    Bottom "bottom" Move "to the bottom",
    Search "search" Reader "search the page",
    NextMatch "next-match" Reader "to the next match",
    PreviousMatch "previous-match" Reader "to the previous match",
    Fold "fold" Reader "show or hide the unchanged lines of YAML",
    SideBySide "side-by-side" Reader "YAML side by side, or unified",
    Copy "copy" Reader "copy the page, also over SSH",
    Retry "retry" Reader "after Git failed, try again and let it prompt",
    Close "close" Reader "close the page",
    Accept "accept" Input "accept what is typed or chosen",
    NextField "next-field" Input "next field",
    PreviousField "previous-field" Input "previous field",
    Choose "choose" Choice "change a choice or a mark",
    Review "review" Editor "leave the editor for the next step",
    OwnEditor "own-editor" Editor "edit the file in $VISUAL or $EDITOR",
    Message "message" Plan "change the commit message",
    PullRequest "pull-request" Plan "go by pull request, or push directly",
    File "file" Plan "use another file",
    Commands "commands" Plan "show a plan as kubectl and git commands",
    Abandon "abandon" Question "quit although a write is running",
    Back "back" Global "go back, cancel, or clear the filter and the marks",
    Suspend "suspend" Global "suspend to the shell",
    Interrupt "interrupt" Global "quit from anywhere; holds stay",
}

impl Action {
    pub fn about(self) -> About {
        ACTIONS[self as usize]
    }
}

impl Scope {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Write => "Changing the selected Application. Each shows its plan and asks first",
            Self::App => "Looking at the selected Application",
            Self::Browse | Self::Command => "Looking around",
            Self::Move => "Moving",
            Self::Reader => "On a page",
            Self::Input | Self::Choice | Self::Editor | Self::Plan | Self::Question => "In forms, editors and plans",
            Self::Global => "Everywhere",
        }
    }
}
