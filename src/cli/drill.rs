//! `synchold drill`

use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};

use super::args::Write;
use super::{confirm, output};
use crate::base::{Context, Result};
use crate::drill::scenario::{BUILT_IN, Scenario};
use crate::drill::score::Score;
use crate::drill::stage::Stage;
use crate::drill::{self, Player, janitor};
use crate::ops::{Folders, Options, Session};

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's number or name, or your own file
    #[arg(default_value = "1")]
    scenario: String,
    /// List the scenarios
    #[arg(long)]
    list: bool,
    /// The exam: the page and the goal, and no hints
    #[arg(long)]
    no_hints: bool,
    /// Play the solution with no terminal, and exit non-zero if it fails
    #[arg(long)]
    auto: bool,
    /// With --auto, play the scenario's wrong play instead
    #[arg(long, requires = "auto")]
    mistake: bool,
    /// Play on the Argo CD of --context, on a new branch of this repository
    #[arg(long, value_name = "URL", requires = "context")]
    repo: Option<String>,
    /// The Argo CD project for the drill's Applications
    #[arg(long, default_value = "default")]
    project: String,
    /// Where to save the debrief [default: ~/.local/state/synchold/drills]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Remove what drills that were killed have left in the cluster
    #[arg(long)]
    clean: bool,
    #[arg(long, hide = true)]
    after: Option<String>,
    #[command(flatten)]
    write: Write,
}

pub async fn run(options: Options, args: Args) -> Result<u8> {
    if args.list {
        let row = |((name, _), number): (&(&str, &str), usize)| {
            Ok(vec![number.to_string(), name.to_string(), Scenario::load(name)?.title])
        };
        output::table(&BUILT_IN.iter().zip(1..).map(row).collect::<Result<Vec<_>>>()?);
        return Ok(0);
    }
    if args.clean {
        return clean(options, &args).await.map(|()| 0);
    }
    let scenario = Scenario::load(&args.scenario)?;
    if !args.auto && !args.write.dry_run {
        crate::tui::terminal::require().map_err(|error| error.hint("run it in a terminal, or pass --auto"))?;
    }
    let score = match &args.repo {
        Some(repo) => on_cluster(&Session::open(options).await?, repo, &scenario, &args).await?,
        None if options.context.is_some() && std::env::var_os("SYNCHOLD_CONTEXT").is_none() => {
            return Err(failed!("a drill on a real cluster needs a repository")
                .hint("add --repo URL, or leave out --context for the sandbox"));
        }
        None if args.write.dry_run => None,
        None => Some(play(&Stage::in_sandbox(&scenario)?, &scenario, &args).await?),
    };
    let Some(score) = score else { return Ok(0) };
    if args.write.output.json() {
        output::json(&score)
    } else {
        output::lines(score.lines())
    }
    let folder = args.out.map_or_else(|| Folders::of_user().map(|own| own.state.join("drills")), Ok)?;
    let markdown = drill::save(&score, &folder)?.display().to_string();
    output::tell(format!("The debrief is in {markdown}, and beside it as JSON. `synchold drill --list` has more."));
    Ok(u8::from(!score.passed))
}

async fn clean(options: Options, args: &Args) -> Result<()> {
    // With `--after` it is a drill's own janitor: that drill was confirmed, and its terminal may go.
    let after = args.after.as_deref();
    let _hangups = after.map(|_| signal(SignalKind::hangup())).transpose().context("cannot handle signals")?;
    let session = &Session::open(options).await?;
    let step = "Delete the Applications, namespaces and branches that killed drills have left".to_owned();
    if after.is_some() || agreed(session, &args.write, "Clean up after drills", [step])? {
        output::lines(janitor::sweep(session, after).await?.iter().map(|app| format!("removed what {app} had left")));
    }
    Ok(())
}

/// Shows the steps and asks. It is `false` for a dry run.
fn agreed(session: &Session, write: &Write, title: &str, steps: impl IntoIterator<Item = String>) -> Result<bool> {
    let context = session.context();
    let plan =
        [format!("{title} in context {context}")].into_iter().chain(steps.into_iter().map(|step| format!("  {step}")));
    if write.dry_run {
        output::lines(plan);
        return Ok(false);
    }
    session.may_write()?;
    plan.for_each(output::tell);
    confirm::require(session, write, context).map(|()| true)
}

async fn on_cluster(session: &Session, repo: &str, scenario: &Scenario, args: &Args) -> Result<Option<Score>> {
    let stage = Stage::on_cluster(session, repo, &args.project, scenario).await?;
    if !agreed(session, &args.write, &format!("Drill {}", scenario.name), stage.names.plan(scenario))? {
        return Ok(None);
    }
    if let Err(error) = janitor::sweep(session, None).await {
        output::tell(format!("warning: an earlier drill is not cleaned up: {}", error.summary()));
    }
    let note = janitor::hire(session, &stage.names)?;
    let played = play(&stage, scenario, args).await;
    stage.take_git_down(false)?;
    match stage.names.remove(&stage.session).await {
        Ok(()) => note.tear_up(),
        Err(error) if played.is_ok() => {
            return Err(error.hint(format!("`synchold drill --clean --context {}` tries again", session.context())));
        }
        Err(_) => {}
    }
    played.map(Some)
}

async fn play(stage: &Stage, scenario: &Scenario, args: &Args) -> Result<Score> {
    let player = match (args.auto, args.mistake) {
        (false, _) => Player::Person { hints: !args.no_hints },
        (true, false) => Player::Solution,
        (true, true) => Player::Mistake,
    };
    if stage.sandbox.is_none() {
        output::tell("Setting the scene...");
    }
    drill::play(stage, scenario, player, |step| output::tell(format!("> {step}"))).await
}
