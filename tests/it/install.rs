//! What comes with the binary: completions, man pages, the two plugins and the Kustomize base.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Background, Object, Run, Terminal, World, lab, until};

fn committed(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

/// `program`, with both binaries on its `PATH`.
fn installed(world: &World, program: &str) -> Command {
    let folder = Path::new(env!("CARGO_BIN_EXE_kubectl-synchold")).parent().unwrap();
    let mut command = world.home.command(program);
    command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    command
}

/// What Tab offers for a new word after `words`.
fn offered(world: &World, words: &str) -> Vec<String> {
    let mut command = world.command("-- synchold");
    let run = Run::of(command.args(words.split(' ')).arg("").env("SYNCHOLD_COMPLETE", "fish")).ok();
    assert_eq!(run.stderr, "");
    run.stdout.lines().filter(|line| !line.starts_with('-')).map(str::to_owned).collect()
}

#[test]
fn tab_in_bash_completes_an_application() {
    let world = World::new();
    let app = world.solo();
    let rc = world.home.write("rc", "source <(synchold completions bash)\nPS1='ready '\n");
    let terminal = Terminal::start(installed(&world, "bash").arg("--rcfile").arg(rc));
    terminal.wait_for("ready");
    terminal.send(&format!("synchold hold --context=lab {}", world.name("s")));
    // Completion gives up on a slow cluster, and a person would press Tab again.
    until("the name is complete", || {
        terminal.send("\t");
        terminal.text().contains(app.name())
    });
}

#[test]
fn completion_follows_the_connection_flags_on_the_line() {
    let world = World::new();
    let app = world.team_app("shop");
    world.home.kubeconfig(|config| config["contexts"][0]["name"] = json!("arn:lab"));
    std::fs::rename(world.home.path(".kube/config"), world.home.path("other")).unwrap();
    let namespace = &app.object.namespace;
    for line in [
        format!("--kubeconfig ~/other --context 'arn:lab' -n {namespace} status"),
        format!("hold --kubeconfig=other --context arn : lab -n{namespace}"),
    ] {
        until(&format!("`{line}` offers the Application"), || offered(&world, &line) == [app.name()]);
    }
    assert_eq!(offered(&world, "status --kubeconfig other --context"), ["arn:lab"]);
    for line in ["status", "status --kubeconfig other"] {
        assert!(offered(&world, line).is_empty(), "{line}");
    }
}

#[test]
fn completion_neither_shows_nor_waits_for_a_login_prompt() {
    let world = World::new();
    // It lasts as long as synchold does.
    let plugin = world.home.write("login", "#!/bin/sh\necho Password: >&2\nwhile kill -0 $PPID; do sleep 1; done\n");
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": plugin, "interactiveMode": "Always"});
    world.home.kubeconfig(|config| config["users"][0]["user"] = json!({"exec": exec}));
    assert!(offered(&world, "status").is_empty());
}

#[test]
fn scripts_and_man_pages_need_no_kubeconfig() {
    let world = World::new();
    std::fs::remove_file(world.home.path(".kube/config")).unwrap();
    for shell in ["bash", "zsh", "fish"] {
        world.synchold(&format!("completions {shell}")).ok().says("SYNCHOLD_COMPLETE=").says(shell);
    }
    world.synchold("man").ok().says(".TH synchold 1").says("synchold\\-hold(1)");
    world.synchold("man --out man/man1").ok();
    assert!(std::fs::read_to_string(world.home.path("man/man1/synchold-hold.1")).unwrap().contains("reason"));
    world.synchold("man --out .gitconfig/man1").exits(2).says("cannot write to");
}

#[test]
fn kubectl_synchold_passes_on_arguments_and_the_exit_code() {
    let world = World::new();
    let app = world.solo();
    let kubectl = |args: &[&str]| Run::of(installed(&world, "kubectl").arg("synchold").args(args));
    kubectl(&["hold", app.name(), "--for", "5m", "--reason", "two words", "--yes"]).ok();
    world.on(&app, "status").ok().says("two words");
    kubectl(&["gate", app.name()]).exits(1);
}

#[test]
fn the_k9s_plugin_opens_the_selected_application() {
    let world = World::new();
    let app = world.team_app("shop");
    let file: Value = serde_saphyr::from_str(&committed("contrib/k9s-plugin.yaml")).unwrap();
    let plugin = &file["plugins"]["synchold"];
    let kubeconfig = world.home.path("other");
    std::fs::rename(world.home.path(".kube/config"), &kubeconfig).unwrap();
    let blanks = [
        ("$KUBECONFIG", kubeconfig.to_str().unwrap()),
        ("$CONTEXT", "lab"),
        ("$NAMESPACE", &app.object.namespace),
        ("$NAME", app.name()),
    ];
    let fill = |arg: &Value| blanks.iter().fold(arg.as_str().unwrap().to_owned(), |arg, (k, v)| arg.replace(k, v));
    let mut command = installed(&world, plugin["command"].as_str().unwrap());
    let terminal = Terminal::start(command.args(plugin["args"].as_array().unwrap().iter().map(fill)));
    terminal.wait_for(app.name());
    terminal.wait_for("Synced");
}

#[test]
fn argo_cd_syncs_the_base_and_it_stays_synced_while_the_warden_writes() {
    let world = World::new();
    let name = world.name("base");
    // Other tests install the same objects, so these get a namespace and cluster-wide names of their own.
    let rename = |kind: &'static str, path: &str| {
        world.adopt(&Object::new(kind, "", &name));
        json!({"target": {"kind": kind}, "patch": json!([{"op": "replace", "path": path, "value": name}]).to_string()})
    };
    let patches = [
        rename("ClusterRole", "/metadata/name"),
        rename("ClusterRoleBinding", "/roleRef/name"),
        rename("ClusterRoleBinding", "/metadata/name"),
        rename("ValidatingAdmissionPolicy", "/metadata/name"),
        // It then binds a policy that does not exist, and locks no other test's Applications.
        rename("ValidatingAdmissionPolicyBinding", "/metadata/name"),
    ];
    let overlay = json!({"namespace": name, "resources": ["deploy"], "patches": patches}).to_string();
    let base = ["deploy/kustomization.yaml", "deploy/role.yaml", "deploy/lock.yaml", "deploy/warden.yaml"]
        .map(|at| (at, committed(at)));
    let mut files = vec![("kustomization.yaml", overlay.as_str())];
    files.extend(base.iter().map(|(at, text)| (*at, text.as_str())));
    let app = world.app("base", &files, |_| ());
    let synced_at = app.object.at("/status/operationState/startedAt");

    let as_warden = World::new();
    as_warden.become_account(&app.resource("ServiceAccount", "synchold-warden"));
    let warden = Background::start(&mut as_warden.command(&format!("warden -n {name}")));
    warden.wait_for("leading as");
    lab().get(&format!("/apis/coordination.k8s.io/v1/namespaces/{name}/leases/synchold-warden")).unwrap();
    let stores = ["synchold-journal", "synchold-warden"].map(|store| app.resource("ConfigMap", store));
    stores.iter().for_each(|store| store.patch(json!({"data": {"written": "later"}})));

    app.refresh();
    assert_eq!(app.object.at("/status/sync/status"), "Synced");
    assert_eq!(app.object.at("/status/conditions"), Value::Null);
    assert_eq!(app.object.at("/status/operationState/startedAt"), synced_at);
    app.object.sync();
    assert!(stores.iter().all(|store| store.at("/data/written") == "later"));
    assert!(!warden.output().contains("you may not"), "{}", warden.output());
}

#[test]
fn the_components_add_the_alerts_and_the_policy_that_the_base_lacks() {
    let world = World::new();
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy");
    Run::of(world.home.command("cp").arg("-R").arg(deploy).arg(".")).ok();
    world.home.write("kustomization.yaml", "resources: [deploy]\ncomponents: [deploy/alerts, deploy/policy]\n");
    let build = |folder| Run::of(world.home.command("kustomize").args(["build", folder])).ok();
    build("deploy").says("name: synchold-lock");
    for kind in ["kind: PrometheusRule", "name: synchold-pause-needs-expiry"] {
        build("deploy").never_says(kind);
        build(".").says(kind);
    }
}
