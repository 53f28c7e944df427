//! The file that a person edits to change a resource or a field of this Application alone.

use super::overlay::Overlay;
use super::workspace::{Checkout, Tool, Workspace};
use super::{helm, impact, plain, yaml};
use crate::base::{Path, Result};
use crate::model::Key;
use crate::source::others::Others;

/// It has no `Debug`: the file may hold a Secret.
#[derive(Clone, PartialEq)]
pub struct Draft {
    pub source: usize,
    /// The commits that the text is from, one for each source.
    pub revisions: Vec<String>,
    pub file: String,
    pub text: String,
    pub line: usize,
    /// It declares a Secret, or may feed one, so it must not be put on synchold's own screen.
    pub secret: bool,
}

/// `file` is the user's own choice. With no `resource`, the first that the Application has stands in.
pub fn open(
    checkout: &Checkout,
    resource: Option<&Key>,
    path: &Path,
    file: Option<&str>,
    others: &Others,
) -> Result<Draft> {
    let workspace = checkout.open()?;
    let sources = 0..workspace.trees.len();
    let renderings: Vec<_> = sources.clone().map(|index| workspace.render_source(index)).collect();
    let (source, file, document, pointer) = match file {
        Some(file) => {
            let has = |index: &usize| workspace.trees[*index].as_ref().is_some_and(|tree| tree.is_file(file));
            let source = sources.clone().rfind(has).ok_or_else(|| {
                failed!("Git has no file {file}").hint("give its path from the top of the repository")
            })?;
            (source, workspace.tree(source)?.real(file)?, 0, String::new())
        }
        None => {
            let mut declared = renderings
                .iter()
                .enumerate()
                .flat_map(|(index, objects)| objects.iter().flatten().map(move |(key, _)| (index, key)));
            let Some((index, key)) = declared.find(|(_, key)| resource.is_none_or(|wanted| wanted == *key)) else {
                let error = renderings
                    .into_iter()
                    .find_map(Result::err)
                    .unwrap_or_else(|| refused!("Git does not declare that resource"));
                return Err(error.hint("name the file to edit with --file"));
            };
            place(&workspace, index, key, path, others)?
        }
    };
    let text = workspace.tree(source)?.text(&file)?.unwrap_or_default();
    let renders_secrets = renderings.iter().flatten().flatten().any(|(key, _)| key.is_secret());
    let is_plain = sources.into_iter().all(|index| workspace.tool(index) == Ok(Tool::Plain));
    let secret = text.contains("Secret")
        || text.contains("secretGenerator")
        || renders_secrets && !is_plain
        || crate::base::text::has_password(&text);
    let line = yaml::line_of(&text, document, &pointer).unwrap_or(1);
    Ok(Draft { source, revisions: checkout.revisions.clone(), file, text, line, secret })
}

fn place(
    workspace: &Workspace,
    index: usize,
    key: &Key,
    path: &Path,
    others: &Others,
) -> Result<(usize, String, usize, String)> {
    let at = |found: plain::Found| (index, found.file, found.document, found.pointer + &path.pointer(&found.object));
    match workspace.tool(index)? {
        Tool::Helm => {
            let readers = impact::Readers::of(workspace, others);
            let (source, file) =
                helm::own_files(workspace, index, &|file| readers.reading(file).next().is_some())?.remove(0);
            Ok((source, file, 0, String::new()))
        }
        Tool::Kustomize => {
            let overlay = Overlay::open(workspace, index)?;
            Ok(overlay
                .manifests_for(workspace, key)?
                .into_iter()
                .next()
                .map_or((index, overlay.file, 0, String::new()), at))
        }
        Tool::Plain | Tool::Plugin | Tool::Reference => plain::locate(workspace, index, key).map(at),
    }
}
