//! With an Argo CD login and no kubeconfig. Each test has the lab's one warden to itself.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{App, Object, Run, Snapshot, World, lab, until, warden_address};
use crate::tui::{confirm, open};
use crate::{console, ticket};

const HOLD: &str = "hold --for 30m --reason 'web is OOMKilled' --yes";

fn developer(rights: &[(&str, &App)]) -> (World, String) {
    let person = World::new();
    let token = person.become_developer(rights, true);
    (person, token)
}

/// Straight to the warden. Gives the status, and the last line of the answer.
fn ask(headers: &[(&str, &str)], errand: &Value) -> (u16, Value) {
    let (status, body) =
        lab().post_raw(&format!("http://{}/v1/errand", warden_address()), headers, errand.to_string().into());
    (status, serde_json::from_str(body.lines().last().unwrap()).unwrap())
}

fn hold_plan(app: &App, length: &str) -> Value {
    let terms = json!({"length": length, "reason": "raw", "mode": "auto", "alone": false, "onExpiry": "safe"});
    json!({"apps": [{"namespace": "argocd", "name": app.name()}], "intent": {"hold": terms}})
}

fn confirmed(token: &str, mut plan: Value) -> Value {
    let offer = ask(&[("synchold-token", token)], &json!({"plan": plan})).1["done"].take();
    (plan["plannedAt"], plan["steps"], plan["wait"]) =
        (offer["plannedAt"].clone(), offer["steps"].clone(), json!("2m"));
    json!({"apply": plan})
}

#[test]
fn sync_on_one_application_is_enough_for_the_whole_incident_and_shows_no_other() {
    let (world, keeper) = (World::new(), World::new());
    let [app, sibling, deep] = world.shapes(["kid-b", "kid-a", "deep-a"]);
    let (before, warden) = (Snapshot::of(&[&app, &sibling, &deep]), keeper.serving_warden(&lab().argocd_url));
    let ((dev, token), (reader, _)) =
        (developer(&[("get sync", &app), ("get sync", &deep)]), developer(&[("get", &app)]));
    let mut said = String::new();
    let mut run = |line: String, code: i32| {
        let run = dev.synchold(&line).exits(code);
        said += &format!("{}{}", run.stdout, run.stderr);
        run
    };

    reader.on(&app, HOLD).refused().says("may not sync");
    dev.on(&sibling, HOLD).refused().says("sees no Application");
    before.assert_unchanged();
    run(format!("doctor {app}"), 0).says("the warden answers");
    run(format!("{HOLD} {app} {deep} --ticket INC-7"), 0).says("guard Application (hidden)").says("keeps time");
    reader.on(&app, "release --yes").refused();
    reader.on(&app, "extend --for 1h --reason more --yes").refused();
    app.set_memory("512Mi");
    deep.set_memory("512Mi");
    app.assert_fix_survives();
    assert_eq!(run(format!("status {app} -o json"), 0).json()["hold"]["owner"], dev.name("dev"));
    run("list".into(), 0).says("HELD").never_says("UNCHECKED");
    run(format!("diff {app}"), 1).says("256Mi -> 512Mi");
    run(format!("extend {app} --for 10m --reason more --yes"), 0);
    run(format!("release {app} --yes"), 1).says("Git lacks");
    run("gate".into(), 1).says("uncommitted");
    run(format!("finish {app} --yes"), 0).never_says("warning: The journal");
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi"));
    run(format!("release {deep} --discard --yes"), 0);
    assert_eq!(deep.memory(), "256Mi");
    before.assert_restored();
    run("gate --ticket INC-7".into(), 0);
    run("report".into(), 0).says("is released").says("pushed");
    reader.synchold("report").ok().says(&dev.name("dev")).never_says(deep.name());

    for hidden in [
        format!("{}\n", world.name("deep")),
        format!("{} ", world.name("deep")),
        world.name("root"),
        world.name("kid-a"),
    ] {
        assert!(!said.contains(&hidden), "{hidden} is in:\n{said}");
    }
    let stored = world.kubectl("-n argocd get events,configmaps,applications -o json").stdout;
    let signature = token.rsplit('.').next().unwrap();
    let on_disk = |home: &World| {
        Run::of(home.home.command("grep").args(["-rlF", "--exclude-dir=argocd", "-e", signature, "."])).stdout
    };
    assert!(![said, stored, warden.output()].concat().contains(signature) && [&dev, &keeper].map(on_disk) == ["", ""]);
}

#[test]
fn the_tui_runs_an_incident_under_skip_reconcile() {
    let (world, keeper) = (World::new(), World::new());
    let app = world.shape("set-a");
    app.pipeline_syncs().unwrap();
    app.object.wait_settled();
    let (before, _warden) = (Snapshot::of(&[&app]), keeper.serving_warden(&lab().argocd_url));
    let (dev, _) = developer(&[("get sync", &app)]);
    let terminal = open(&dev, &app);
    terminal.send("hweb is OOMKilled\r");
    confirm(&terminal, "have the warden do this");
    assert!(app.skips_reconcile());
    app.set_memory("512Mi");
    terminal.wait_for("512Mi");
    terminal.send("f");
    confirm(&terminal, "Finish");
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi"));
    before.assert_restored();
}

#[test]
fn with_no_warden_reading_and_commit_first_work_and_the_missing_piece_is_named() {
    let world = World::new();
    let app = world.shape("kid-a");
    let (dev, _) = developer(&[("get sync", &app)]);
    dev.on(&app, "status").ok().never_says(&world.name("root"));
    dev.on(&app, "diff").ok();
    dev.on(&app, HOLD).refused().says("the warden does not answer").says("ask the platform team");
    dev.on(&app, "doctor").exits(1).says("synchold manifests warden");
    dev.on(&app, "edit --set limits.memory=1Gi --yes").ok();
    assert_eq!(app.memory(), "1Gi");

    // A kubeconfig that does not lead to Argo CD changes nothing.
    let (other, head) = (World::new(), world.repo.head());
    other.become_developer(&[("get", &app)], false);
    other.home.kubeconfig(|config| config["users"][0]["user"]["token"] = json!("oncall-token"));
    other
        .on(&app, "doctor")
        .exits(1)
        .says("extensions, invoke, synchold, allow")
        .says(&format!("sync, default/{app}, allow"));
    other.on(&app, "edit --set limits.memory=2Gi --yes").refused().says("you may not sync");
    assert_eq!(world.repo.head(), head);
}

#[test]
fn a_project_sets_the_longest_hold_and_asks_for_a_ticket() {
    let (world, keeper) = (World::new(), World::new());
    let (app, _warden) = (world.solo(), keeper.serving_warden(&lab().argocd_url));
    let ((dev, _), project) = (developer(&[("get sync", &app)]), Object::new("AppProject", "argocd", "default"));
    let set = |longest: Value, ticket: Value| {
        project.patch(json!({"metadata": {"annotations": {"synchold.dev/longest-hold": longest, "synchold.dev/needs-ticket": ticket}}}));
    };
    set(json!("45m"), json!("True"));
    let runs = [
        dev.on(&app, HOLD),
        world.on(&app, "hold --for 1h --reason long --ticket INC-7 --yes"),
        dev.on(&app, &format!("{HOLD} --ticket INC-7")),
        dev.on(&app, "extend --for 30m --reason more --yes"),
    ];
    set(Value::Null, Value::Null);
    let [no_ticket, too_long, held, extended] = runs;
    no_ticket.refused().says("needs a ticket");
    too_long.refused().says("at most 45m");
    held.ok();
    extended.refused().says("at most 45m");
}

#[test]
fn bad_requests_change_nothing_and_expiry_goes_on_during_a_flood() {
    let (world, keeper) = (World::new(), World::new());
    let [app, other] = world.shapes(["solo", "other"]);
    let (before, warden) = (Snapshot::of(&[&app, &other]), keeper.serving_warden(&lab().argocd_url));
    let (dev, token) = developer(&[("get sync", &app), ("get", &other)]);
    let (mine, url) = ([("synchold-token", token.as_str())], format!("http://{}", warden_address()));
    let good = confirmed(&token, hold_plan(&app, "30m"));
    let refusal = |headers: &[(&str, &str)], errand: &Value| {
        ask(headers, errand).1["failed"]["cause"].as_str().unwrap().to_owned()
    };

    let issued =
        lab().post_to_argocd(&format!("/api/v1/account/{}/token", dev.name("dev")), &json!({"expiresIn": 1})).unwrap();
    let expired = issued["token"].as_str().unwrap();
    until("it has expired", || ask(&[("synchold-token", expired)], &json!("orphans")).0 == 403);
    let foreign = format!("{}.PLANTED-MARKER", token.rsplit_once('.').unwrap().0);
    let forged = [
        ("argocd-username", "admin"),
        ("argocd-project-name", "default"),
        ("argocd-application-name", &format!("argocd:{app}")),
    ];
    assert!(refusal(&forged, &good).contains("no Argo CD token"));
    for token in [expired, &foreign, "admin-token"] {
        assert_eq!(
            refusal(&[&forged[..], &[("synchold-token", token)]].concat(), &good),
            "Argo CD does not accept that token"
        );
    }
    let mut theirs = good.clone();
    theirs["apply"]["apps"][0]["name"] = json!(other.name());
    assert!(refusal(&[&forged[..], &mine].concat(), &theirs).contains("may not sync"));
    let mut longer = good.clone();
    longer["apply"]["intent"]["hold"]["length"] = json!("9h");
    assert!(refusal(&mine, &longer).contains("the plan has changed"));
    longer["apply"]["intent"]["hold"]["length"] = json!("-1h");
    assert!(refusal(&mine, &longer).contains("needs some time"));
    let entry = json!({"version": 1, "id": "overdue-1", "at": jiff::Timestamp::now(), "event": "overdue", "app": good["apply"]["apps"][0], "summary": ""});
    assert!(refusal(&mine, &json!({"note": [entry]})).contains("does not take"));
    for (path, body, status) in [
        ("/v1/errand", vec![b' '; (1 << 20) + 1], 413),
        ("/v1/errand", b"{\"apply\": PLANTED-MARKER".to_vec(), 400),
        ("/v1/errand", br#"{"patch": {"spec": {"project": "other"}}}"#.to_vec(), 400),
        ("/v2/errand", good.to_string().into_bytes(), 404),
    ] {
        let (got, answer) = lab().post_raw(&format!("{url}{path}"), &mine, body);
        assert!(got == status && answer.contains("failed") && !answer.contains("PLANTED"), "{path}: {got} {answer}");
    }
    before.assert_unchanged();

    dev.on(&app, "hold --for 2s --reason brief --yes").ok();
    std::thread::scope(|scope| {
        for _ in 0..48 {
            scope.spawn(|| {
                while !warden.output().contains("expired clean") && app.has_hold() {
                    assert!(matches!(ask(&[("synchold-token", &foreign)], &good).0, 403 | 429));
                }
            });
        }
    });
    before.assert_restored();
    assert!(!warden.output().contains("PLANTED"));

    drop(warden);
    let _warden = World::new().serving_warden("http://127.0.0.1:1");
    assert!(refusal(&mine, &good).contains("cannot ask Argo CD"));
    assert!(!app.has_hold());
}

#[test]
fn a_request_whose_connection_drops_goes_on_and_can_be_repeated() {
    let (world, keeper) = (World::new(), World::new());
    let (app, _warden) = (world.shape("deep-a"), keeper.serving_warden(&lab().argocd_url));
    let (_dev, token) = developer(&[("get sync", &app)]);
    let (mine, errand) = ([("synchold-token", token.as_str())], confirmed(&token, hold_plan(&app, "30m")));
    let (mut connection, body) = (TcpStream::connect(warden_address()).unwrap(), errand.to_string());
    write!(
        connection,
        "POST /v1/errand HTTP/1.1\r\nhost: warden\r\nsynchold-token: {token}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    connection.read_exact(&mut [0; 12]).unwrap();
    drop(connection);
    until("it is held", || world.status(&app)["control"] == "held");
    let first = world.status(&app)["hold"].take();
    assert!(ask(&mine, &errand).1["done"].is_array());
    assert_eq!(world.status(&app)["hold"]["expires"], first["expires"]);

    let more = json!({"apps": errand["apply"]["apps"], "intent": {"extend": {"length": "10m", "reason": "more"}}});
    let more = confirmed(&token, more);
    assert!([(); 2].iter().all(|()| ask(&mine, &more).1["done"].is_array()));
    assert_eq!(world.status(&app)["hold"]["extensions"].as_array().unwrap().len(), 1);
}

#[test]
fn a_night_goes_from_the_page_to_the_handover() {
    let (world, other, keeper) = (World::new(), World::new(), World::new());
    let ((app, pod), [a, b]) = (console::paged(&world), other.shapes(["set-a", "set-b"]));
    let _warden = keeper.serving_warden(&lab().argocd_url);
    let rights = [("get sync update/*", &app), ("get sync", &a), ("get sync", &b)];
    let ((first, _), (next, _)) = (developer(&rights), developer(&rights[1..]));
    first.synchold(&format!("find {app}/{pod}")).ok().says(app.name());
    next.synchold(&format!("find {app}/{pod}")).refused();
    console::from_the_pod_to_the_release(&world, &first, &app, &pod);
    ticket::a_night_with_a_handover(&other, [&first, &next], [&a, &b]);
}
