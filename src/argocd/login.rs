//! Finding the user's Argo CD login.

use std::env;
use std::path::PathBuf;

use serde_json::Value;

use crate::model::error::{Error, Result};
use crate::model::json;

/// It has no `Debug` or `Display`, since it holds a token.
#[derive(Clone)]
pub struct Login {
    /// Scheme, host and root path.
    pub url: String,
    pub(super) token: String,
    pub(super) insecure: bool,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn config_path() -> Option<PathBuf> {
    let home = etcetera::home_dir().ok()?;
    let legacy = Some(home.join(".argocd")).filter(|dir| dir.exists());
    let xdg = || variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from).join("argocd");
    Some(variable("ARGOCD_CONFIG_DIR").map(PathBuf::from).or(legacy).unwrap_or_else(xdg).join("config"))
}

impl Login {
    /// `None` when the user has not logged in, or uses `--core`.
    pub fn find() -> Result<Option<Self>> {
        let text = config_path().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let file: Option<Value> =
            serde_saphyr::from_str(&text).map_err(|_| Error::failed("argocd's config file is not valid YAML"))?;
        let file = file.unwrap_or_default();
        let entry = |list: &str, by: &str, is: &str| {
            json::items(&file, list).iter().find(|entry| entry[by] == is).unwrap_or(&Value::Null)
        };
        let context = entry("/contexts", "name", json::text(&file, "/current-context"));
        let host = variable("ARGOCD_SERVER").unwrap_or_else(|| json::text(context, "/server").to_owned());
        let server = entry("/servers", "server", &host);
        // The file's token goes only to the server that it was issued by.
        let stored = entry("/users", "name", json::text(context, "/user"))["auth-token"]
            .as_str()
            .filter(|_| context["server"] == host);
        let Some(token) = variable("ARGOCD_AUTH_TOKEN").or(stored.map(str::to_owned)) else { return Ok(None) };
        if host.is_empty() || server["core"] == true {
            return Ok(None);
        }
        let options = shlex::split(&variable("ARGOCD_OPTS").unwrap_or_default()).unwrap_or_default();
        let flag = |key: &str, option: &str| server[key] == true || options.iter().any(|word| word == option);
        let scheme = if flag("plain-text", "--plaintext") { "http" } else { "https" };
        let url = format!("{scheme}://{host}/{}", json::text(server, "/grpc-web-root-path").trim_matches('/'));
        Ok(Some(Self { url: url.trim_end_matches('/').into(), token, insecure: flag("insecure", "--insecure") }))
    }
}
