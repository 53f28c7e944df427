//! synchold reaches the cluster as kubectl does, and says why when it cannot.

use serde_json::json;

use crate::support::{Server, World};

#[test]
fn an_exec_plugin_supplies_the_token() {
    let world = World::new();
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "admin-token"}});
    let file = world.home.write("credential.json", &credential.to_string());
    let plugin = json!({"apiVersion": version, "command": "cat", "args": [file], "interactiveMode": "Never"});
    world.home.kubeconfig(|config| config["users"][0]["user"] = json!({"exec": plugin}));
    assert!(world.synchold("list -o json").ok().never_says("admin-token").json().is_array());
}

#[test]
fn a_proxy_url_is_used() {
    let world = World::new();
    let proxy = Server::proxy();
    world.home.kubeconfig(|config| {
        config["clusters"][0]["cluster"]["proxy-url"] = json!(format!("http://{}", proxy.address));
    });
    assert!(world.synchold("list -o json").ok().json().is_array());
    assert!(proxy.connections() > 0);
}

#[test]
fn flags_choose_the_kubeconfig_and_the_context() {
    let world = World::new();
    world.home.kubeconfig(|config| config["current-context"] = json!("gone"));
    std::fs::rename(world.home.path(".kube/config"), world.home.path("other")).unwrap();
    world.synchold("list --kubeconfig other").errors().says("gone");
    assert!(world.synchold("list --kubeconfig other --context lab -o json").ok().json().is_array());
}

#[test]
fn argo_cds_namespace_is_found_when_the_context_names_another() {
    let world = World::new();
    let app = world.solo();
    world.home.kubeconfig(|config| config["contexts"][0]["context"]["namespace"] = json!("default"));
    assert_eq!(world.status(&app)["namespace"], "argocd");
}

#[test]
fn no_kubeconfig_is_an_error() {
    let world = World::new();
    std::fs::remove_file(world.home.path(".kube/config")).unwrap();
    world.synchold("list").errors().says("kubeconfig");
}

#[test]
fn an_unreachable_cluster_is_an_error() {
    let world = World::new();
    let dead = Server::hanging_up();
    world
        .home
        .kubeconfig(|config| config["clusters"][0]["cluster"]["server"] = json!(format!("https://{}", dead.address)));
    assert_eq!(world.synchold("list").errors().stdout, "");
    assert!(dead.connections() > 0);
}

#[test]
fn a_refused_token_is_an_error_that_does_not_show_it() {
    let world = World::new();
    world.home.kubeconfig(|config| config["users"][0]["user"]["token"] = json!("expired-token-value"));
    world.synchold("list").errors().never_says("expired-token-value");
}
