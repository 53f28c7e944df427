//! Asking the warden, through Argo CD's proxy extension.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::HeaderValue;
use serde::de::DeserializeOwned;

use super::Api;
use super::lines::Lines;
use crate::base::{Context, Error, Kind, Progress, Result, chain, locked};
use crate::model::errand::{PATH, TOKEN_HEADER, WARDEN_HEADER};
use crate::model::{AppId, Errand, Reply};

/// A warden at work says so more often than this.
const SILENCE: Duration = Duration::from_secs(30);
const RETRIES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];

impl Api {
    /// Every errand is safe to repeat, so after a broken connection it is.
    pub async fn errand<T: DeserializeOwned>(&self, errand: &Errand, tell: &(dyn Fn(Progress) + Sync)) -> Result<T> {
        let (mut retries, mut was_heard) = (RETRIES.iter(), false);
        loop {
            let error = match self.exchange(errand, tell).await {
                Ok(done) => return serde_json::from_value(done).context("cannot read the warden's answer"),
                Err(error) => error,
            };
            // The warden that broke off may have been the last.
            was_heard |= error.kind == Kind::Unavailable;
            match retries.next() {
                Some(pause) if was_heard && matches!(error.kind, Kind::Unavailable | Kind::NoWarden) => {
                    tell(Progress::Waiting(format!("{}; asking again", error.summary())));
                    tokio::time::sleep(*pause).await;
                }
                _ => return Err(error),
            }
        }
    }

    async fn exchange(&self, errand: &Errand, tell: &(dyn Fn(Progress) + Sync)) -> Result<serde_json::Value> {
        let mut response = self.post(errand).await?;
        if response.status() == 401 {
            // A call to Argo CD itself renews a token that has expired.
            self.object(&self.anchor(errand).await?.0.node()).await?;
            response = self.post(errand).await?;
        }
        if !response.headers().contains_key(WARDEN_HEADER) {
            return Err(missing_piece(response.status().as_u16(), &response.text().await.unwrap_or_default()));
        }
        let mut lines = Lines::of(response);
        loop {
            match lines.next(SILENCE).await? {
                Reply::Progress(Progress::Waiting(what)) if what.is_empty() => {}
                Reply::Progress(progress) => tell(progress),
                Reply::Done(value) => return Ok(value),
                Reply::Failed(error) => return Err(error),
            }
        }
    }

    /// The proxy wants an Application that the user may see, and its project. The warden ignores both.
    async fn anchor(&self, errand: &Errand) -> Result<(AppId, String)> {
        let app = match errand.apps().first() {
            Some(&app) => app.clone(),
            None => self.any().await?.ok_or_else(|| Error::new(Kind::NoWarden, "you may see no Application"))?,
        };
        if !locked(&self.projects).contains_key(&app) {
            self.object(&app.node()).await?;
        }
        let project = locked(&self.projects).get(&app).filter(|project| !project.is_empty()).cloned();
        Ok((app, project.unwrap_or("default".into())))
    }

    async fn post(&self, errand: &Errand) -> Result<Response> {
        let ((app, project), token) = (self.anchor(errand).await?, self.token.lock().await.clone());
        let secret = |text: &str| {
            let mut value = HeaderValue::from_str(text).context("cannot send the token")?;
            value.set_sensitive(true);
            Ok::<_, Error>(value)
        };
        let request = (self.with_headers(self.http.post(format!("{}/extensions/synchold{PATH}", self.login.url))))
            .header("cookie", secret(&format!("argocd.token={token}"))?)
            .header(TOKEN_HEADER, secret(&token)?)
            .header("argocd-application-name", format!("{}:{}", app.namespace, app.name))
            .header("argocd-project-name", project)
            .json(errand);
        let unreachable = |why: String| {
            Error::new(Kind::Unavailable, format!("cannot reach the warden through {}", self.login.url)).details([why])
        };
        // A read has no more patience than the command that it is a small part of.
        let limit = if errand.needs_sync() { SILENCE } else { SILENCE / 10 };
        match tokio::time::timeout(limit, request.send()).await {
            Ok(sent) => sent.map_err(|error| unreachable(chain(&error.without_url()))),
            Err(_) => Err(missing_piece(504, "")),
        }
    }
}

/// From an answer that is the proxy's, or the web UI's.
fn missing_piece(status: u16, body: &str) -> Error {
    let (what, mend): (&str, &[&str]) = match status {
        401 | 403 => (
            "Argo CD does not let you invoke the extension synchold",
            &["in argocd-rbac-cm, add to policy.csv:", "  p, YOUR-GROUP, extensions, invoke, synchold, allow"],
        ),
        404 if body.starts_with("Extension not found") => (
            "Argo CD has no extension synchold",
            &[
                "in argocd-cm, add to extension.config:",
                "  extensions:",
                "  - {name: synchold, backend: {services: [{url: 'http://synchold-warden:8080'}]}}",
            ],
        ),
        500.. => (
            "the warden does not answer Argo CD",
            &[
                "it has to run with --serve, behind its Service:",
                "  synchold manifests warden --image IMAGE | kubectl apply -f -",
            ],
        ),
        _ => (
            "Argo CD's proxy extensions are off",
            &[
                "in argocd-cmd-params-cm, set this and restart argocd-server:",
                "  server.enable.proxy.extension: \"true\"",
            ],
        ),
    };
    Error::new(Kind::NoWarden, format!("a login needs the warden for that, and {what}")).details(mend).hint(
        "ask the platform team for this; `synchold manifests` prints all of it. \
         Meanwhile `synchold edit APP` changes Git first, and needs no hold",
    )
}
