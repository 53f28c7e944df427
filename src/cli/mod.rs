//! The command line: one file for each command.

mod args;
mod completions;
mod confirm;
mod diff;
mod doctor;
mod drill;
mod edit;
mod extend;
mod find;
mod finish;
mod gate;
mod handover;
mod hold;
mod list;
mod man;
mod manifests;
mod mark;
mod note;
mod output;
mod release;
mod report;
mod revert;
mod status;
mod sync;
mod terminate;
mod verify;
mod warden;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::{Context, Kind, Result};
use crate::model::status::Entry;
use crate::ops::query::reminders;
use crate::ops::{Options, Session};

/// Pause Argo CD during an incident, get the fix into Git, and put everything back.
#[derive(Parser)]
#[command(
    name = "synchold",
    version,
    after_help = "Exit codes: 0 done, 1 refused, not certain yet or a check failed, 2 error or bad usage."
)]
struct Cli {
    /// Open the TUI on this Application, or on the one that deploys this Pod, image or host
    app: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
    /// The kubeconfig file, as for kubectl
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    kubeconfig: Option<PathBuf>,
    /// The kube context of the cluster that Argo CD runs in
    #[arg(long, global = true, env = "SYNCHOLD_CONTEXT", help_heading = "Connection")]
    context: Option<String>,
    /// Look only in this namespace [default: found]
    #[arg(short, long, global = true, env = "SYNCHOLD_NAMESPACE", help_heading = "Connection")]
    namespace: Option<String>,
    /// Refuse every write
    #[arg(long, global = true, env = "SYNCHOLD_READ_ONLY", value_parser = clap::builder::BoolishValueParser::new(), help_heading = "Connection")]
    read_only: bool,
    /// Do not start a warden on this machine when the cluster has none
    #[arg(long, global = true, env = "SYNCHOLD_NO_WARDEN", value_parser = clap::builder::BoolishValueParser::new(), help_heading = "Connection")]
    no_warden: bool,
    /// How long to wait for an answer from Argo CD [default: 2m]
    #[arg(long, global = true, value_name = "DURATION", value_parser = args::length, help_heading = "Connection")]
    wait: Option<jiff::SignedDuration>,
}

#[derive(Subcommand)]
enum Command {
    /// List Applications, trouble first
    List(list::Args),
    /// List the Applications that deploy what a page names. Exits 1 if there is none
    Find(find::Args),
    /// Show why an Application is unwell, and its policy, owners, hold, last operation and next step
    Status(args::Read),
    /// Compare Git with the cluster. Exits 0 with no differences, 1 with some, 2 if unknown
    Diff(args::Read),
    /// Pause automatic syncs, so that a live fix stays
    Hold(hold::Args),
    /// Add time to a hold, and put it right if it is broken
    Extend(extend::Args),
    /// Say whether a change is to be kept, temporary, dropped or ignored
    Mark(mark::Args),
    /// Commit and push the hand edits
    Capture(finish::Capture),
    /// Change the source in Git, then sync and verify, with no hold
    Edit(edit::Args),
    /// Commit and push a revert
    Revert(revert::Args),
    /// Sync to the newest commit, or to a given one
    Sync(sync::Args),
    /// Stop the running operation
    Terminate(terminate::Args),
    /// Check that the fix is in Git, deployed and staying
    Verify(verify::Args),
    /// End a hold, and put everything back as it was
    Release(release::Args),
    /// Capture, sync, verify and release; stops at the first failure
    Finish(finish::Args),
    /// Pass holds on to someone else, and print a summary to paste
    Handover(handover::Args),
    /// Add a line to the timeline, for teammates and the report
    Note(note::Args),
    /// Exit 0 only if nothing is paused, guarded or left uncommitted
    Gate(gate::Args),
    /// Write a Markdown timeline for the postmortem
    Report(report::Args),
    /// Keep time for holds: remind, release what has expired clean, and alert
    Warden(warden::Args),
    /// Practise an incident, in a sandbox or on a real Argo CD
    Drill(drill::Args),
    /// Check, before an incident, that the runbook will work from here
    Doctor(doctor::Args),
    /// Print the Roles, the lock, the warden and the alert rules to install
    Manifests(manifests::Args),
    /// Print the script that makes a shell complete commands and Application names
    Completions(completions::Args),
    /// Print the man page
    Man(man::Args),
}

pub fn main() -> ExitCode {
    #[expect(deprecated, reason = "kube uses ring too; the other provider needs a C toolchain and doubles the build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    completions::answer_if_asked(Cli::command);
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(8 << 20)
        .enable_all()
        .build()
        .context("cannot start");
    let code = runtime.and_then(|runtime| {
        let code = runtime.block_on(run(cli));
        // A render or a prompt that was abandoned must not hold up the exit.
        runtime.shutdown_background();
        code
    });
    ExitCode::from(code.unwrap_or_else(|error| output::failure(&error)))
}

async fn run(cli: Cli) -> Result<u8> {
    let prompts = cli.command.is_some() && std::io::stdin().is_terminal();
    let options = Options {
        kubeconfig: cli.kubeconfig,
        context: cli.context,
        namespace: cli.namespace,
        read_only: cli.read_only,
        no_warden: cli.no_warden,
        wait: cli.wait,
        is_warden: matches!(cli.command, Some(Command::Warden(_))),
        prompts,
        ..Options::default()
    };
    match cli.command {
        Some(Command::Manifests(args)) => manifests::run(&options, &args),
        Some(Command::Completions(args)) => completions::run(&args),
        Some(Command::Man(args)) => man::run(Cli::command(), &args),
        Some(Command::Drill(args)) => drill::run(options, args).await,
        Some(Command::Warden(args)) => warden::run(&Session::open(options).await?, args).await,
        None => crate::tui::run(&Session::open(options).await?, cli.app.as_deref()).await,
        Some(command) => {
            let session = &Session::open(options).await?.telling(output::progress);
            // These cannot settle what is due, so the question need not wait for them.
            let overlaps = {
                use Command::{Diff, Find, Gate, Hold, List, Report, Status};
                matches!(command, List(_) | Find(_) | Status(_) | Diff(_) | Report(_) | Gate(_) | Hold(_))
            };
            let early = async { if overlaps { Some(reminders::due(session).await) } else { None } };
            let (code, early) = tokio::join!(dispatch(session, command), early);
            if !matches!(&code, Err(error) if error.kind == Kind::Unavailable) {
                remind(&match early {
                    Some(due) => due,
                    None => reminders::due(session).await,
                });
            }
            code
        }
    }
}

async fn dispatch(session: &Session, command: Command) -> Result<u8> {
    match command {
        Command::List(args) => list::run(session, args).await,
        Command::Find(args) => find::run(session, args).await,
        Command::Handover(args) => handover::run(session, args).await,
        Command::Note(args) => note::run(session, args).await,
        Command::Status(args) => status::run(session, args).await,
        Command::Diff(args) => diff::run(session, args).await,
        Command::Hold(args) => hold::run(session, args).await,
        Command::Extend(args) => extend::run(session, args).await,
        Command::Mark(args) => mark::run(session, args).await,
        Command::Capture(args) => finish::capture(session, args).await,
        Command::Sync(args) => sync::run(session, args).await,
        Command::Terminate(args) => terminate::run(session, args).await,
        Command::Verify(args) => verify::run(session, args).await,
        Command::Release(args) => release::run(session, args).await,
        Command::Finish(args) => finish::run(session, args).await,
        Command::Edit(args) => edit::run(session, args).await,
        Command::Revert(args) => revert::run(session, args).await,
        Command::Gate(args) => gate::run(session, args).await,
        Command::Report(args) => report::run(session, args).await,
        Command::Doctor(args) => doctor::run(session, args).await,
        Command::Warden(_) | Command::Manifests(_) | Command::Completions(_) | Command::Man(_) | Command::Drill(_) => {
            unreachable!("`run` has handled them")
        }
    }
}

fn remind(due: &[Entry]) {
    for reminder in due.iter().take(reminders::SHOWN) {
        for (n, line) in reminder.lines().iter().enumerate() {
            output::tell(format!("{}{line}", if n == 0 { "reminder: " } else { "" }));
        }
    }
    if due.len() > reminders::SHOWN {
        output::tell(format!("reminder: {} more; `synchold list --held` shows them", due.len() - reminders::SHOWN));
    }
}
