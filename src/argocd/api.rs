//! The calls that synchold makes to Argo CD's API.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::Login;
use crate::model::app::App;
use crate::model::error::{Context, Error, Kind, Result};
use crate::model::{json, object};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Argo CD gives its own renderers 90 s.
const TIMEOUT: Duration = Duration::from_secs(100);

const RETRY_AFTER: Duration = Duration::from_secs(30);

pub struct Api {
    login: Login,
    http: reqwest::Client,
    confirmed: OnceCell<()>,
    /// So that one command does not wait for a dead server at each of its steps.
    down: Mutex<Option<(Instant, Error)>>,
}

/// Loading the system's roots takes longer than a request, so plain HTTP goes without.
pub fn client_for(url: &str) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder();
    if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }
}

impl Api {
    pub fn new(login: Login) -> Result<Self> {
        let mut http = client_for(&login.url).connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT);
        if login.insecure {
            http = http.tls_certs_only([]).tls_danger_accept_invalid_certs(true);
        }
        Ok(Self {
            http: http.build().context("cannot set up the connection to Argo CD")?,
            login,
            confirmed: OnceCell::new(),
            down: Mutex::new(None),
        })
    }

    /// The login and the kube context are chosen apart, and may be of different installations.
    pub async fn confirm(&self, app: &App) -> Result<()> {
        match object::uid(&self.send(app, "", &[]).await?) == app.metadata.uid {
            true => Ok(()),
            false => Err(Error::failed(format!("the login is to another Argo CD ({})", self.login.url))),
        }
    }

    pub async fn version(&self) -> Result<String> {
        Ok(json::text(&self.exchange(self.http.get(format!("{}/api/version", self.login.url))).await?, "/Version")
            .into())
    }

    pub async fn manifests(&self, app: &App, revisions: &[String]) -> Result<Vec<Value>> {
        let query: Vec<_> = match revisions {
            [revision] if app.spec.sources.is_empty() => vec![("revision", revision.clone())],
            _ => (revisions.iter().zip(1..))
                .flat_map(|(revision, position)| {
                    [("revisions", revision.clone()), ("sourcePositions", position.to_string())]
                })
                .collect(),
        };
        let answer = self.get(app, "/manifests", &query).await?;
        let texts = json::items(&answer, "/manifests").iter().filter_map(Value::as_str);
        texts.map(|text| serde_json::from_str(text).context("cannot read a manifest from Argo CD")).collect()
    }

    async fn get(&self, app: &App, path: &str, query: &[(&str, String)]) -> Result<Value> {
        let confirmed = self.confirmed.get_or_try_init(|| self.confirm(app));
        Ok(tokio::try_join!(confirmed, self.send(app, path, query))?.1)
    }

    async fn send(&self, app: &App, path: &str, query: &[(&str, String)]) -> Result<Value> {
        let url = format!("{}/api/v1/applications/{}{path}", self.login.url, app.metadata.name);
        // With the project named, Argo CD answers 404 for what is missing, and not 403.
        let request = (self.http.get(url))
            .query(&[("appNamespace", &app.metadata.namespace), ("project", &app.spec.project)])
            .query(query);
        self.exchange(request).await
    }

    async fn exchange(&self, request: reqwest::RequestBuilder) -> Result<Value> {
        if let Some((_, error)) = self.down.lock().await.as_ref().filter(|(since, _)| since.elapsed() < RETRY_AFTER) {
            return Err(error.clone());
        }
        let response = request.bearer_auth(&self.login.token).send().await.map_err(reqwest::Error::without_url);
        let response = response.context(format_args!("cannot reach Argo CD at {}", self.login.url));
        *self.down.lock().await = response.as_ref().err().map(|error| (Instant::now(), error.clone()));
        let response = response?;
        let status = response.status();
        let answer = response.json::<Value>().await.map_err(reqwest::Error::without_url);
        let message = answer.as_ref().map_or("", |answer| json::text(answer, "/message")).to_owned();
        match status.as_u16() {
            200 => answer.context("cannot read Argo CD's answer"),
            401 => Err(Error::failed("the Argo CD login has expired").hint("run `argocd relogin`")),
            404 => Err(Error::new(Kind::NotFound, format!("Argo CD at {} says: {message}", self.login.url))),
            _ => Err(Error::failed(format!("Argo CD answered {status}: {message}"))),
        }
    }
}
