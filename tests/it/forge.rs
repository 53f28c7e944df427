//! A whole incident on a real forge: credentials, a protected branch, and what a review can do to a pull request.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Background, Run, WEB, World, free_port, poll};

#[test]
fn a_signed_fix_goes_over_http_and_ssh_and_through_each_end_of_a_review() {
    let (world, http, ssh) = (World::new(), free_port(), free_port());
    let mut start = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/forge"));
    let forge = Background::start(start.arg(world.home.path("forge")).args([http.to_string(), ssh.to_string()]));
    forge.wait_for("Starting new Web server");
    let (site, login) = (format!("127.0.0.1:{http}"), "oncall:forge-password");
    let try_api = |method: &str, path: &str, body: Value| {
        let mut curl = world.home.command("curl");
        curl.args(["-sS", "--fail-with-body", "-u", login, "-X", method, "-H", "Content-Type: application/json", "-d"]);
        let run = Run::of(curl.arg(body.to_string()).arg(format!("http://{site}/api/v1/{path}")));
        (run.code == Some(0))
            .then(|| serde_json::from_str::<Value>(&run.stdout).unwrap_or_default())
            .ok_or(run.to_string())
    };
    // The forge takes in a push some time after it has answered.
    let api = |method: &str, path: &str, body: Value| poll(path, || try_api(method, path, body.clone()));
    let repo = |method: &str, path: &str, body: Value| api(method, &format!("repos/oncall/shop/{path}"), body);
    api("POST", "user/repos", json!({"name": "shop", "default_branch": "main"}));
    world.repo.commit(&[("shop/web.yaml", WEB)]);
    let (url, with_login) =
        (format!("http://{site}/oncall/shop.git"), format!("http://{login}@{site}/oncall/shop.git"));
    world.repo.git(&["push", "-q", &with_login, "main"]);
    let app = world.raw_app(
        "shop",
        &[("README", "")],
        |_| json!({"source": {"repoURL": url, "targetRevision": "main", "path": "shop"}}),
    );
    let pull = |branch: &str| {
        world.repo.git(&["fetch", "-q", &url, branch]);
        world.repo.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
        world.repo.read("shop/web.yaml")
    };

    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").errors().says("the patch is kept");
    let (key, bin) = (world.home.path("key").display().to_string(), world.home.path("forge/bin").display().to_string());
    world.shell(&app, &format!("{bin}/ssh-keygen -q -t ed25519 -N '' -f {key}"));
    api("POST", "user/keys", json!({"title": "laptop", "key": std::fs::read_to_string(format!("{key}.pub")).unwrap()}));
    world.home.write(".git-credentials", &format!("http://{login}@{site}\n"));
    let config = |settings: &[(&str, &str)]| {
        settings.iter().for_each(|(name, value)| {
            drop(Run::of(world.home.command("git").args(["config", "--global", name, value])).ok())
        })
    };
    let signer = format!("{bin}/ssh-keygen");
    config(&[
        ("credential.helper", "store"),
        ("commit.gpgSign", "true"),
        ("gpg.format", "ssh"),
        ("gpg.ssh.program", &signer),
        ("user.signingKey", &key),
    ]);
    world.on(&app, "finish --yes").ok();
    assert!(
        pull("main").contains("512Mi")
            && world.repo.git(&["cat-file", "commit", "main"]).contains("BEGIN SSH SIGNATURE")
    );

    world.home.write(".git-credentials", "");
    let command = format!("{bin}/ssh -F none -i {key} -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null");
    config(&[
        ("core.sshCommand", &command),
        (&format!("url.ssh://git@127.0.0.1:{ssh}/.pushInsteadOf"), &format!("http://{site}/")),
    ]);
    repo("POST", "branch_protections", json!({"rule_name": "main"}));
    let open = || {
        world.on(&app, "capture --pr --yes").ok().says("/oncall/shop/compare/main...synchold/");
        let branch = world.status(&app)["hold"]["pushed"]["branch"].as_str().unwrap().to_owned();
        (repo("POST", "pulls", json!({"base": "main", "head": branch, "title": "Fix"}))["number"].clone(), branch)
    };
    let squash = |number: Value| {
        repo("POST", &format!("pulls/{number}/merge"), json!({"Do": "squash", "delete_branch_after_merge": true}))
    };
    world.hold(&app);
    app.set_memory("768Mi");
    world.on(&app, "finish --yes").errors().says("protected branch").says("--pr");

    let (_, branch) = open();
    let mut waiting = Background::start(&mut world.command(&format!("finish {app} --yes")));
    waiting.wait_for("waiting for the merge");
    repo("DELETE", &format!("branches/{branch}"), Value::Null);
    assert_eq!(waiting.wait_exit(), Some(1));
    world.on(&app, "finish --yes").refused().says("is closed, and Git lacks the fix");

    let (number, branch) = open();
    pull(&branch);
    world.repo.replace("shop/web.yaml", "768Mi", "640Mi");
    world.repo.git(&["push", "-q", &with_login, &format!("main:{branch}")]);
    world.on(&app, "finish --yes").refused().says("changed by a reviewer");
    squash(number);
    world.follow(&world.on(&app, "finish --yes").refused().says("Git has another value"), 0).ok();
    world.on(&app, "finish --yes").ok();
    assert!(pull("main").contains("640Mi") && app.memory() == "640Mi" && !app.has_hold());

    world.hold(&app);
    app.set_memory("1Gi");
    let (number, _) = open();
    let mut waiting = Background::start(&mut world.command(&format!("finish {app} --yes")));
    waiting.wait_for("waiting for the merge");
    squash(number);
    assert_eq!(waiting.wait_exit(), Some(0));
    assert!(pull("main").contains("1Gi") && app.memory() == "1Gi" && !app.has_hold());
}
