//! Imports point one way, between folders and inside them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Module = Vec<String>;
type Sources = BTreeMap<Module, String>;

/// Without comments and tests.
fn read(folder: &Path, module: &Module, all: &mut Sources) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = [module.clone(), Vec::from_iter((name != "mod").then(|| name.clone()))].concat();
        if path.is_dir() && name != "tests" {
            read(&path, &own, all);
        } else if path.extension().is_some_and(|extension| extension == "rs") && name != "tests" {
            let text = std::fs::read_to_string(path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            all.insert(own, code.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"));
        }
    }
}

/// Each `a::b::c` in the text, with `a::{b, c}` spelt out.
fn paths(text: &str) -> Vec<Module> {
    let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let split = |path: &str| path.split("::").map(str::to_owned).collect::<Module>();
    let mut found: Vec<Module> =
        text.split(|c| !is_part(c)).filter(|word| word.contains("::") && !word.ends_with(':')).map(split).collect();
    for (at, _) in text.match_indices("::{") {
        let stem = text[..at].rsplit(|c| !is_part(c)).next().unwrap();
        let names =
            text[at + 3..].split('}').next().unwrap().split(',').filter_map(|name| name.split_whitespace().next());
        found.extend(names.map(|name| split(&format!("{stem}::{name}"))));
    }
    found
}

/// The file that `path` leads to from `module`, through any `pub use`.
fn resolve(all: &Sources, mut module: Module, path: &[String]) -> Module {
    let Some((first, rest)) = path.split_first() else { return module };
    match first.as_str() {
        "crate" => module.clear(),
        "super" => drop(module.pop()),
        "self" => {}
        name if all.contains_key(&[&module[..], &[name.into()]].concat()) => module.push(name.into()),
        name => {
            let exports = all.get(&module).into_iter().flat_map(|text| text.split("pub use ").skip(1));
            let export = exports
                .flat_map(|text| paths(text.split(';').next().unwrap()))
                .find(|path| path.last().unwrap() == name);
            return export.map_or(module.clone(), |export| resolve(all, module, &export));
        }
    }
    resolve(all, module, rest)
}

/// The files and folders that are on a circle among their siblings.
fn circles(all: &Sources) -> BTreeSet<String> {
    let mut edges = BTreeSet::new();
    for (module, text) in all {
        let own_code: Vec<&str> = text.split_inclusive(';').filter(|part| !part.contains("pub use ")).collect();
        for path in paths(&own_code.concat()) {
            let used = resolve(all, module.clone(), &path);
            let shared = module.iter().zip(&used).take_while(|(a, b)| a == b).count();
            let sibling =
                |of: &Module| format!("{}/{}", of[..shared].join("/"), of.get(shared).map_or("mod", String::as_str));
            edges.extend((used != *module).then(|| (sibling(module), sibling(&used))));
        }
    }
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        if users == used {
            return users;
        }
        edges.retain(|(from, to)| used.contains(from) && users.contains(to));
    }
}

fn sources() -> Sources {
    let mut all = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut all);
    all
}

#[test]
fn there_is_no_import_circle() {
    assert_eq!(circles(&sources()), BTreeSet::new());
}

#[test]
fn a_circle_is_found_through_a_reexport_and_inside_a_folder() {
    for (file, import, circle) in [
        ("model/k8s/object", "use crate::model::{App, Key};", "model/argo"),
        ("ops/apply/run", "use super::plan::Plan;", "ops/apply/plan"),
        ("base/text", "fn f() { crate::cli::main(); }", "/cli"),
    ] {
        let mut all = sources();
        all.get_mut(&file.split('/').map(str::to_owned).collect::<Module>()).unwrap().push_str(import);
        assert!(circles(&all).contains(circle), "{import}");
    }
}

#[test]
fn only_the_seam_knows_where_applications_are_served() {
    let knows = |(module, text): (&Module, &String)| {
        (module[0] == "ops" && (text.contains("Target::apps") || text.contains("\"applications\", ")))
            .then(|| module.join("/"))
    };
    let found: Vec<String> = sources().iter().filter_map(knows).filter(|file| file != "ops/query/doctor").collect();
    assert_eq!(found, ["ops/apps/way"]);
}
