//! The search for the file edit that gives a live value: each candidate is rendered, and kept only if that proves it.

use crate::base::{Error, Result};
use crate::model::{Change, Objects};
use crate::source::proof::{Judgement, Proof};
use crate::source::workspace::{Tool, Workspace};

pub struct Search<'a> {
    /// With the candidates that were kept.
    pub workspace: Workspace<'a>,
    pub proof: Proof,
    pub judgement: Judgement,
    /// Each source's rendering as it is now.
    pub renderings: Vec<Objects>,
    /// The only file to write to, if the user has chosen one.
    pub file: Option<&'a str>,
    /// Whether another Application reads this file.
    pub is_shared: &'a dyn Fn(&str) -> bool,
    /// For each edit, where its old value came from.
    pub origins: Vec<String>,
    /// What else the last candidate that gave the value would have changed.
    pub near_miss: Vec<String>,
}

impl<'a> Search<'a> {
    pub fn new(workspace: Workspace<'a>, file: Option<&'a str>, is_shared: &'a dyn Fn(&str) -> bool) -> Result<Self> {
        let sources = 0..workspace.trees.len();
        let renderings = sources.clone().map(|index| workspace.render_source(index)).collect::<Result<Vec<_>>>()?;
        let may_vary = |index: usize| {
            workspace.tool(index) == Ok(Tool::Helm)
                || workspace
                    .effective(index)
                    .is_ok_and(|own| format!("{:?}", own.source.kustomize).contains("ARGOCD_APP_REVISION"))
        };
        let again = sources.into_iter().any(may_vary).then(|| workspace.at_another_commit().render()).transpose()?;
        let proof = Proof::new(together(&renderings), again.as_ref());
        let (judgement, origins, near_miss) = Default::default();
        Ok(Self { workspace, proof, judgement, renderings, file, is_shared, origins, near_miss })
    }

    pub fn rendering(&self) -> Objects {
        together(&self.renderings)
    }

    pub fn has(&self, edit: &Change) -> bool {
        self.judgement.done.iter().any(|&n| self.proof.edits[n] == *edit)
    }

    /// Tries a candidate unless an earlier one has worked. Says whether the edit is now captured.
    pub fn attempt(
        &mut self,
        edit: &Change,
        from: &str,
        write: impl FnOnce(&mut Workspace) -> Result<()>,
    ) -> Result<bool> {
        if self.has(edit) {
            return Ok(true);
        }
        let mut candidate = self.workspace.clone();
        write(&mut candidate)?;
        let written: Vec<&String> = (candidate.trees.iter().zip(&self.workspace.trees))
            .filter_map(|(new, old)| Some((new.as_ref()?, old.as_ref()?)))
            .flat_map(|(new, old)| {
                new.edits.iter().filter(|(path, content)| old.edits.get(*path) != Some(content)).map(|(path, _)| path)
            })
            .collect();
        if written.is_empty() || self.file.is_some_and(|chosen| written.iter().all(|path| *path != chosen)) {
            return Ok(false);
        }
        let renderings =
            match (0..candidate.trees.len()).map(|index| candidate.render_source(index)).collect::<Result<Vec<_>>>() {
                Ok(renderings) => renderings,
                Err(error) => {
                    self.near_miss = vec![error.summary()];
                    return Ok(false);
                }
            };
        let judgement = self.proof.judge(&together(&renderings));
        let gives = judgement.done.iter().any(|&n| self.proof.edits[n] == *edit)
            && self.judgement.done.iter().all(|n| judgement.done.contains(n));
        if gives && judgement.faults.is_empty() {
            (self.workspace, self.renderings, self.judgement) = (candidate, renderings, judgement);
            self.origins
                .push(format!("{} comes from {from}", format!("{} {}", edit.resource, edit.path.short()).trim_end()));
        } else if gives {
            self.near_miss =
                judgement.faults.into_iter().map(|fault| format!("it would also change {fault}")).collect();
        }
        Ok(self.has(edit))
    }

    /// The refusal when no candidate worked. `why` names the place to change.
    pub fn refusal(&mut self, edit: &Change, why: impl Into<String>) -> Error {
        refused!("cannot capture {}", edit.summary()).details([why.into()]).details(std::mem::take(&mut self.near_miss))
    }
}

fn together(renderings: &[Objects]) -> Objects {
    renderings.iter().flat_map(Objects::clone).collect()
}
