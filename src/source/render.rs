//! An Application's manifests, rendered from Git as Argo CD would.

use super::workspace::{Tool, Workspace, place};
use super::{helm, kustomize, plain};
use crate::base::Result;
use crate::git::normalize;
use crate::model::Objects;

impl Workspace<'_> {
    pub fn render_source(&self, index: usize) -> Result<Objects> {
        let manifests = match self.tool(index)? {
            Tool::Reference => Vec::new(),
            Tool::Plain => plain::manifests(self, index)?.into_iter().map(|found| found.object).collect(),
            Tool::Kustomize => kustomize::render(self, index)?,
            Tool::Helm => helm::render(self, index)?,
            Tool::Plugin => {
                let path = &self.app.sources()[index].path;
                return Err(refused!("{path} is rendered by a plugin, which only Argo CD can run"));
            }
        };
        Ok(place(self.app, manifests))
    }

    pub fn render(&self) -> Result<Objects> {
        Ok((0..self.trees.len())
            .map(|index| self.render_source(index))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The files and folders that a source's rendering reads, each with the source whose repository has it.
    pub fn inputs(&self, index: usize) -> Result<Vec<(usize, String)>> {
        match self.tool(index)? {
            Tool::Reference => Ok(Vec::new()),
            Tool::Kustomize => {
                let files = kustomize::inputs(self, index)?.into_iter().chain(self.override_files(index)?);
                Ok(files.map(|path| (index, path)).collect())
            }
            Tool::Helm => helm::inputs(self, index),
            Tool::Plain | Tool::Plugin => Ok(vec![(index, normalize("", &self.app.sources()[index].path)?)]),
        }
    }
}
