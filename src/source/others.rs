//! The other Applications, each cut down to what says which files it reads.

use serde_json::{Value, json};

use super::kustomize;
use crate::base::{Result, json, text};
use crate::model::{App, Source};

/// Every Application that the user can list, as a sketch. One that matters is read whole.
pub struct Others {
    pub sketches: Vec<App>,
    pub whole: Box<Read>,
}

/// It blocks.
type Read = dyn Fn(&App) -> Result<App> + Send + Sync;

impl Default for Others {
    fn default() -> Self {
        Self { sketches: Vec::new(), whole: Box::new(|app| Ok(app.clone())) }
    }
}

impl std::ops::Deref for Others {
    type Target = [App];

    fn deref(&self) -> &[App] {
        &self.sketches
    }
}

/// It reads the same files. It has no values, parameters, patches or passwords, so it may be stored.
pub fn sketch(source: &Source) -> Source {
    let helm = |options: &Value| {
        let is_file = |name: &&Value| name.as_str().is_some_and(|name| !name.contains("://"));
        let values = Vec::from_iter(json::items(options, "/valueFiles").iter().filter(is_file));
        let files = json::items(options, "/fileParameters").iter().map(|one| &one["path"]).filter(is_file);
        json!({"valueFiles": values, "fileParameters": Vec::from_iter(files.map(|path| json!({"path": path})))})
    };
    Source {
        repo_url: text::hide_passwords(&source.repo_url).into(),
        directory: source.directory.as_ref().map(|_| json!({})),
        plugin: source.plugin.as_ref().map(|_| json!({})),
        kustomize: source.kustomize.as_ref().map(|options| json!({"resources": kustomize::references(options)})),
        helm: source.helm.as_ref().map(helm),
        ..source.clone()
    }
}
