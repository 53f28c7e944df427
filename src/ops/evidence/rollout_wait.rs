//! Waiting for an Application's workloads to come up.

use std::time::Duration;

use tokio::time::Instant;

use super::resources;
use crate::base::Progress;
use crate::model::{App, Rollout, rollout};
use crate::ops::session::Session;

/// As long as a Deployment gives itself by default.
const LONGEST: Duration = Duration::from_secs(600);
/// How long the newest Pod may fail: one that has crashed again and again, and one that may only have started badly.
const GRACE: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(30)];

/// How it ended, and whether that took any waiting.
pub async fn wait(session: &Session, app: &App, patient: bool) -> (Rollout, bool) {
    let longest = session.options.wait.map_or(LONGEST, |wait| wait.unsigned_abs());
    let (start, mut failing, mut told, mut pause) = (Instant::now(), None, String::new(), Duration::ZERO);
    loop {
        let state = rollout::of(&resources::read(session, app).await.resources, session.now());
        let why = match &state {
            Rollout::Failing { why, pod, restarts } => {
                let (_, since) =
                    failing.take().filter(|(same, _)| same == pod).unwrap_or((pod.clone(), Instant::now()));
                failing = Some((pod.clone(), since));
                (since.elapsed() < GRACE[usize::from(*restarts < 2 && !pod.is_empty())]).then_some(why)
            }
            Rollout::UnderWay(why) => Some(why),
            Rollout::Done => None,
        };
        let (Some(why), true) = (why, patient && start.elapsed() < longest) else { return (state, !pause.is_zero()) };
        if *why != told {
            told.clone_from(why);
            session.tell(Progress::Waiting(format!("waiting for {why}")));
        }
        pause = (pause * 3 / 2).clamp(Duration::from_millis(50), Duration::from_secs(2));
        tokio::time::sleep(pause).await;
    }
}

pub fn next_step(name: &str) -> String {
    format!(
        "any hold stays. Change the fix and run it again, or go on regardless with `synchold finish {name} --allow-unhealthy`"
    )
}
