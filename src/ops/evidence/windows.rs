//! The sync windows that apply to an Application: its project's, and those of global projects.

use serde::Deserialize;
use serde_json::Value;

use crate::base::{Result, json};
use crate::cluster::Target;
use crate::model::{App, Timed, Window, object};
use crate::ops::session::Session;
use crate::ops::state::store;
use crate::source::yaml;

/// Global projects are left out for whoever may not read `argocd-cm`.
pub async fn windows(session: &Session, app: &App) -> Result<Vec<Timed>> {
    if let Some(api) = session.apps.login() {
        let told = api.get(app, "/syncwindows", &[]).await?;
        let timed = |window: &Value| {
            let active = json::items(&told, "/activeWindows").contains(window);
            Some(Timed { window: Window::deserialize(window).ok()?, active, changes: None })
        };
        return Ok(json::items(&told, "/assignedWindows").iter().filter_map(timed).collect());
    }
    let target = |name: &str| Target::argo("appprojects", app.home()).named(name);
    let own = target(&app.spec.project);
    let (project, settings) = tokio::join!(session.cluster.get(&own), store::read(session, app.home(), "argocd-cm"));
    let mut projects = vec![project?];
    let globals = settings.ok().and_then(|settings| yaml::documents(settings.get("globalProjects")?).ok()?.pop());
    for global in json::items(&globals.unwrap_or_default(), "") {
        let name = json::text(global, "/projectName");
        if !name.is_empty() && name != app.spec.project && selects(&global["labelSelector"], &projects[0]) {
            projects.extend(session.cluster.find(&target(name)).await.ok().flatten());
        }
    }
    let all = projects.iter().flat_map(|project| json::items(project, "/spec/syncWindows"));
    let all = all.filter_map(|window| Window::deserialize(window).ok());
    all.filter(|window| window.applies_to(app)).map(|window| window.at(session.now())).collect()
}

fn selects(selector: &Value, project: &Value) -> bool {
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    labels.all(|(key, value)| object::label(project, key) == value.as_str())
        && json::items(selector, "/matchExpressions").iter().all(|term| {
            let label = object::label(project, json::text(term, "/key"));
            let listed = label.is_some_and(|label| json::items(term, "/values").contains(&label.into()));
            match json::text(term, "/operator") {
                "In" => listed,
                "NotIn" => !listed,
                "Exists" => label.is_some(),
                "DoesNotExist" => label.is_none(),
                _ => false,
            }
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_global_project_applies_by_label_selector() {
        let project = json!({"metadata": {"labels": {"tier": "prod"}}});
        let term =
            |key, operator| json!({"matchExpressions": [{"key": key, "operator": operator, "values": ["prod"]}]});
        for (selector, selected) in [
            (json!({}), true),
            (json!({"matchLabels": {"tier": "prod"}}), true),
            (json!({"matchLabels": {"tier": "test"}}), false),
            (term("tier", "In"), true),
            (term("tier", "NotIn"), false),
            (term("team", "NotIn"), true),
            (term("team", "Exists"), false),
            (term("team", "DoesNotExist"), true),
        ] {
            assert_eq!(super::selects(&selector, &project), selected, "{selector}");
        }
    }
}
