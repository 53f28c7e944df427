//! What a request is about, and its URL.

use crate::model::ARGO_GROUP;

/// A collection, or with a name one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// Such as `apps/v1`.
    pub api_version: String,
    pub plural: String,
    /// Empty for all namespaces, and for kinds that have none.
    pub namespace: String,
    pub name: String,
    pub query: Vec<(&'static str, String)>,
}

impl Target {
    pub fn new(api_version: &str, plural: &str, namespace: &str) -> Self {
        Self { api_version: api_version.into(), plural: plural.into(), namespace: namespace.into(), ..Self::default() }
    }

    pub fn argo(plural: &str, namespace: &str) -> Self {
        Self::new(&format!("{ARGO_GROUP}/v1alpha1"), plural, namespace)
    }

    pub fn apps(namespace: &str) -> Self {
        Self::argo("applications", namespace)
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<String>) -> Self {
        self.query.push((key, value.into()));
        self
    }

    /// From the API server's cache: many times quicker than etcd, and at most a moment behind.
    pub fn cached(self) -> Self {
        self.with("resourceVersion", "0")
    }

    /// The same object as a collection of one, which is how it is watched.
    pub fn as_collection(&self) -> Self {
        match self.name.as_str() {
            "" => self.clone(),
            name => self.clone().named("").with("fieldSelector", format!("metadata.name={name}")),
        }
    }

    pub fn uri(&self) -> String {
        // Names come from records and manifests; one with a slash must not reach another path.
        let encode = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = if self.namespace.is_empty() { "" } else { "namespaces" };
        let place = [scope, &self.namespace, &self.plural, &self.name];
        let parts = [root].into_iter().chain(self.api_version.splitn(2, '/')).chain(place);
        let path: String = parts.filter(|part| !part.is_empty()).map(|part| format!("/{}", encode(part))).collect();
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        if query.is_empty() { path } else { format!("{path}?{query}") }
    }

    pub fn place(&self) -> String {
        match self.namespace.as_str() {
            "" => "across the cluster".into(),
            namespace => format!("in namespace {namespace}"),
        }
    }
}
