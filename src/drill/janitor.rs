//! Cleaning up after a drill on a real cluster, also when the drill was killed.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::stage::Names;
use crate::base::{Context, Result};
use crate::ops::Session;
use crate::ops::state::{local_warden, store};

const SUFFIX: &str = ".drill";

/// A file that names what a drill makes. It is locked for as long as the drill's process lives.
pub struct Note {
    path: PathBuf,
    _lock: File,
}

/// Leaves the note before anything is made, and starts the process that waits for its lock.
pub fn hire(session: &Session, names: &Names) -> Result<Note> {
    let (name, doing) = (format!("{}{SUFFIX}", names.app), "cannot note what the drill makes");
    let mut file = store::open(session, &name)?;
    file.lock().and_then(|()| file.write_all(serde_json::json!(names).to_string().as_bytes())).context(doing)?;
    local_warden::detach(session, ["drill".into(), "--clean".into(), format!("--after={name}")])?;
    Ok(Note { path: store::folder(session)?.join(name), _lock: file })
}

impl Note {
    /// Once everything is gone.
    pub fn tear_up(self) {
        std::fs::remove_file(&self.path).ok();
    }
}

/// Removes what drills that are no longer running have left, and names those. With `after`, it first waits for that one.
pub async fn sweep(session: &Session, after: Option<&str>) -> Result<Vec<String>> {
    let mut swept = Vec::new();
    let notes = std::fs::read_dir(store::folder(session)?).context("cannot look for earlier drills")?.flatten();
    let is_wanted = |name: &str| name.ends_with(SUFFIX) && after.is_none_or(|after| after == name);
    for note in notes.filter(|note| note.file_name().to_str().is_some_and(is_wanted)) {
        let Ok(lock) = File::open(note.path()) else { continue };
        let ended = if after.is_some() { lock.lock().is_ok() } else { lock.try_lock().is_ok() };
        let read = || serde_json::from_slice::<Names>(&std::fs::read(note.path()).ok()?).ok();
        if ended && let Some(names) = read() {
            names.remove(session).await?;
            Note { path: note.path(), _lock: lock }.tear_up();
            swept.push(names.app);
        }
    }
    Ok(swept)
}
