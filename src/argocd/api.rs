//! The calls that synchold makes to Argo CD's API.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use reqwest::{Certificate, Identity, Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::Login;
use crate::base::clock::Clock;
use crate::base::{Context, Error, Kind, Result, chain, clean, json, secrets};
use crate::model::{App, AppId, Key, object};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Argo CD gives its own renderers 90 s.
const TIMEOUT: Duration = Duration::from_secs(100);
/// A request that takes longer than this is either a slow render or a frozen server. Asking for the version tells which.
const SLOW: Duration = Duration::from_millis(1000);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(30);

pub(super) type Query<'a> = &'a [(&'a str, String)];

pub struct Api {
    pub(super) login: Login,
    pub(super) token: Mutex<String>,
    /// The token is someone else's, so no login on this machine may take its place.
    borrowed: bool,
    pub(super) http: reqwest::Client,
    confirmed: OnceCell<()>,
    user: OnceCell<String>,
    clock: Clock,
    /// The project of each Application that has been read by name.
    pub(super) projects: std::sync::Mutex<BTreeMap<AppId, String>>,
    /// So that one command does not wait for a dead server or a dead login at each of its steps.
    down: Arc<Mutex<Option<(Instant, Error)>>>,
}

/// Loading the system's roots takes longer than a request, so plain HTTP goes without.
pub fn client_for(url: &str) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder();
    if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }
}

/// A name from a request or a record must not reach another path.
pub(super) fn encode(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace("..", "%2E%2E")
}

pub(super) fn chunks(response: Response) -> BoxStream<'static, std::io::Result<Bytes>> {
    let next = |mut response: Response| async move {
        let chunk = response.chunk().await.map_err(|error| std::io::Error::other(chain(&error.without_url())))?;
        Ok(chunk.map(|chunk| (chunk, response)))
    };
    futures::stream::try_unfold(response, next).boxed()
}

fn naming(key: &Key, version: &str) -> Vec<(&'static str, String)> {
    let (Key { group, kind, namespace, name }, version) = (key.clone(), version.to_owned());
    vec![("group", group), ("version", version), ("kind", kind), ("namespace", namespace), ("resourceName", name)]
}

impl Api {
    pub fn new(login: Login) -> Result<Self> {
        let doing = "cannot set up the connection to Argo CD";
        // A redirect leads to a login page, which must not get the headers.
        let mut http =
            client_for(&login.url).connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        http = if login.insecure {
            http.tls_certs_only([]).tls_danger_accept_invalid_certs(true)
        } else {
            http.tls_certs_merge(Certificate::from_pem_bundle(&login.authority).context(doing)?)
        };
        if !login.identity.is_empty() {
            http = http.identity(Identity::from_pem(&login.identity).context(doing)?);
        }
        Ok(Self::over(http.build().context(doing)?, login))
    }

    fn over(http: reqwest::Client, login: Login) -> Self {
        let (token, (confirmed, user, clock, projects, down)) = (Mutex::new(login.token.clone()), Default::default());
        Self { login, token, borrowed: false, http, confirmed, user, clock, projects, down }
    }

    /// The same server, as the owner of `token`. Only the result has the token.
    pub fn as_bearer_of(&self, token: &str) -> Self {
        Self { borrowed: true, ..Self::over(self.http.clone(), Login { token: token.into(), ..self.login.clone() }) }
    }

    /// For a session whose Applications come from here.
    pub fn trusted(self) -> Self {
        Self { confirmed: OnceCell::new_with(Some(())), ..self }
    }

    pub fn url(&self) -> &str {
        &self.login.url
    }

    /// Argo CD's time, as of its last answer.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Who Argo CD takes us for. An anonymous visitor is nobody.
    pub async fn user(&self) -> Result<&str> {
        let ask = async || {
            let info = self.json(self.call(Method::GET, "/session/userinfo")).await?;
            match json::text(&info, "/username") {
                name if info["loggedIn"] == true && !name.is_empty() => Ok(clean(name)),
                _ => Err(self.expired()),
            }
        };
        self.user.get_or_try_init(ask).await.map(String::as_str)
    }

    /// Whether Argo CD's RBAC allows `sync` on it.
    pub async fn may_sync(&self, app: &App) -> Result<bool> {
        let (project, name) = (if app.spec.project.is_empty() { "default" } else { &app.spec.project }, app.name());
        let path = format!("/account/can-i/applications/sync/{}/{name}", encode(project));
        Ok(self.json(self.call(Method::GET, &path)).await?["value"] == "yes")
    }

    pub(super) fn expired(&self) -> Error {
        let hint = "run `argocd relogin`, or `argocd login`";
        if self.borrowed {
            refused!("Argo CD does not accept that token").hint(hint)
        } else {
            failed!("the Argo CD login has expired; `argocd relogin` renews it").hint(hint)
        }
    }

    /// The login and the kube context are chosen apart, and may be of different installations.
    pub async fn confirm(&self, app: &App) -> Result<()> {
        let check = async || {
            if object::uid(&self.json(self.request(Method::GET, app, "", &[])).await?) == app.metadata.uid {
                Ok(())
            } else {
                Err(failed!("the login is to another Argo CD ({})", self.login.url))
            }
        };
        // Not found would pass for a resource that is missing.
        self.confirmed.get_or_try_init(check).await.map(drop).map_err(|error| Error { kind: Kind::Failed, ..error })
    }

    pub async fn version(&self) -> Result<String> {
        Ok(json::text(&self.json(self.http.get(format!("{}/api/version", self.login.url))).await?, "/Version").into())
    }

    /// The cluster that the Application deploys to, as Argo CD has it registered.
    pub async fn cluster(&self, app: &App) -> Result<Value> {
        let to = &app.spec.destination;
        let filter = if to.server.is_empty() { ("name", &to.name) } else { ("server", &to.server) };
        self.confirm(app).await?;
        let found = self.json(self.call(Method::GET, "/clusters").query(&[filter])).await?;
        Ok(found["items"][0].clone())
    }

    pub async fn manifests(&self, app: &App, revisions: &[String]) -> Result<Vec<Value>> {
        let at = |(revision, n): (&String, u32)| [("revisions", revision.clone()), ("sourcePositions", n.to_string())];
        let query: Vec<_> = match revisions {
            [revision] if app.spec.sources.is_empty() => vec![("revision", revision.clone())],
            _ => revisions.iter().zip(1..).flat_map(at).collect(),
        };
        let answer = self.get(app, "/manifests", &query).await?;
        let texts = json::items(&answer, "/manifests").iter().filter_map(Value::as_str);
        texts.map(|text| serde_json::from_str(text).context("cannot read a manifest from Argo CD")).collect()
    }

    /// The manifests that the controller last compared. They have no hooks.
    pub async fn compared(&self, app: &App) -> Result<Vec<Value>> {
        let answer = self.get(app, "/managed-resources", &[("fields", "items.targetState".into())]).await?;
        let texts = json::items(&answer, "/items").iter().filter_map(|item| item["targetState"].as_str());
        texts.map(|text| serde_json::from_str(text).context("cannot read a manifest from Argo CD")).collect()
    }

    /// A live object, if Argo CD has it among the Application's.
    pub async fn resource(&self, app: &App, key: &Key, version: &str) -> Result<Option<Value>> {
        match self.get(app, "/resource", &naming(key, version)).await {
            Err(error) if error.cause.contains("not found as part of application") || error.kind == Kind::NotFound => {
                Ok(None)
            }
            answer => {
                serde_json::from_str(json::text(&answer?, "/manifest")).context("cannot read a resource from Argo CD")
            }
        }
    }

    pub async fn patch_resource(&self, app: &App, key: &Key, version: &str, patch: &Value) -> Result<()> {
        self.confirm(app).await?;
        let query = [naming(key, version), vec![("patchType", "application/merge-patch+json".into())]].concat();
        self.json(self.request(Method::POST, app, "/resource", &query).json(&patch.to_string())).await.map(drop)
    }

    pub async fn delete_resource(&self, app: &App, key: &Key, version: &str) -> Result<()> {
        self.confirm(app).await?;
        let request = self.request(Method::DELETE, app, "/resource", &naming(key, version));
        self.json(request.header("content-type", "application/json")).await.map(drop)
    }

    /// Argo CD cannot be asked about its finer rights, so this sends a patch that no object passes.
    pub async fn may_patch(&self, app: &App, key: &Key, version: &str) -> bool {
        let query = [naming(key, version), vec![("patchType", "application/json-patch+json".into())]].concat();
        let request = self
            .request(Method::POST, app, "/resource", &query)
            .json(r#"[{"op": "test", "path": "/kind", "value": ""}]"#);
        !self.json(request).await.is_err_and(|refusal| refusal.kind == Kind::Forbidden)
    }

    /// Reads `path` under the Application.
    pub async fn get(&self, app: &App, path: &str, query: Query<'_>) -> Result<Value> {
        let (confirmed, answer) =
            tokio::join!(self.confirm(app), self.json(self.request(Method::GET, app, path, query)));
        confirmed.and(answer)
    }

    /// Reads `path` for as long as Argo CD writes to it.
    pub async fn stream(&self, app: &App, path: &str, query: Query<'_>) -> Result<BoxStream<'static, Result<Vec<u8>>>> {
        self.confirm(app).await?;
        let response = self.send(self.request(Method::GET, app, path, query)).await?;
        Ok(chunks(response).map(|chunk| chunk.map(Vec::from).context("the connection to Argo CD broke")).boxed())
    }

    pub(super) fn call(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v1{path}", self.login.url))
    }

    pub(super) fn request(&self, method: Method, app: &App, path: &str, query: Query) -> RequestBuilder {
        // With the project named, Argo CD answers 404 for what is missing, and not 403.
        let scope = [("appNamespace", &app.metadata.namespace), ("project", &app.spec.project)];
        self.call(method, &format!("/applications/{}{path}", encode(&app.metadata.name))).query(&scope).query(query)
    }

    pub(super) async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let answer = self.send(request.timeout(TIMEOUT)).await?.json().await;
        answer.map_err(reqwest::Error::without_url).context("cannot read Argo CD's answer")
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        if let Some((since, error)) = &mut *self.down.lock().await {
            if since.elapsed() > RETRY_AFTER {
                // In the background, so that nobody waits for the same dead server twice.
                let (ping, down) = (self.ping(), self.down.clone());
                *since = Instant::now();
                tokio::spawn(async move {
                    if ping.await {
                        down.lock().await.take();
                    }
                });
            }
            return Err(error.clone());
        }
        let frozen = async {
            tokio::time::sleep(SLOW).await;
            while self.ping().await {
                tokio::time::sleep(SLOW * 3).await;
            }
            Err(failed!("Argo CD at {} does not answer", self.login.url))
        };
        let sent = tokio::select! { sent = self.send_logged_in(request) => sent, frozen = frozen => frozen };
        if let Err(error) = &sent {
            *self.down.lock().await = Some((Instant::now(), error.clone()));
        }
        let response = sent?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let message =
            secrets::without_helm_parameters(json::text(&response.json().await.unwrap_or_default(), "/message"));
        let kind = match status.as_u16() {
            404 if !message.is_empty() => Kind::NotFound,
            403 => Kind::Forbidden,
            409 => Kind::Conflict,
            _ => Kind::Failed,
        };
        Err(Error::new(kind, format!("Argo CD at {} answered {status}: {message}", self.login.url)))
    }

    /// Any answer will do, a refusal too.
    fn ping(&self) -> impl Future<Output = bool> + use<> {
        let sent = self.http.get(format!("{}/api/version", self.login.url)).timeout(PING_TIMEOUT).send();
        async { sent.await.is_ok() }
    }

    pub(super) fn with_headers(&self, request: RequestBuilder) -> RequestBuilder {
        let headers = self.login.headers.iter().filter_map(|header| header.split_once(':'));
        headers.fold(request, |request, (name, value)| request.header(name.trim(), value.trim()))
    }

    async fn send_logged_in(&self, request: RequestBuilder) -> Result<Response> {
        let request = self.with_headers(request);
        let mut token = self.token.lock().await.clone();
        for may_renew in [true, false] {
            if !may_renew || self.borrowed || !super::login::has_expired(&token, self.now()) {
                let request = request.try_clone().ok_or_else(|| failed!("a header in ARGOCD_OPTS is not valid"))?;
                let sent = Timestamp::now();
                let response = request.bearer_auth(&token).send().await.map_err(reqwest::Error::without_url);
                let response = response.context(format_args!("cannot reach Argo CD at {}", self.login.url))?;
                if let Some(date) = response.headers().get("date").and_then(|date| date.to_str().ok()) {
                    self.clock.observe(date, sent, Timestamp::now());
                }
                if response.status() != 401 {
                    return Ok(response);
                }
            }
            let mut current = self.token.lock().await;
            if may_renew && !self.borrowed && *current == token {
                *current = self.login.renewed_token().await.unwrap_or(token);
            }
            token = current.clone();
        }
        Err(self.expired())
    }
}
