//! People who have an Argo CD login and no kubeconfig, and the warden that serves them.

use std::fs;

use serde_json::json;

use super::{App, Background, Object, World, lab, poll, until};

pub fn warden_address() -> String {
    std::env::var("LAB_WARDEN").unwrap()
}

impl World {
    /// With the rights that `manifests` gives it, and with an administrator's login lying in its home.
    pub fn serving_warden(&self, argocd: &str) -> Background {
        let file = self.home.write("warden.yaml", &self.synchold("manifests role warden").ok().stdout);
        self.kubectl(&format!("apply --validate=strict -f {}", file.display()));
        self.kubectl("-n argocd delete deployment synchold-warden --wait=false");
        self.kubectl(r#"-n argocd patch lease synchold-warden --type merge -p '{"spec": null}'"#);
        self.become_account(&Object::new("ServiceAccount", "argocd", "synchold-warden"));
        self.home.log_in_to_argocd();
        let mut command = self.command(&format!("warden --serve {}", warden_address()));
        command.envs([("ARGOCD_SERVER", argocd.trim_start_matches("http://")), ("ARGOCD_OPTS", "--plaintext")]);
        let warden = Background::start(&mut command);
        warden.wait_for("leading as");
        warden
    }

    /// Makes an account with these actions on these Applications, and leaves this home with its login alone.
    /// `invoke` is the right to reach the warden. Gives the token.
    pub fn become_developer(&self, rights: &[(&str, &App)], invoke: bool) -> String {
        let name = self.name("dev");
        let each = rights.iter().flat_map(|(actions, app)| actions.split(' ').map(move |action| (action, app)));
        let mut policy: Vec<String> =
            each.map(|(action, app)| format!("p, {name}, applications, {action}, default/{app}, allow")).collect();
        policy.extend(invoke.then(|| format!("p, {name}, extensions, invoke, synchold, allow")));
        let settings = |map| Object::new("ConfigMap", "argocd", map);
        settings("argocd-rbac-cm").patch(json!({"data": {format!("policy.{name}.csv"): policy.join("\n")}}));
        settings("argocd-cm").patch(json!({"data": {format!("accounts.{name}"): "apiKey"}}));
        let issued =
            poll("the account exists", || lab().post_to_argocd(&format!("/api/v1/account/{name}/token"), &json!({})));
        let (token, server) = (issued["token"].as_str().unwrap(), lab().argocd_url.trim_start_matches("http://"));
        let login = json!({
            "current-context": "lab", "contexts": [{"name": "lab", "server": server, "user": "lab"}],
            "servers": [{"server": server, "plain-text": true}], "users": [{"name": "lab", "auth-token": token}],
        });
        self.home.write(".config/argocd/config", &login.to_string());
        fs::remove_file(self.home.path(".kube/config")).unwrap();
        until("the rights are in force", || self.synchold("list").stdout.contains(rights[0].1.name()));
        token.into()
    }
}
