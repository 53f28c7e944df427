//! The pane beside the real TUI: the page, the goal and the hint for where the player stands.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::sync::{mpsc, watch};

use super::referee::Referee;
use super::scenario::{Move, Scenario};
use super::score::Score;
use super::stage::Stage;
use crate::base::Result;
use crate::ops::query::why;
use crate::tui::{self, Companion};

const LOOK: Duration = Duration::from_millis(400);
const SKIP: SignedDuration = SignedDuration::from_mins(10);

pub async fn run(stage: &Stage, scenario: &Scenario, referee: &mut Referee<'_>, hints: bool) -> Result<Score> {
    let (name_keys, app) = (tui::key_namer(&stage.session)?, stage.app().await?);
    // A page that names a Pod does not name the Application.
    let starts_on = (!scenario.page.contains("{pod}")).then_some(&*stage.names.app);
    let pod =
        format!("{}/{}", app.spec.destination.namespace, why::pods(&stage.session, &app).await.pod.unwrap_or_default());
    let lines = |referee: &Referee, solved: bool| {
        let hint = scenario.hints.iter().rfind(|hint| hints && hint.after.is_none_or(|event| referee.has(event)));
        let last = if solved {
            Some("SOLVED. Press {quit} for the debrief.".into())
        } else {
            hint.map(|hint| format!("Hint: {}", hint.text))
        };
        // Once the player has started, the screen needs the room more than the page does.
        let page = referee.entries.is_empty().then(|| format!("Page: {}", scenario.page));
        let goal = Some(format!("Goal: {}", scenario.goal));
        [page, goal, last].iter().flatten().map(|line| name_keys(line).replace("{pod}", &pod)).collect::<Vec<_>>()
    };
    let ((pane, shown), (pressed, mut presses)) = (watch::channel(lines(referee, false)), mpsc::unbounded_channel());
    let (badge, keys) = match &stage.sandbox {
        Some(sandbox) => {
            sandbox.slow_down();
            ("SANDBOX", vec![("ctrl-l".into(), "clock +10m".into())])
        }
        None => ("DRILL", Vec::new()),
    };
    let companion = Companion { badge: badge.into(), leads: hints, pane: shown, keys, pressed };
    let screen = tui::run_with(&stage.session, starts_on, companion);
    let coaching = async {
        // Scoring asks Git, so it is done again only when the journal has grown.
        let mut verdict = (0, false);
        loop {
            if let Ok(Some(_)) = tokio::time::timeout(LOOK, presses.recv()).await {
                stage.play(scenario, &Move::Skip { time: SKIP }).await.ok();
            }
            // The TUI shows a cluster that cannot be reached.
            let Ok(may_be_solved) = referee.observe().await else { continue };
            if may_be_solved && verdict.0 != referee.entries.len() {
                verdict = (referee.entries.len(), referee.score().await.is_ok_and(|score| score.passed));
            }
            let fresh = lines(referee, may_be_solved && verdict.1);
            if *pane.borrow() != fresh {
                pane.send_replace(fresh);
            }
        }
    };
    tokio::select! { ended = screen => drop(ended?), () = coaching => {} }
    referee.observe().await?;
    stage.take_git_down(false)?;
    referee.score().await
}
