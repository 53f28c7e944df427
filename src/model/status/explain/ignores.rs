//! What each `ignoreDifferences` rule hides.

use crate::model::argo::{App, IgnoreRule};
use crate::model::hold::guard;
use crate::model::k8s::object;

/// Fields under which nearly every fix is made.
const WIDE: [&str; 9] =
    ["", "spec", "data", "stringData", "template", "jobTemplate", "containers", "initContainers", "rules"];

#[derive(Clone, Debug, PartialEq)]
pub struct Ignored {
    pub sentence: String,
    /// Why the rule is wide, if it is.
    pub warning: Option<String>,
}

/// The Application's own rules, without synchold's guards.
pub fn ignores(app: &App) -> Vec<Ignored> {
    let record = object::annotation_pointer(object::HOLD);
    let effect = if app.has_sync_option(guard::RESPECT_IGNORES) {
        "a sync leaves it alone, even if Git changes it"
    } else {
        "a sync still overwrites it"
    };
    let own = app.spec.ignore_differences.iter().filter(|rule| !rule.json_pointers.contains(&record));
    let explain = |rule: &IgnoreRule| {
        let managers = rule.managed_fields_managers.iter().map(|manager| format!("whatever {manager} writes"));
        let fields: Vec<_> =
            rule.json_pointers.iter().chain(&rule.jq_path_expressions).cloned().chain(managers).collect();
        let sentence = if fields.is_empty() {
            format!("Hides nothing of {}: the rule names no field.", scope(rule))
        } else {
            format!("Hides {} of {}; {effect}.", fields.join(", "), scope(rule))
        };
        Ignored { sentence, warning: if fields.is_empty() { None } else { width(rule) } }
    };
    own.map(explain).collect()
}

fn scope(IgnoreRule { scope, .. }: &IgnoreRule) -> String {
    let kind = if scope.kind == "*" { "resource" } else { &scope.kind };
    let which = if scope.name.is_empty() { format!("every {kind}") } else { format!("{kind}/{}", scope.name) };
    if scope.namespace.is_empty() { which } else { format!("{which} in {}", scope.namespace) }
}

fn width(rule: &IgnoreRule) -> Option<String> {
    let whole = |field: &&String| {
        // An index or a filter after a list still takes whole items of it.
        let steps = field.split(['|']).filter(|part| !part.trim_start().starts_with("select"));
        let steps = steps.flat_map(|part| part.split(['/', '.', '[', ']', '?', ' ']));
        let last = steps.rev().find(|step| !step.is_empty() && step.parse::<usize>().is_err());
        WIDE.contains(&last.unwrap_or_default())
    };
    let person = rule.managed_fields_managers.iter().find(|manager| manager.starts_with("kubectl"));
    if let Some(field) = rule.json_pointers.iter().chain(&rule.jq_path_expressions).find(whole) {
        Some(format!("Wide: everything under {field} can drift while Argo CD says Synced."))
    } else if let Some(person) = person {
        Some(format!("Wide: every hand edit made with {person} is hidden."))
    } else {
        (rule.scope.kind == "*").then(|| "Wide: it applies to every kind.".into())
    }
}
