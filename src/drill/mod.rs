//! Incident drills: scenarios played on the sandbox or on a real Argo CD, by a person or by themselves.

mod coach;
pub mod janitor;
mod moves;
mod referee;
mod sandbox;
pub mod scenario;
pub mod score;
pub mod stage;

use std::path::{Path, PathBuf};

use self::referee::Referee;
use self::scenario::Scenario;
use self::score::Score;
use self::stage::Stage;
use crate::base::{Context, Error, Result, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Player {
    Person { hints: bool },
    Solution,
    Mistake,
}

/// `tell` gets each automatic move. One that fails ends the play, and fails the score.
pub async fn play(stage: &Stage, scenario: &Scenario, player: Player, tell: impl Fn(String)) -> Result<Score> {
    let mut referee = unless_interrupted(Referee::start(stage, scenario)).await?;
    let moves = match player {
        Player::Person { hints } => return coach::run(stage, scenario, &mut referee, hints).await,
        Player::Solution => &scenario.solution,
        Player::Mistake => &scenario.mistake,
    };
    let mut failure: Option<Error> = None;
    for step in moves {
        tell(step.describe());
        failure = unless_interrupted(async { Ok(stage.play(scenario, step).await) }).await?.err();
        referee.observe().await?;
        if failure.is_some() {
            break;
        }
    }
    stage.take_git_down(false)?;
    Ok(referee.score().await?.with_failure(failure))
}

/// A signal ends the work with an error, so that the stage is still cleared.
async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut signals = crate::ops::signals::Signals::catch()?;
    tokio::select! { done = work => done, _ = signals.next() => Err(failed!("the drill was interrupted")) }
}

/// Writes the debrief as Markdown and as JSON, and gives the Markdown file.
pub fn save(score: &Score, folder: &Path) -> Result<PathBuf> {
    let mut json = serde_json::json!(score);
    text::clean_json(&mut json);
    let name = format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), score.scenario);
    let markdown = folder.join(format!("{name}.md"));
    let write = || {
        std::fs::create_dir_all(folder)?;
        std::fs::write(&markdown, score.markdown().join("\n") + "\n")?;
        std::fs::write(folder.join(format!("{name}.json")), format!("{json:#}\n"))
    };
    write().context(format_args!("cannot save the debrief in {}", folder.display())).map(|()| markdown)
}
