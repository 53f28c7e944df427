//! Hand edits, saved on this machine before they are undone or left out.

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::store;
use crate::base::{Context, Result, text};
use crate::model::{AppId, Change};
use crate::ops::session::Session;
use crate::source::yaml;

/// One patch file for each resource, for `kubectl patch --patch-file`. Confidential edits are only named.
pub fn save(session: &Session, under: &str, app: &AppId, edits: &[Change]) -> Result<PathBuf> {
    let name = format!("{}_{}_{}", app.namespace, app.name, store::file_stamp(session));
    let folder = session.folders.state.join(under).join(name);
    let doing = format!("cannot save the edits in {}", folder.display());
    std::fs::create_dir_all(&folder).context(&doing)?;
    for edits in edits.chunk_by(|a, b| a.resource == b.resource) {
        let key = &edits[0].resource;
        let mut patch = json!({});
        edits.iter().filter(|edit| !edit.is_confidential()).for_each(|edit| edit.add_to_patch(&mut patch));
        text::clean_json(&mut patch);
        let comments: String = edits.iter().map(|edit| format!("# {}\n", text::clean(&edit.summary()))).collect();
        let file = folder.join(format!("{}_{}_{}.yaml", key.kind, key.namespace, key.name).replace('/', "-"));
        let mut file = store::append_to(&file).context(&doing)?;
        file.write_all((comments + &yaml::to_text(&patch)).as_bytes()).context(&doing)?;
    }
    Ok(folder)
}
