//! Getting a chart onto the disk, with its dependencies: from Git, or from a registry by way of a cache.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::program::{self, Scratch};
use super::workspace::{Workspace, document};
use super::yaml;
use crate::base::{Context, Result, json};
use crate::git::folder_of;
use crate::git::{Tree, digest, normalize};
use std::io::Read;

const RANGE_KEPT_SECONDS: i64 = 600;

/// A chart of the first API version has them in a file of their own.
fn listed(tree: &Tree, folder: &str, files: [&str; 2]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for file in files {
        all.extend_from_slice(json::items(
            &document(tree, &normalize(folder, file)?)?.unwrap_or_default(),
            "/dependencies",
        ));
    }
    Ok(all)
}

fn dependencies(tree: &Tree, folder: &str) -> Result<Vec<Value>> {
    listed(tree, folder, ["Chart.yaml", "requirements.yaml"])
}

fn local(dependency: &Value) -> Option<&str> {
    json::text(dependency, "/repository").strip_prefix("file://")
}

pub fn local_dependencies(tree: &Tree, folder: &str) -> Result<Vec<String>> {
    dependencies(tree, folder)?.iter().filter_map(local).map(|path| normalize(folder, path)).collect()
}

/// Its own or a subchart's.
pub fn has_schema(chart: &Path) -> bool {
    chart.join("values.schema.json").exists() || chart.join("charts").exists()
}

/// The files that are text, with packed subcharts unpacked in place.
pub fn texts(files: Vec<(String, Vec<u8>)>) -> Vec<(String, String)> {
    let unpack = |folder: &str, packed: &[u8]| -> std::io::Result<Vec<_>> {
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(packed).take(yaml::MAX_FILE_BYTES as u64));
        let read = |mut entry: tar::Entry<_>| {
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            Ok((format!("{folder}/{}", entry.path()?.display()), content))
        };
        archive.entries()?.map(|entry| read(entry?)).collect()
    };
    let one = |(path, content): (String, Vec<u8>)| match String::from_utf8(content) {
        Ok(text) => vec![(path, text)],
        Err(packed) if path.ends_with(".tgz") && path.matches("charts/").count() < 8 => {
            texts(unpack(folder_of(&path), packed.as_bytes()).unwrap_or_default())
        }
        Err(_) => Vec::new(),
    };
    files.into_iter().flat_map(one).collect()
}

/// The chart's folder.
pub fn lay_out(workspace: &Workspace, index: usize, scratch: &Scratch) -> Result<PathBuf> {
    let source = &workspace.app.sources()[index];
    match &workspace.trees[index] {
        Some(tree) => copy(workspace, tree, &normalize("", &source.path)?, scratch, "chart", 8)
            .map(|()| scratch.path().join("chart")),
        None => pull(workspace, &source.repo_url, &source.chart, &workspace.revisions[index]),
    }
}

/// Dependencies are put under `charts/` one by one: `helm dependency build` would want their repositories added to
/// the user's own Helm config.
fn copy(workspace: &Workspace, tree: &Tree, folder: &str, scratch: &Scratch, to: &str, depth: usize) -> Result<()> {
    let files = tree.files(folder, true)?;
    scratch.copy_as(tree, folder, to)?;
    let locked = listed(tree, folder, ["Chart.lock", "requirements.lock"])?;
    if depth > 0 {
        for dependency in dependencies(tree, folder)?.iter() {
            let name = json::text(dependency, "/name");
            let is_vendored = |file: &String| {
                file.strip_prefix(&format!("charts/{name}"))
                    .is_some_and(|rest| rest.starts_with('/') || rest.starts_with('-') && rest.ends_with(".tgz"))
            };
            let inside = normalize(to, &format!("charts/{}", name.replace('/', "-")))?;
            if files.iter().any(is_vendored) || scratch.path().join(&inside).exists() {
                continue;
            }
            if let Some(path) = local(dependency) {
                copy(workspace, tree, &normalize(folder, path)?, scratch, &inside, depth - 1)?;
                continue;
            }
            let version = locked.iter().find(|entry| entry["name"] == name).unwrap_or(dependency);
            let pulled = pull(workspace, json::text(dependency, "/repository"), name, json::text(version, "/version"))?;
            for (file, content) in files_of(&pulled) {
                scratch.write(&format!("{inside}/{file}"), &content)?;
            }
        }
    }
    Ok(())
}

/// Such as `1.4.0` or `v2.0.0-rc.1`. To Helm, `1.4` is a range.
pub fn is_exact(version: &str) -> bool {
    let core = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    !version.contains([' ', '|', ',']) && core.split('.').map(|part| part.parse::<u64>().is_ok()).eq([true; 3])
}

fn pulling(repository: &str, name: &str, version: &str) -> Vec<String> {
    let registry = || format!("oci://{}/{name}", repository.trim_start_matches("oci://").trim_end_matches('/'));
    let (repo, chart) = match repository.strip_prefix('@').or(repository.strip_prefix("alias:")) {
        Some(alias) => (None, format!("{alias}/{name}")),
        None if repository.starts_with("https://") || repository.starts_with("http://") => {
            (Some(format!("--repo={repository}")), name.into())
        }
        None => (None, registry().trim_end_matches('/').into()),
    };
    // Argo CD gives the revision of an `oci://` source as a digest.
    let (version, chart) = if version.starts_with("sha256:") {
        (None, format!("{chart}@{version}"))
    } else {
        (Some(format!("--version={version}")), chart)
    };
    ["pull".into(), "--untar".into()].into_iter().chain(version).chain(repo).chain(["--".into(), chart]).collect()
}

pub fn pull(workspace: &Workspace, repository: &str, name: &str, version: &str) -> Result<PathBuf> {
    let cache = &workspace.surroundings.charts;
    // What a range or a tag stands for moves on.
    let is_fixed = version.starts_with("sha256:") || is_exact(version);
    let period = if is_fixed { 0 } else { jiff::Timestamp::now().as_second() / RANGE_KEPT_SECONDS };
    let folder = cache.join(digest(&format!("{repository} {name} {version} {period}")));
    // Its files' names and sizes, to tell a chart that is damaged.
    let (seal, sizes) = (folder.with_extension("seal"), |chart: &Path| {
        digest(&files_of(chart).iter().map(|(file, content)| format!("{file} {}\n", content.len())).collect::<String>())
    });
    if std::fs::read_to_string(&seal).ok() != Some(sizes(&folder)) {
        let doing = format!("cannot keep the chart {name} under {}", cache.display());
        std::fs::create_dir_all(cache).context(&doing)?;
        let fresh = tempfile::tempdir_in(cache).context(&doing)?;
        program::run("helm", &pulling(repository, name, version), fresh.path())?;
        let unpacked = std::fs::read_dir(fresh.path())
            .context(&doing)?
            .flatten()
            .map(|entry| entry.path())
            .find(|path| path.join("Chart.yaml").exists());
        let unpacked = unpacked.unwrap_or_default();
        std::fs::write(&seal, sizes(&unpacked)).context(&doing)?;
        if sizes(&folder) != sizes(&unpacked) {
            std::fs::rename(&folder, fresh.path().join(".damaged")).ok();
        }
        std::fs::rename(unpacked, &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
            .context(&doing)?;
    }
    Ok(folder)
}

/// Every file of a chart on the disk, by its path in the chart.
pub fn files_of(chart: &Path) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut folders) = (Vec::new(), vec![chart.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            match std::fs::read(&path) {
                Ok(content) => {
                    files.push((path.strip_prefix(chart).unwrap_or(&path).to_string_lossy().into_owned(), content))
                }
                Err(_) => folders.push(path),
            }
        }
    }
    files.sort();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_repository_is_pulled_as_helm_wants_it() {
        for (repository, name, version, args) in [
            ("https://charts.example", "web", "1.0.0", "--version=1.0.0 --repo=https://charts.example -- web"),
            ("registry.example/charts", "web", "1.0.0", "--version=1.0.0 -- oci://registry.example/charts/web"),
            ("oci://registry.example/web", "", "sha256:ab", "-- oci://registry.example/web@sha256:ab"),
            ("@team", "web", "1.x", "--version=1.x -- team/web"),
            ("alias:team", "web", "1.x", "--version=1.x -- team/web"),
        ] {
            assert_eq!(pulling(repository, name, version)[2..].join(" "), args);
        }
    }

    #[test]
    fn only_three_numbers_are_an_exact_version() {
        assert_eq!(
            ["1.4.0", "v2.0.0-rc.1", "1.4", "1.x.0", "^1.4.0", "1.0.0 - 2.0.0", ""].map(is_exact),
            [true, true, false, false, false, false, false]
        );
    }
}
