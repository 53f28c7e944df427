//! From hand edits to file edits that are proved to produce them.

use super::proposal::Proposal;
use super::render::{Checkout, Tool};
use super::search::Search;
use super::{helm, impact, kustomize, plain};
use crate::git::normalize;
use crate::model::app::App;
use crate::model::diff::Change;
use crate::model::error::{Error, Result};

/// `others` are the Applications that may read the same files. `file` is the user's choice of where to write.
pub fn propose(checkout: &Checkout, edits: &[Change], file: Option<&str>, others: &[App]) -> Result<Proposal> {
    edits.iter().try_for_each(refuse_secrets)?;
    let file = file.map(|file| normalize("", file)).transpose()?;
    let workspace = checkout.open()?;
    let readers = impact::Readers::of(&workspace, others);
    let is_shared = |path: &str| readers.reading(path).next().is_some();
    let mut search = Search::new(workspace, edits, file.as_deref(), &is_shared)?;
    for edit in edits {
        let declares = |index: &usize| search.renderings[*index].contains_key(&edit.resource);
        let index = (0..search.renderings.len()).rfind(declares);
        // An earlier edit may have renamed a generated resource.
        let index = index.or_else(|| {
            (0..search.renderings.len()).rfind(|&index| search.workspace.tool(index) == Ok(Tool::Kustomize))
        });
        match index.filter(|_| !search.has(edit)).map(|index| Ok((index, search.workspace.tool(index)?))).transpose()? {
            Some((index, Tool::Kustomize)) => kustomize::capture(&mut search, index, edit)?,
            Some((index, Tool::Helm)) => helm::capture(&mut search, index, edit)?,
            Some((index, _)) => plain::capture(&mut search, index, edit)?,
            None => {}
        }
        if !search.has(edit) {
            let why = search.file.map_or("no file edit renders to that value".into(), |file| {
                format!("no edit of {file} renders to that value")
            });
            return Err(search.refusal(edit, why));
        }
    }
    let Search { workspace, judgement, origins, .. } = search;
    let follows = judgement.follows.iter().map(|line| format!("follows from it: {line}"));
    let notes = origins
        .into_iter()
        .chain(["Rendered: it gives the live values, and changes nothing else.".into()])
        .chain(follows)
        .collect();
    Ok(Proposal { notes, prunes: judgement.prunes, ..Proposal::of(&workspace, &readers, &|_| false)? })
}

fn refuse_secrets(edit: &Change) -> Result<()> {
    if edit.is_confidential() {
        return Err(Error::refused(format!("cannot capture {}", edit.summary())).details([
            "a Secret's value, or a password in a URL, is never committed: change it where your secrets are kept",
        ]));
    }
    Ok(())
}
