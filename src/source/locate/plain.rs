//! Writing a hand edit into a plain manifest.

use super::search::Search;
use crate::base::Result;
use crate::git::normalize;
use crate::model::Change;
use crate::source::plain;

pub fn capture(search: &mut Search, index: usize, edit: &Change) -> Result<()> {
    if edit.is_made() {
        let folder = normalize("", &search.workspace.app.sources()[index].path)?;
        return search
            .attempt(edit, "nowhere yet", |workspace| plain::add_file(workspace, index, &folder, edit).map(drop))
            .map(drop);
    }
    let found = plain::locate(&search.workspace, index, &edit.resource)?;
    let from = found.cite(search.workspace.tree(index)?, edit);
    search.attempt(edit, &from, |workspace| found.write(workspace, index, edit))?;
    Ok(())
}
