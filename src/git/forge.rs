//! Pull requests: with `gh` or `glab` if the user has one, else by a URL.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::base::hide_passwords;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Request<'a> {
    /// Host and path.
    pub repo: &'a str,
    pub head: &'a str,
    pub base: &'a str,
    pub message: &'a str,
}

pub enum Opened {
    At(String),
    /// The page on which the user opens it.
    Pending(String),
}

pub async fn open(request: &Request<'_>) -> Opened {
    let Request { repo, head, base, message } = request;
    let message = hide_passwords(message);
    let (title, body) = message.split_once('\n').map_or((&*message, ""), |(title, body)| (title, body.trim()));
    let gh = (
        "gh",
        [
            "pr".into(),
            "create".into(),
            format!("--repo={repo}"),
            format!("--head={head}"),
            format!("--base={base}"),
            format!("--title={title}"),
            format!("--body={body}"),
        ]
        .to_vec(),
    );
    let glab = (
        "glab",
        [
            "mr".into(),
            "create".into(),
            "--yes".into(),
            format!("--head=https://{repo}"),
            format!("--repo=https://{repo}"),
            format!("--source-branch={head}"),
            format!("--target-branch={base}"),
            format!("--title={title}"),
            format!("--description={body}"),
        ]
        .to_vec(),
    );
    for (program, args) in tools(repo, gh, glab) {
        if let Some(url) =
            answer(program, &args).await.unwrap_or_default().split_whitespace().rfind(|word| word.starts_with("http"))
        {
            return Opened::At(url.into());
        }
    }
    Opened::Pending(page(request))
}

/// Only the forge knows of one that was closed with its branch left in place.
pub async fn is_closed(repo: &str, head: &str) -> bool {
    let gh = (
        "gh",
        vec!["pr".into(), "view".into(), format!("--repo={repo}"), "--json=state".into(), "--".into(), head.into()],
    );
    let glab = (
        "glab",
        vec![
            "mr".into(),
            "view".into(),
            format!("--repo=https://{repo}"),
            "--output=json".into(),
            "--".into(),
            head.into(),
        ],
    );
    for (program, args) in tools(repo, gh, glab) {
        if let Some(told) =
            answer(program, &args).await.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok())
        {
            return told["state"].as_str().is_some_and(|state| state.eq_ignore_ascii_case("closed"));
        }
    }
    false
}

fn tools<T>(repo: &str, gh: T, glab: T) -> Vec<T> {
    match repo.split('/').next().unwrap_or_default() {
        host if host.contains("gitlab") => vec![glab],
        host if host.contains("github") => vec![gh],
        _ => vec![gh, glab],
    }
}

async fn answer(program: &str, args: &[String]) -> Option<String> {
    // In a checkout, both would take that one's remotes for the request's.
    let nowhere = tempfile::tempdir().ok()?;
    let running =
        Command::new(program).args(args).current_dir(&nowhere).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(TIMEOUT, running).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn page(Request { repo, head, base, .. }: &Request) -> String {
    let [head, base] = [head, base].map(|name| form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>());
    match repo.split('/').next().unwrap_or_default() {
        host if host.contains("gitlab") => {
            format!(
                "https://{repo}/-/merge_requests/new?merge_request%5Bsource_branch%5D={head}&merge_request%5Btarget_branch%5D={base}"
            )
        }
        host if host.contains("bitbucket") => format!("https://{repo}/pull-requests/new?source={head}&dest={base}"),
        // GitHub's form, which Gitea and Forgejo share.
        _ => format!("https://{repo}/compare/{}...{}?expand=1", base.replace("%2F", "/"), head.replace("%2F", "/")),
    }
}
