//! Where synchold keeps things: a ConfigMap in Argo CD's namespace, and files for each cluster on this machine.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::{Context, Kind, Result};
use crate::cluster::Target;
use crate::ops::session::Session;

/// This machine's folder for the session's cluster.
pub fn folder(session: &Session) -> Result<PathBuf> {
    let host = session.cluster.server.split_once("://").map_or("", |(_, host)| host.rsplit('@').next().unwrap_or(host));
    let folder = session.folders.state.join("clusters").join(safe_name(host));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.context(format_args!("cannot make {}", folder.display()))?;
    Ok(folder)
}

/// Fit for a file or a ConfigMap's key.
pub fn safe_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

/// A new file is the user's alone.
pub fn append_to(path: &std::path::Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

/// Opens one of those files for appending.
pub fn open(session: &Session, name: &str) -> Result<File> {
    let path = folder(session)?.join(name);
    append_to(&path).context(format_args!("cannot open {}", path.display()))
}

/// The time, for the name of a file or a folder.
pub fn file_stamp(session: &Session) -> String {
    session.now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string()
}

/// Saves work that did not get into Git, and says where.
pub fn keep(session: &Session, name: &str, text: &str) -> Option<String> {
    open(session, name).ok()?.write_all(text.as_bytes()).ok()?;
    Some(folder(session).ok()?.join(name).display().to_string())
}

pub type Data = BTreeMap<String, String>;

fn data(config_map: &Value) -> Data {
    Data::deserialize(&config_map["data"]).unwrap_or_default()
}

pub async fn read(session: &Session, namespace: &str, name: &str) -> Result<Data> {
    Ok(data(&session.cluster.find(&Target::new("v1", "configmaps", namespace).named(name)).await?.unwrap_or_default()))
}

/// Sets keys, or with null removes them, and gives what the ConfigMap then holds. Writers of different keys never conflict.
pub async fn put(session: &Session, namespace: &str, name: &str, keys: Value) -> Result<Data> {
    let (all, patch) = (Target::new("v1", "configmaps", namespace), json!({"data": keys}));
    let one = all.clone().named(name);
    let written = match session.cluster.patch(&one, &patch).await {
        Err(error) if error.kind == Kind::NotFound => {
            let made = session.cluster.create(&all, &json!({"metadata": {"name": name}})).await;
            made.map(drop).or_else(|error| if error.kind == Kind::Conflict { Ok(()) } else { Err(error) })?;
            session.cluster.patch(&one, &patch).await
        }
        written => written,
    };
    Ok(data(&written?))
}
