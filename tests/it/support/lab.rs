//! The running lab, and HTTP calls to its two APIs as their administrator.

use std::path::PathBuf;
use std::sync::LazyLock;

use reqwest::{Certificate, Client, Method, RequestBuilder};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use super::wait::DEADLINE;

pub struct Lab {
    pub dir: PathBuf,
    pub git_url: String,
    pub kube_url: String,
    /// Whether the CRD knows `automated.enabled`.
    pub has_enabled: bool,
    pub argocd_url: String,
    argocd_token: String,
    client: Client,
    runtime: Runtime,
}

/// A successful answer's body, or a refusal in words.
pub type Answer = Result<Value, String>;

pub fn lab() -> &'static Lab {
    static LAB: LazyLock<Lab> = LazyLock::new(Lab::from_env);
    &LAB
}

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run these tests with tests/run"))
}

impl Lab {
    fn from_env() -> Self {
        let dir = PathBuf::from(setting("LAB_DIR"));
        let read = |file| std::fs::read_to_string(dir.join(file)).unwrap();
        let login: Value = serde_saphyr::from_str(&read("argocd/config")).unwrap();
        #[expect(deprecated, reason = "ring is the provider that the product is built with")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let authority = Certificate::from_pem_bundle(read("certs/apiserver.crt").as_bytes()).unwrap();
        Self {
            git_url: setting("LAB_GIT"),
            kube_url: setting("LAB_KUBE"),
            has_enabled: !setting("LAB_ARGOCD").starts_with("2."),
            argocd_url: setting("LAB_API"),
            argocd_token: login["users"][0]["auth-token"].as_str().unwrap().into(),
            client: Client::builder().no_proxy().no_gzip().tls_certs_only(authority).timeout(DEADLINE).build().unwrap(),
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap(),
            dir,
        }
    }

    fn kube(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.kube_url)).bearer_auth("admin-token")
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(self.kube(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.send(self.kube(Method::POST, path).json(body))
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.send(self.kube(Method::DELETE, path))
    }

    /// `style` is `merge` or `strategic-merge`.
    pub fn patch(&self, path: &str, style: &str, manager: &str, body: &Value) -> Answer {
        let request = self.kube(Method::PATCH, path).query(&[("fieldManager", manager)]);
        self.send(request.header("Content-Type", format!("application/{style}-patch+json")).json(body))
    }

    pub fn post_to_argocd(&self, path: &str, body: &Value) -> Answer {
        self.send(self.client.post(format!("{}{path}", self.argocd_url)).bearer_auth(&self.argocd_token).json(body))
    }

    /// Gives the status and the body, whatever they are.
    pub fn post_raw(&self, url: &str, headers: &[(&str, &str)], body: Vec<u8>) -> (u16, String) {
        let request =
            headers.iter().fold(self.client.post(url), |request, (name, value)| request.header(*name, *value));
        let exchange = async {
            let response = request.body(body).send().await?;
            Ok::<_, reqwest::Error>((response.status().as_u16(), response.text().await?))
        };
        self.runtime.block_on(exchange).unwrap_or_else(|error| (0, error.to_string()))
    }

    /// A page of text from a server that a test started.
    pub fn fetch(&self, url: &str) -> String {
        self.runtime.block_on(async { self.client.get(url).send().await?.text().await }).unwrap()
    }

    fn send(&self, request: RequestBuilder) -> Answer {
        let exchange = async {
            let response = request.send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.text().await?))
        };
        match self.runtime.block_on(exchange) {
            Ok((status, body)) if status.is_success() => Ok(serde_json::from_str(&body).unwrap()),
            Ok((status, body)) => Err(format!("{status}: {body}")),
            Err(error) => Err(format!("the lab does not answer: {error:?}")),
        }
    }
}
