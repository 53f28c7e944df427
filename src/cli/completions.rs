//! `synchold completions`, and the answers to the script that it prints.

use std::path::PathBuf;
use std::time::Duration;

use clap_complete::env::{Bash, EnvCompleter, Fish, Zsh};
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::output;
use crate::base::{Context, Result, text};
use crate::cluster::connect::Contexts;
use crate::ops::evidence::locate;
use crate::ops::{Options, Selection, Session};

/// The script sets it when it calls back.
const VARIABLE: &str = "SYNCHOLD_COMPLETE";
/// The shell is frozen while it waits.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(args: &Args) -> Result<u8> {
    let shell: &dyn EnvCompleter = match args.shell {
        Shell::Bash => &Bash,
        Shell::Zsh => &Zsh,
        Shell::Fish => &Fish,
    };
    let (name, mut script) = (env!("CARGO_PKG_NAME"), Vec::new());
    shell.write_registration(VARIABLE, name, name, name, &mut script).context("cannot make the script")?;
    output::lines(String::from_utf8_lossy(&script).lines());
    Ok(0)
}

/// If the script is the caller, prints the candidates and exits.
pub fn answer_if_asked(whole: fn() -> clap::Command) {
    CompleteEnv::with_factory(|| with_names(whole(), whole)).var(VARIABLE).complete();
}

fn with_names(command: clap::Command, whole: fn() -> clap::Command) -> clap::Command {
    command.mut_subcommands(|below| with_names(below, whole)).mut_args(|arg| {
        let names = match arg.get_id().as_str() {
            "app" | "apps" | "also_change" => applications,
            "context" => contexts,
            _ => return arg,
        };
        arg.add(ArgValueCandidates::new(move || {
            let names = options_on_the_line(whole()).and_then(names).unwrap_or_default();
            names.iter().map(|name| CompletionCandidate::new(text::clean(name).to_string())).collect()
        }))
    })
}

/// clap_complete shows a completer its own word alone, so the line is parsed again here.
fn options_on_the_line(command: clap::Command) -> Option<Options> {
    let words = std::env::args_os().skip_while(|word| word != "--").skip(1);
    let words = as_the_shell_would_pass(words.map(|word| word.to_string_lossy().into_owned()));
    let found = command.ignore_errors(true).try_get_matches_from(words).ok()?;
    let expand = |file: &PathBuf| match (file.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => file.clone(),
    };
    Some(Options {
        kubeconfig: found.get_one("kubeconfig").map(expand),
        context: found.get_one("context").cloned(),
        namespace: found.get_one("namespace").cloned(),
        ..Options::default()
    })
}

/// Shells leave the quotes on, and bash also cuts a word such as `--context=arn:aws:eks` at each sign.
fn as_the_shell_would_pass(words: impl Iterator<Item = String>) -> Vec<String> {
    let (mut whole, mut after_sign) = (Vec::<String>::new(), false);
    for word in words {
        let is_sign = matches!(word.as_str(), "=" | ":" | "@");
        let word = shlex::split(&word).map_or(word, |parts| parts.join(" "));
        match whole.last_mut() {
            Some(last) if is_sign || after_sign => last.push_str(&word),
            _ => whole.push(word),
        }
        after_sign = is_sign;
    }
    whole
}

fn contexts(options: Options) -> Option<Vec<String>> {
    Some(Contexts::load(options.kubeconfig.as_deref()).ok()?.names())
}

fn applications(options: Options) -> Option<Vec<String>> {
    let (answer, answered) = std::sync::mpsc::channel();
    // An exec plugin blocks its thread, so a timer on that thread would never fire.
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        answer.send(runtime.block_on(list(options)).ok()?).ok()
    });
    answered.recv_timeout(PATIENCE).ok()
}

async fn list(options: Options) -> Result<Vec<String>> {
    let contexts = Contexts::load(options.kubeconfig.as_deref()).map(|contexts| contexts.unattended());
    let session = Session::open_with(contexts, options).await?;
    let (rows, _) = locate::rows(&session, &Selection::default()).await?;
    let home = locate::home(&session, rows.iter().map(|row| &row.id));
    Ok(rows.iter().map(|row| row.id.typed(&home).to_string()).collect())
}
