//! From a key to a write.

use super::*;
use crate::base::{Kind, Progress};
use crate::model::{Affected, read_toml};
use crate::ops::plan::capture;

#[test]
fn consent_is_typed_and_never_pasted() {
    let mut tui = Tui::confirming();
    assert_eq!(tui.paste("yes"), []);
    assert_eq!(tui.press("enter"), []);
    assert!(writes(&tui.press("y e s enter")));
    assert_eq!(Tui::new().paste("Ryes\r"), []);
}

#[test]
fn a_read_only_session_offers_no_write() {
    let mut tui = Tui::new();
    tui.0.read_only = true;
    assert_eq!(tui.press("h e f c s r t S R"), []);
    tui.shows("READ-ONLY");
    assert!(!tui.screen().contains("finish"));
    assert_eq!(tui.press("v"), Vec::from(ask(1, Job::Verify)));
}

#[test]
fn a_refused_form_keeps_its_input() {
    let mut tui = Tui::new();
    tui.press("e");
    tui.paste("still\nbroken");
    let job = Job::Extend { length: SignedDuration::from_mins(30), reason: "still broken".into() };
    assert_eq!(tui.press("enter"), Vec::from(ask(1, job)));
    tui.send(Message::Answered(1, Err(failed!("too long"))));
    tui.shows("error: too long");
    tui.shows("still broken");
}

#[test]
fn the_form_asks_for_a_policy_once_planning_needs_one() {
    let mut tui = Tui::new();
    tui.press("G h w h y");
    assert!(!tui.screen().contains("Restore to"));
    tui.press("enter");
    tui.send(Message::Answered(tui.0.asked, Err(Error::new(Kind::NeedsPolicy, "someone paused api"))));
    tui.shows("> Restore to");
    tui.type_in("manual");
    assert!(
        matches!(&asked(&tui.press("enter")).job, Job::Hold(request) if request.restore.is_some_and(|restore| restore.automated.is_none()))
    );
}

#[test]
fn the_edited_message_is_committed_and_outlives_a_rejected_push() {
    let mut tui = Tui::new();
    tui.press("f");
    tui.answer(push("ab"));
    tui.press("ctrl-o");
    tui.send(Message::Input(Event::Key(KeyCode::Backspace.into())));
    tui.press("q ctrl-s");
    assert_eq!(tui.press("y e s enter"), Vec::from(Work::Apply(push("aq"))));
    tui.send(Message::Applied(Err(failed!("rejected").hint("ask for access"))));
    tui.shows("hint: ask for access");
    tui.press("enter f");
    tui.answer(push("ab"));
    tui.shows("\"aq\"");
}

#[test]
fn quitting_during_a_write_asks_first() {
    let mut tui = Tui::confirming();
    tui.press("y e s enter");
    assert_eq!(tui.press("q q ctrl-c esc y ctrl-c"), []);
    tui.shows("A write is running");
    assert_eq!(tui.press("y"), [Effect::Quit(2)]);
}

fn applied(effects: &[Effect]) -> &Plan {
    match effects {
        [Effect::Work(work) | Effect::Lend(Errand::Work(work))] if let Work::Apply(plan) = &**work => plan,
        _ => panic!("no write in {effects:?}"),
    }
}

fn pushing() -> Tui {
    let mut tui = Tui::new();
    tui.press("f");
    tui.answer(push("ab"));
    tui.press("ctrl-s y e s enter");
    tui.send(Message::Progress(Progress::Step(push("ab").steps[0].describe())));
    tui
}

#[test]
fn only_the_marked_edits_are_captured_into_the_chosen_file() {
    let mut tui = Tui::edited_twice();
    tui.press("c down space ctrl-t a . y");
    let request =
        capture::Request { chosen: Some(picture().diff.changes), file: Some("a.y".into()), ..Default::default() };
    assert_eq!(asked(&tui.press("enter")).job, Job::Capture(request));
}

#[test]
fn marked_applications_are_held_together_wherever_the_selection_is() {
    let mut tui = Tui::new();
    tui.press("G space up space g h w h y");
    assert_eq!(asked(&tui.press("enter")).apps, [id("api"), id("search")]);
}

#[test]
fn each_other_application_is_allowed_by_its_name() {
    let (mut tui, mut plan) = (Tui::new(), push("ab"));
    plan.commits_mut().next().unwrap().others =
        ["x", "z"].map(|app| Affected { app: app.into(), changes: vec![] }).into();
    tui.press("c");
    tui.answer(plan);
    assert!(!writes(&tui.press("ctrl-s y e s enter x enter y e s enter")));
    tui.shows("Type z and");
    assert_eq!(applied(&tui.press("z enter y e s enter")).consent, ["x", "z"]);
}

#[test]
fn a_context_can_need_the_name_instead_of_yes() {
    let mut tui = Tui::confirming();
    tui.0.config = std::sync::Arc::new(read_toml("config.toml", "contexts.prod-eu.type-name = true").unwrap());
    assert!(!writes(&tui.press("y e s enter")));
    assert!(writes(&tui.press("s h o p enter")));
}

#[test]
fn a_protected_branch_leads_to_a_pull_request_that_is_confirmed_again() {
    let mut tui = pushing();
    assert_eq!(tui.send(Message::Applied(Err(Error::new(Kind::Protected, "cannot push to git")))), []);
    tui.shows("opens a pull request instead");
    assert!(applied(&tui.press("y e s enter")).commit().unwrap().review_branch.is_some());
}

#[test]
fn a_failed_push_is_confirmed_again_before_git_gets_the_terminal() {
    let mut tui = pushing();
    tui.send(Message::Applied(Err(failed!("cannot push to git"))));
    assert_eq!(tui.press("p"), []);
    assert!(matches!(tui.press("y e s enter")[..], [Effect::Lend(Errand::Work(_))]));
}

#[test]
fn an_edited_file_outlives_an_error_and_leaving_the_editor() {
    let mut tui = Tui::new();
    tui.press("E");
    tui.reply(source("\u{feff}a:\t1\r\nb: 2", false));
    let effects = tui.press("0 ctrl-s");
    assert!(matches!(&asked(&effects).job, Job::Edit(edited) if edited.text == "\u{feff}a:\t10\r\nb: 2"));
    tui.send(Message::Answered(tui.0.asked, Err(failed!("it does not render"))));
    tui.press("esc 0 esc E");
    tui.reply(source("\u{feff}a:\t1\r\nb: 2", false));
    tui.shows("100");
    assert_eq!(tui.0.unsent().len(), 1);
}

#[test]
fn a_file_with_a_secret_a_password_or_an_escape_goes_to_the_users_editor() {
    for (text, secret) in [("key: hunter2", true), ("url: db://me:hunter2@db", false), ("hunter2: \x1b[2J", false)] {
        let mut tui = Tui::new();
        tui.press("E");
        assert!(matches!(tui.reply(source(text, secret))[..], [Effect::Lend(Errand::Editor(_))]));
        assert!(!tui.screen().contains("hunter2"));
    }
}
