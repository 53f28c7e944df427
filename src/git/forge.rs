//! Opening a pull request: with `gh` or `glab` if the user has one, else by a URL.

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
            format!("--repo=https://{repo}"),
            format!("--source-branch={head}"),
            format!("--target-branch={base}"),
            format!("--title={title}"),
            format!("--description={body}"),
        ]
        .to_vec(),
    );
    let host = repo.split('/').next().unwrap_or_default();
    let tools = if host.contains("gitlab") {
        vec![glab]
    } else if host.contains("github") {
        vec![gh]
    } else {
        vec![gh, glab]
    };
    for (program, args) in tools {
        let running = Command::new(program).args::<_, String>(args).stdin(Stdio::null()).kill_on_drop(true).output();
        if let Ok(Ok(output)) = tokio::time::timeout(TIMEOUT, running).await
            && output.status.success()
            && let Some(url) =
                String::from_utf8_lossy(&output.stdout).split_whitespace().rfind(|word| word.starts_with("http"))
        {
            return Opened::At(url.into());
        }
    }
    Opened::Pending(page(request))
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
