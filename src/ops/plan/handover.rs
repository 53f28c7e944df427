//! Planning a handover, and a note.

use crate::base::Result;
use crate::model::{LONGEST_REASON, LONGEST_TICKET, Stored, checked_text, not_held};
use crate::ops::Session;
use crate::ops::apply::{NoteStep, PassOnStep, Plan, Verb};
use crate::ops::state::lease;

pub async fn plan(session: &Session, apps: &[Stored], to: &str, note: Option<&str>) -> Result<Plan> {
    let (to, mut plan) = (
        checked_text("name", to, LONGEST_TICKET)?,
        Plan::new(Verb::Handover, session.context(), apps.iter().map(|app| &app.app)),
    );
    for app in apps {
        let hold = app.metadata.hold()?.ok_or_else(|| not_held(&app.name()))?;
        plan.add(PassOnStep { app: app.id(), id: hold.id, from: hold.owner, to: to.clone() });
    }
    if let Some(note) = note {
        plan.steps.extend(plan_note(session, apps, note)?.steps);
    }
    let is_watched =
        session.apps.login().is_some() || lease::holder(session, &plan.home).await.is_ok_and(|holder| holder.is_some());
    if !is_watched && !session.options.private_journal {
        let apps: String = plan.apps.iter().map(|app| format!(" --app {app}")).collect();
        plan.warn(format!(
            "No warden is alive in the cluster, so to get the reminders {to} has to run `synchold warden{apps}`."
        ));
    }
    Ok(plan)
}

pub fn plan_note(session: &Session, apps: &[Stored], text: &str) -> Result<Plan> {
    let text = checked_text("note", text, LONGEST_REASON)?;
    let mut plan = Plan::new(Verb::Note, session.context(), apps.iter().map(|app| &app.app));
    apps.iter().for_each(|app| plan.add(NoteStep { app: app.id(), text: text.clone() }));
    Ok(plan)
}
