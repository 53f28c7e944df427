//! Destinations other than Argo CD's own cluster, and the `argocd` login as people have it.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Background, Object, Run, WEB, World, free_port, lab, until};

/// A second API server, which keeps its objects apart in the lab's etcd.
fn second_cluster(world: &World) -> (Background, String) {
    let (port, dir) = (free_port(), lab().dir.display());
    let etcd = lab().kube_url.rsplit(':').next().unwrap().parse::<u16>().unwrap() - 2;
    let flags = format!(
        "--etcd-servers=http://127.0.0.1:{etcd} --etcd-prefix=/{} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
         --endpoint-reconciler-type=none --service-cluster-ip-range=10.97.0.0/16 --cert-dir={dir}/certs --token-auth-file={dir}/tokens.csv \
         --service-account-issuer=lab --service-account-key-file={dir}/sa.key --service-account-signing-key-file={dir}/sa.key \
         --shutdown-watch-termination-grace-period=1s",
        world.name("edge")
    );
    (
        Background::start(Command::new("kube-apiserver").args(flags.split_whitespace())),
        format!("https://127.0.0.1:{port}"),
    )
}

#[test]
fn another_cluster_is_read_by_its_context_by_a_map_or_through_argo_cd() {
    let world = World::new();
    let (mut server, url) = second_cluster(&world);
    let with_context = |server: &str| {
        world.home.kubeconfig(|config| {
            let cluster = json!({"name": "edge", "cluster": {"server": server, "insecure-skip-tls-verify": true}});
            config["clusters"].as_array_mut().unwrap().push(cluster);
            config["contexts"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": "edge", "context": {"cluster": "edge", "user": "admin"}}));
        });
    };
    with_context(&url);
    until("the second cluster is up", || {
        Run::of(world.home.command("kubectl").args(["--context=edge", "get", "--raw=/readyz"])).code == Some(0)
    });
    let access = json!({"bearerToken": "argocd-token", "tlsClientConfig": {"insecure": true}}).to_string();
    let registration = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}, "stringData": {"name": world.name("edge"), "server": url, "config": access}});
    world.create(&Object::new("Secret", "argocd", &world.name("edge")), registration);
    let app = world.raw_app("far", &[("web.yaml", WEB)], |repo| json!({"source": {"repoURL": repo, "targetRevision": "main", "path": "far"}, "destination": {"server": url}}));
    let there = |line: &str| world.kubectl(&format!("--context edge -n {} {line}", app.name()));

    world.hold(&app);
    there("set resources deployment/web --limits memory=512Mi");
    world.on(&app, "diff").exits(1).says("256Mi -> 512Mi");
    // That cluster has no controllers, so nothing rolls out.
    world.on(&app, "finish --allow-unhealthy --yes").ok();
    assert!(world.repo.read("far/web.yaml").contains("512Mi"));

    // As through a tunnel: no context has the URL that Argo CD knows.
    with_context(&url.replace("127.0.0.1", "localhost"));
    world.hold(&app);
    there("set env deployment/web SHED_LOAD=true");
    world.on(&app, "diff").errors().says("no kube context leads to");
    let config = world.home.write(".config/synchold/config.toml", &format!("[clusters]\n\"{url}\" = \"edge\"\n"));
    world.on(&app, "diff").exits(1).says("SHED_LOAD");
    fs::remove_file(config).unwrap();
    world.home.log_in_to_argocd();
    world.on(&app, "diff").exits(1).says("SHED_LOAD").says("kubectl-set");
    world.on(&app, "release --discard --yes").ok();
    there("get deployment web -o jsonpath={.spec.template}").never_says("SHED_LOAD");
    drop(world);
    server.kill();
}

fn manifests_from(world: &World, app: &crate::support::App, env: &[(&str, &str)]) -> (Value, String) {
    let run = Run::of(world.command(&format!("diff {app} -o json")).envs(env.iter().copied())).ok();
    (run.json()["manifests"].take(), run.stdout)
}

#[test]
fn a_login_over_tls_under_a_root_path_works_and_is_verified() {
    let world = World::new();
    let app = world.solo();
    let openssl = |line: &str| Run::of(world.home.command("openssl").args(line.split(' '))).ok();
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    openssl(&format!("req -x509 {key} -subj /CN=authority -keyout ca.key -out ca.crt"));
    for name in ["server", "client"] {
        openssl(&format!(
            "req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ));
    }
    let mut ingress = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/ingress"));
    let ingress = Background::start(ingress.current_dir(world.home.path("")));
    let host = ingress.wait_for("listening on ");
    let login: Value = serde_saphyr::from_str(&fs::read_to_string(lab().dir.join("argocd/config")).unwrap()).unwrap();
    let encoded = |file: &str| {
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, fs::read(world.home.path(file)).unwrap())
    };
    let log_in = |insecure: bool| {
        let server = json!({"server": host, "insecure": insecure, "grpc-web-root-path": "/argo", "client-certificate-data": encoded("client.crt"), "client-certificate-key-data": encoded("client.key")});
        let users = json!([{"name": "me", "auth-token": login["users"][0]["auth-token"]}]);
        let config = json!({"current-context": "c", "contexts": [{"name": "c", "server": host, "user": "me"}], "servers": [server], "users": users});
        world.home.write(".argocd/config", &config.to_string());
    };
    log_in(true);
    assert_eq!(manifests_from(&world, &app, &[("ARGOCD_OPTS", "-H 'X-Gate: open'")]).0, "api");
    assert_eq!(manifests_from(&world, &app, &[]).0, "git");
    log_in(false);
    assert_eq!(manifests_from(&world, &app, &[("ARGOCD_OPTS", "-H 'X-Gate: open'")]).0, "git");
    assert_eq!(
        manifests_from(&world, &app, &[("ARGOCD_OPTS", "--header 'X-Gate: open' --server-crt ca.crt")]).0,
        "api"
    );

    let config = fs::read_to_string(world.home.path(".argocd/config")).unwrap();
    let by_path = config
        .replace("-data", "")
        .replace(&encoded("client.crt"), "client.crt")
        .replace(&encoded("client.key"), "client.key");
    world.home.write(".argocd/config", &by_path);
    assert_eq!(manifests_from(&world, &app, &[("ARGOCD_OPTS", "-H 'X-Gate: open' --insecure")]).0, "api");
}

#[test]
fn an_expired_token_is_renewed_by_argocd_or_else_git_is_used() {
    let world = World::new();
    let app = world.solo();
    let fresh = lab().dir.join("argocd/config");
    let stale = fs::read_to_string(&fresh).unwrap().replace("auth-token: ", "auth-token: expired");
    world.home.write(".config/argocd/config", &stale);
    let (origin, said) = manifests_from(&world, &app, &[]);
    assert!(origin == "git" && said.contains("login has expired"), "{said}");

    let renews =
        world.home.write("bin/argocd", &format!("#!/bin/sh\ncp {} \"$HOME/.config/argocd/config\"\n", fresh.display()));
    let path = format!("{}:{}", renews.parent().unwrap().display(), std::env::var("PATH").unwrap());
    assert_eq!(manifests_from(&world, &app, &[("PATH", &path)]).0, "api");

    // Argo CD answers "who am I" with 200 whatever the token, so one that says it has expired is renewed first.
    let past = base64::Engine::encode(&base64::prelude::BASE64_URL_SAFE_NO_PAD, r#"{"exp":1}"#);
    world
        .home
        .write(".config/argocd/config", &stale.replace("auth-token: expired", &format!("auth-token: e.{past}.x")));
    Run::of(world.command("--context argocd: handover --to day-shift --dry-run").env("PATH", &path))
        .never_says("unknown holds");

    // The file's token is for the file's server alone.
    let elsewhere = crate::support::Server::hanging_up();
    assert_eq!(manifests_from(&world, &app, &[("ARGOCD_SERVER", &elsewhere.address.to_string())]).0, "git");
    assert_eq!(elsewhere.connections(), 0);
}
