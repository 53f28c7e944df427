//! Finding the user's Argo CD login, as the `argocd` command does.

use std::env;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;

use crate::base::{Context, Result, json};

/// It has no `Debug` or `Display`, since it holds a token.
#[derive(Clone)]
pub struct Login {
    /// Scheme, host and root path.
    pub url: String,
    pub(super) token: String,
    pub(super) insecure: bool,
    /// In PEM: whom to trust, and a client certificate with its key.
    pub(super) authority: Vec<u8>,
    pub(super) identity: Vec<u8>,
    pub(super) headers: Vec<String>,
    pub(super) context: String,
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

/// By the JWT's own word. Argo CD takes an expired one for an anonymous visitor wherever it admits those.
pub(super) fn has_expired(token: &str, now: jiff::Timestamp) -> bool {
    let claims = token.split('.').nth(1).and_then(|claims| BASE64_URL_SAFE_NO_PAD.decode(claims).ok());
    let claims: Value = serde_json::from_slice(&claims.unwrap_or_default()).unwrap_or_default();
    claims["exp"].as_i64().is_some_and(|end| end <= now.as_second())
}

/// The flags in `ARGOCD_OPTS`.
struct Options(Vec<String>);

impl Options {
    fn all(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(n, word)| match word.strip_prefix(flag)? {
            "" => Some(self.0.get(n + 1).map_or("", String::as_str)),
            rest => rest.strip_prefix('='),
        })
    }

    fn value(&self, flag: &str) -> Option<String> {
        self.all(flag).last().map(str::to_owned)
    }

    fn is_on(&self, flag: &str) -> bool {
        self.value(flag).is_some_and(|value| value != "false")
    }
}

impl Login {
    /// `None` when the user has not logged in, or reaches Argo CD through Kubernetes.
    pub fn find() -> Result<Option<Self>> {
        Ok(Self::read()?.filter(|login| !login.token.is_empty()))
    }

    /// Where Argo CD is and how to reach it, with no token.
    pub fn server() -> Result<Option<Self>> {
        Ok(Self::read()?.map(|login| Self { token: String::new(), ..login }))
    }

    fn read() -> Result<Option<Self>> {
        let options = Options(shlex::split(&variable("ARGOCD_OPTS").unwrap_or_default()).unwrap_or_default());
        let path = options.value("--config").map(PathBuf::from).or_else(config_path);
        let text = path.and_then(|path| std::fs::read_to_string(path).ok());
        let file: Option<Value> = serde_saphyr::from_str(&text.unwrap_or_default())
            .map_err(|_| failed!("argocd's config file is not valid YAML"))?;
        let file = file.unwrap_or_default();
        let entry = |list: &str, by: &str, is: &str| {
            json::items(&file, list).iter().find(|entry| entry[by] == is).unwrap_or(&Value::Null)
        };
        let chosen = options.value("--argocd-context").unwrap_or(json::text(&file, "/current-context").into());
        let context = entry("/contexts", "name", &chosen);
        let host = options.value("--server").or(variable("ARGOCD_SERVER"));
        let host = host.unwrap_or_else(|| json::text(context, "/server").to_owned());
        let server = entry("/servers", "server", &host);
        // The file's token goes only to the server that it was issued by.
        let user = entry("/users", "name", json::text(context, "/user"));
        let stored = if context["server"] == host { user["auth-token"].as_str() } else { None };
        let token = options.value("--auth-token").or(variable("ARGOCD_AUTH_TOKEN")).or(stored.map(str::to_owned));
        let is_on = |key: &str, flag: &str| server[key] == true || options.is_on(flag);
        let token = token.unwrap_or_default();
        if host.is_empty() || is_on("core", "--core") || options.is_on("--port-forward") {
            return Ok(None);
        }
        // Newer versions of `argocd` store a path, under the key without `-data`.
        let stored_path = |key: &str| {
            server[key.trim_end_matches("-data")].as_str().filter(|path| !path.is_empty()).map(str::to_owned)
        };
        let pem = |key: &str, flag: &str| match options.value(flag).or_else(|| stored_path(key)) {
            Some(path) => std::fs::read(&path).context(format_args!("cannot read {path}")),
            None => BASE64_STANDARD
                .decode(server[key].as_str().unwrap_or_default())
                .context(format_args!("cannot read argocd's {key}")),
        };
        let scheme = if is_on("plain-text", "--plaintext") { "http" } else { "https" };
        let root = options.value("--grpc-web-root-path").unwrap_or(json::text(server, "/grpc-web-root-path").into());
        let headers = options.all("--header").chain(options.all("-H")).flat_map(|list| list.split(','));
        Ok(Some(Self {
            url: format!("{scheme}://{host}/{}", root.trim_matches('/')).trim_end_matches('/').into(),
            token,
            insecure: is_on("insecure", "--insecure"),
            authority: pem("certificate-authority-data", "--server-crt")?,
            identity: [
                pem("client-certificate-data", "--client-crt")?,
                pem("client-certificate-key-data", "--client-crt-key")?,
            ]
            .concat(),
            headers: headers.map(str::to_owned).collect(),
            context: chosen.clone(),
        }))
    }

    /// `argocd` renews an SSO token whenever it runs, and stores the new one.
    pub(super) async fn renewed_token(&self) -> Option<String> {
        let mut command = tokio::process::Command::new("argocd");
        // It does not take this flag from `ARGOCD_OPTS`.
        command.args((!self.context.is_empty()).then(|| format!("--argocd-context={}", self.context)));
        let running =
            command.args(["account", "get-user-info"]).stdin(std::process::Stdio::null()).kill_on_drop(true).output();
        tokio::time::timeout(std::time::Duration::from_secs(10), running).await.ok()?.ok()?;
        Self::find().ok()?.filter(|fresh| fresh.url == self.url).map(|fresh| fresh.token)
    }
}
