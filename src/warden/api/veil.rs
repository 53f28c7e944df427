//! Taking the names of owners that the user may not see out of an answer.

use serde::Deserialize;
use serde_json::Value;

use crate::base::{each, unique};
use crate::model::errand::UNSEEN;
use crate::model::{Node, Stored, lineage};
use crate::ops::Session;
use crate::ops::evidence::owners::Owners;

#[derive(Clone, Default)]
pub struct Veil(Vec<Node>);

impl Veil {
    /// Over the owners that these Applications have, claim to have, or had when they were held.
    pub async fn over(session: &Session, apps: &[Stored], more: Vec<Node>) -> Self {
        let owners = Owners::new(&session.apps);
        let lineages = each(apps.iter().map(|app| owners.lineage(&app.object)).collect()).await;
        let found = lineages.into_iter().zip(apps).flat_map(|(lineage, app)| match lineage {
            Ok(lineage) => lineage.owners(),
            Err(_) => {
                let parents = lineage::claimed_parents(&app.object, app.home());
                parents.iter().map(|parent| parent.node()).chain(lineage::generator(&app.object)).collect()
            }
        });
        let recorded = apps.iter().filter_map(|app| app.metadata.held()).flat_map(|hold| hold.owners);
        let all = unique(found.chain(recorded).chain(more));
        let seen = each(all.iter().map(|node| session.may_see(node)).collect()).await;
        Self(all.into_iter().zip(seen).filter(|(_, seen)| !seen).map(|(node, _)| node).collect())
    }

    pub fn cover(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.cover(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.cover(member));
                if Node::deserialize(&*value).is_ok_and(|node| self.0.contains(&node)) {
                    (value["namespace"], value["name"]) = (UNSEEN.into(), UNSEEN.into());
                }
            }
            _ => {}
        }
    }

    /// A bare name may be an everyday word, such as `apps`. These are the forms in which an owner is named.
    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for Node { kind, name, .. } in &self.0 {
            for lead in [format!("{kind} "), format!("{kind}/"), "argoproj.io \"".into()] {
                let mut parts = text.split(&format!("{lead}{name}")).map(str::to_owned).collect::<Vec<_>>().into_iter();
                text = parts.next().unwrap_or_default();
                for rest in parts {
                    let goes_on =
                        rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
                    text += &format!("{lead}{}{rest}", if goes_on { name } else { UNSEEN });
                }
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::AppId;

    #[test]
    fn it_hides_an_owner_and_no_name_or_word_that_is_like_it() {
        let node = AppId::new("argocd", "apps").node();
        let text =
            "guard Application apps. Application apps-web and Application apps.eu have apps/web, as Application/apps";
        let mut answer = json!({"owners": [node], "steps": [text]});
        Veil(vec![node]).cover(&mut answer);
        let text = "guard Application (hidden). Application apps-web and Application apps.eu have apps/web, as Application/(hidden)";
        assert_eq!(
            answer,
            json!({"owners": [{"kind": "Application", "namespace": UNSEEN, "name": UNSEEN}], "steps": [text]})
        );
    }
}
