//! From hand edits to file edits that are proved to produce them.

use super::impact;
use super::kustomize;
use super::locate::search::Search;
use super::locate::{self, helm_keys, patches};
use super::proof::{self, Proof};
use super::proposal::LeftOut;
use super::proposal::Proposal;
use super::workspace::Workspace;
use super::workspace::{Checkout, Tool};
use crate::base::{Result, text};
use crate::git::normalize;
use crate::model::{Affected, Change, Files, Objects, compare};
use crate::source::others::Others;

pub struct Request {
    pub edits: Vec<Change>,
    /// The user's choice of where to write.
    pub file: Option<String>,
    /// A source, and changes to its files that go into the same commit.
    pub first: Option<(usize, Files)>,
    /// What Argo CD makes of the same files, as far as that is known.
    pub argos: Objects,
}

/// `others` are the Applications that may read the same files.
pub fn propose(checkout: &Checkout, request: &Request, others: &Others) -> Result<Proposal> {
    let file = request.file.as_ref().map(|file| normalize("", file)).transpose()?;
    let mut workspace = Workspace { stands_in: true, ..checkout.open()? };
    let left_out = left_out(&workspace)?;
    let readers = impact::Readers::of(&workspace, others);
    let is_shared = |path: &str| readers.reading(path).next().is_some();
    let untouched = request.first.as_ref().map(|_| workspace.render()).transpose()?;
    if let Some((source, files)) = &request.first {
        files.iter().try_for_each(|(path, content)| workspace.write(*source, path, content.clone()))?;
    }
    let mut search = Search::new(workspace, file.as_deref(), &is_shared)?;
    let before = untouched.unwrap_or_else(|| search.proof.before.clone());
    let mut warnings = disagreements(&search.proof, &before, request)?;
    let edits = request.edits.iter().map(|edit| followed(edit, &search.proof.before)).collect::<Result<Vec<_>>>()?;
    search.proof.edits.clone_from(&edits);
    // An owner may have in Git already what it has not yet deployed.
    search.judgement = search.proof.judge(&before);
    for edit in &edits {
        let sources =
            || (0..search.renderings.len()).filter(|&index| search.workspace.tool(index) != Ok(Tool::Reference));
        let uses = |tool: Tool| sources().rfind(|&index| search.workspace.tool(index) == Ok(tool));
        let index = sources().rfind(|&index| search.renderings[index].contains_key(&edit.resource));
        // An earlier edit may have renamed a generated resource.
        let index = index
            .or_else(|| uses(Tool::Kustomize))
            .or_else(|| if edit.is_made() { uses(Tool::Plain).or(uses(Tool::Helm)) } else { None });
        match index.map(|index| Ok((index, search.workspace.tool(index)?))).transpose()? {
            _ if search.has(edit) => {}
            Some((index, Tool::Kustomize)) => patches::capture(&mut search, index, edit)?,
            Some((index, Tool::Helm)) => helm_keys::capture(&mut search, index, edit)?,
            Some((index, Tool::Plain | Tool::Plugin | Tool::Reference)) => {
                locate::plain::capture(&mut search, index, edit)?
            }
            None => {}
        }
        if !search.take_offer(edit) {
            let why = match search.file {
                Some(file) => format!("no edit of {file} renders to that value"),
                None if left_out == Some(LeftOut::Plugin) => {
                    "it is rendered by a plugin, and no plain file has that value".into()
                }
                None => "no file edit renders to that value".into(),
            };
            return Err(search.refusal(edit, why));
        }
    }
    let after = search.rendering();
    warnings.extend(search.proof.warnings(&checkout.app));
    let Search { workspace, judgement, origins, mut effects, causes, .. } = search;
    let follows = judgement.follows.iter().map(|line| format!("follows from it: {line}"));
    let proved = if warnings.is_empty() && effects.is_empty() {
        "and changes nothing else"
    } else {
        "and changes nothing but what is named here"
    };
    let how = if left_out.is_some() { "Rendered without the plugin" } else { "Rendered" };
    let notes =
        origins.into_iter().chain([format!("{how}: it gives the live values, {proved}.")]).chain(follows).collect();
    let mut proposal = Proposal::of(&workspace, &readers, &|_| false)?.rendering(&before, &after);
    effects.extend(causes.iter().map(|key| format!("that follows from {key}")));
    proposal.others.extend((!effects.is_empty()).then(|| Affected { app: checkout.app.name(), changes: effects }));
    Ok(Proposal { notes, warnings, prunes: judgement.prunes, left_out, ..proposal })
}

fn left_out(workspace: &Workspace) -> Result<Option<LeftOut>> {
    let mut found = None;
    for index in 0..workspace.trees.len() {
        if workspace.has_plugin(index)? {
            return Ok(Some(LeftOut::Plugin));
        } else if workspace.tool(index)? == Tool::Kustomize && kustomize::runs_a_program(workspace, index)? {
            found = Some(LeftOut::Generator);
        }
    }
    Ok(found)
}

/// An edit of a generated resource goes with it to its new name.
fn followed(edit: &Change, rendering: &Objects) -> Result<Change> {
    if !edit.stranded {
        return Ok(edit.clone());
    }
    let heir = rendering
        .iter()
        .find(|(key, _)| !rendering.contains_key(&edit.resource) && proof::is_regenerated(&edit.resource, key));
    let (key, manifest) = heir.ok_or_else(|| {
        refused!("cannot capture {}", edit.summary()).details(["Git has since removed or renamed what that is in"])
    })?;
    Ok(Change { resource: key.clone(), git: edit.path.read(manifest), stranded: false, ..edit.clone() })
}

/// A proof is worth only as much as the rendering. One that differs from Argo CD's at an edit proves nothing.
fn disagreements(proof: &Proof, ours: &Objects, request: &Request) -> Result<Vec<String>> {
    let both = request
        .argos
        .iter()
        .filter(|(key, _)| !key.is_secret())
        .filter_map(|(key, theirs)| Some((key, theirs, ours.get(key)?)));
    let differing = both.flat_map(|(key, theirs, ours)| {
        compare::renderings(theirs, ours).into_iter().map(|change| Change { resource: key.clone(), ..change })
    });
    // Argo CD adds labels and annotations of its own.
    let differing: Vec<Change> = differing
        .filter(|change| {
            !proof.is_unstable(change) && (change.git.is_some() || change.path.keys().next() != Some("metadata"))
        })
        .collect();
    for edit in &request.edits {
        if let Some(change) =
            differing.iter().find(|change| change.resource == edit.resource && change.path.overlaps(&edit.path))
        {
            return Err(refused!("cannot capture {}", edit.summary()).details([format!(
                "Argo CD renders that field otherwise than this machine does: {}",
                change.summary()
            )]));
        }
    }
    let told = differing.first().map(|first| {
        format!(
            "Argo CD renders {} otherwise than this machine does, such as {}",
            text::count(differing.len(), "other field"),
            first.summary()
        )
    });
    Ok(Vec::from_iter(told))
}
