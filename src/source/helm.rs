//! Helm: a chart's values files, and `helm template` with what Argo CD passes to it.

use globset::GlobBuilder;
use serde_json::Value;

use super::program::{self, Scratch};
use super::workspace::{Workspace, key_in};
use super::{chart, yaml};
use crate::base::{Context, Result, json, secrets};
use crate::git::{folder_of, normalize};

/// A file that the Application names: the source that has it, and its path there.
fn resolve(workspace: &Workspace, index: usize, name: &str) -> Result<(usize, String)> {
    let sources = workspace.app.sources();
    let lent = name.strip_prefix('$').and_then(|rest| rest.split_once('/'));
    if let Some((lender, path)) = lent
        .and_then(|(reference, path)| Some((sources.iter().position(|source| source.reference == reference)?, path)))
    {
        return Ok((lender, normalize("", &workspace.expand(index, path))?));
    }
    let name = workspace.expand(index, name);
    if name.contains("://") {
        return Err(refused!("the values file {name} is a URL, which synchold does not fetch"));
    }
    Ok((index, normalize(if name.starts_with('/') { "" } else { &sources[index].path }, &name)?))
}

pub fn options(workspace: &Workspace, index: usize) -> Result<Value> {
    Ok(workspace.effective(index)?.source.helm.unwrap_or_default())
}

/// In rising precedence. A file that is named outright keeps that place, though a pattern matches it too.
pub fn value_files(workspace: &Workspace, index: usize) -> Result<Vec<(usize, String)>> {
    let options = options(workspace, index)?;
    let names = json::items(&options, "/valueFiles").iter().filter_map(Value::as_str);
    let named = names.map(|name| resolve(workspace, index, name)).collect::<Result<Vec<_>>>()?;
    let mut files = Vec::new();
    for (source, name) in &named {
        let mut found = vec![(*source, name.clone())];
        if let (Some(at), Some(tree)) = (name.find(['*', '?', '[']), &workspace.trees[*source]) {
            let (folder, pattern) = (folder_of(&name[..at]), GlobBuilder::new(name).literal_separator(true).build());
            let pattern = pattern.context(format_args!("cannot read the pattern {name}"))?.compile_matcher();
            let all = if tree.is_folder(folder) { tree.files(folder, true)? } else { Vec::new() };
            let matching =
                all.iter().filter_map(|file| normalize(folder, file).ok()).filter(|file| pattern.is_match(file));
            let matching: Vec<_> = matching.map(|file| (*source, file)).collect();
            if !matching.is_empty() {
                found = matching.into_iter().filter(|file| !named.contains(file)).collect();
            }
        }
        found.retain(|file| !files.contains(file));
        files.extend(found);
    }
    Ok(files)
}

/// The values files that a commit can change, the chart's defaults among them, in falling precedence.
pub fn files_in_git(workspace: &Workspace, index: usize) -> Result<Vec<(usize, String)>> {
    let defaults = (index, normalize(&workspace.app.sources()[index].path, "values.yaml")?);
    let all = value_files(workspace, index)?.into_iter().rev().chain([defaults]);
    Ok(all.filter(|(source, file)| workspace.trees[*source].is_some() && !file.contains(['*', '?', '['])).collect())
}

/// The values files in Git, best first: those that no other Application reads, by falling precedence.
pub fn own_files(
    workspace: &Workspace,
    index: usize,
    is_shared: &dyn Fn(&str) -> bool,
) -> Result<Vec<(usize, String)>> {
    let mut files = files_in_git(workspace, index)?;
    files.sort_by_key(|(_, file)| is_shared(file));
    if files.is_empty() {
        return Err(refused!("the chart is not in Git, and no values file is").hint("change a value with --set"));
    }
    Ok(files)
}

pub fn inputs(workspace: &Workspace, index: usize) -> Result<Vec<(usize, String)>> {
    let mut inputs = value_files(workspace, index)?;
    for parameter in json::items(&options(workspace, index)?, "/fileParameters") {
        inputs.extend(resolve(workspace, index, json::text(parameter, "/path")).ok());
    }
    if let Some(tree) = &workspace.trees[index] {
        let folder = normalize("", &workspace.app.sources()[index].path)?;
        // Other environments' values files sit beside the chart, and are no part of it.
        let is_part = |name: &String| name == "values.yaml" || !(name.starts_with("values") && name.ends_with("ml"));
        let names = tree.files(&folder, true)?.into_iter().filter(is_part);
        let parts = names
            .map(|name| normalize(&folder, name.split('/').next().unwrap_or_default()))
            .collect::<Result<std::collections::BTreeSet<_>>>()?;
        inputs.extend(parts.into_iter().chain(chart::local_dependencies(tree, &folder)?).map(|path| (index, path)));
    }
    Ok(inputs)
}

pub fn inline_values(options: &Value) -> Result<Option<Value>> {
    match options.get("valuesObject").filter(|values| !values.is_null()) {
        Some(values) => Ok(Some(values.clone())),
        None => Ok(yaml::documents(json::text(options, "/values"))
            .map_err(|error| error.about("helm.values"))?
            .into_iter()
            .next()),
    }
}

pub fn render(workspace: &Workspace, index: usize) -> Result<Vec<Value>> {
    let (app, options, scratch) = (workspace.app, options(workspace, index)?, Scratch::new()?);
    let chart = chart::lay_out(workspace, index, &scratch)?;
    secrets::learn(&options);
    let or = |pointer, default: &str| {
        Some(json::text(&options, pointer)).filter(|text| !text.is_empty()).unwrap_or(default).to_owned()
    };
    let mut args =
        vec!["template".to_owned(), format!("--namespace={}", or("/namespace", &app.spec.destination.namespace))];
    let around = workspace.surroundings;
    args.extend(
        Some(or("/kubeVersion", around.kube_version.as_deref().unwrap_or_default()))
            .filter(|version| !version.is_empty())
            .map(|version| format!("--kube-version={version}")),
    );
    let declared: Vec<&str> = json::items(&options, "/apiVersions").iter().filter_map(Value::as_str).collect();
    let apis = if declared.is_empty() { around.api_versions.iter().map(String::as_str).collect() } else { declared };
    args.extend(apis.iter().map(|api| format!("--api-versions={api}")));
    args.extend((options["skipCrds"] != true).then(|| "--include-crds".into()));
    args.extend((options["skipTests"] == true).then(|| "--skip-tests".into()));
    args.extend(
        (options["skipSchemaValidation"] == true || workspace.is_probe && chart::has_schema(&chart))
            .then(|| "--skip-schema-validation".into()),
    );

    let mut copies = 0;
    let mut copy = |content: &[u8]| {
        copies += 1;
        scratch.write(&format!("{copies}.yaml"), content).map(|()| format!("{copies}.yaml"))
    };
    let read = |(source, file): &(usize, String)| match &workspace.trees[*source] {
        Some(tree) => tree.bytes(file),
        None => Ok(std::fs::read(chart.join(file)).ok()),
    };
    for file in value_files(workspace, index)? {
        match read(&file)? {
            Some(content) => args.push(format!("--values={}", copy(&content)?)),
            None if options["ignoreMissingValueFiles"] == true => {}
            None => return Err(failed!("the values file {} does not exist", file.1)),
        }
    }
    if let Some(layer) = inline_values(&options)? {
        args.push(format!("--values={}", copy(layer.to_string().as_bytes())?));
    }
    for parameter in json::items(&options, "/parameters") {
        let (flag, value) = (
            if parameter["forceString"] == true { "set-string" } else { "set" },
            workspace.expand(index, json::text(parameter, "/value")),
        );
        // A comma separates settings, except in a `{list}`.
        let value = if value.starts_with('{') && value.ends_with('}') {
            value
        } else {
            value.replace("\\,", ",").replace(',', "\\,")
        };
        args.push(format!("--{flag}={}={value}", json::text(parameter, "/name")));
    }
    for parameter in json::items(&options, "/fileParameters") {
        // The name is part of a list of settings, in which a comma would start one that reads any file.
        let (name, file) = (
            json::text(parameter, "/name").replace([',', '='], ""),
            resolve(workspace, index, json::text(parameter, "/path"))?,
        );
        args.push(format!("--set-file={name}={}", copy(&read(&file)?.unwrap_or_default())?));
    }
    args.extend(["--".into(), or("/releaseName", &app.metadata.name), chart.to_string_lossy().into_owned()]);
    let (output, mut manifests) = (format!("\n{}", program::run("helm", &args, scratch.path())?), Vec::new());
    for part in output.split("\n---\n# Source: ").skip(1) {
        let (template, text) = part.split_once('\n').unwrap_or((part, ""));
        for manifest in yaml::documents(&format!("{text}\n")).map_err(|error| error.about(template))? {
            let in_chart = template.split_once('/').map_or(template, |(_, path)| path);
            workspace.templates.borrow_mut().insert(key_in(app, &manifest), in_chart.into());
            manifests.push(manifest);
        }
    }
    Ok(manifests)
}
