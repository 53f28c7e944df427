//! Getting the commit onto the branch: pull requests, races, signing and missing credentials.

use std::fs;

use serde_json::Value;

use crate::support::{App, Background, Run, Terminal, World, lab, until};

fn protect_main(world: &World) {
    let hook = lab().dir.join(format!("git/{}.git/hooks/update", world.name("").trim_end_matches('-')));
    let script = world
        .home
        .write("update", "#!/bin/sh\n[ \"$1\" != refs/heads/main ] || { seq 30; echo 'main is protected'; exit 1; }\n");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::copy(script, hook).unwrap();
}

fn review_branch(world: &World, app: &App) -> String {
    let branch = || world.status(app)["hold"]["pushed"]["branch"].clone();
    until("the hold records the branch", || branch() != Value::Null);
    branch().as_str().unwrap().into()
}

#[test]
fn a_teammate_finishes_after_a_merge_a_squash_and_a_rebase() {
    let (world, teammate) = (World::new(), World::new());
    let app = world.solo();
    protect_main(&world);
    let ways: [&[&[&str]]; 3] = [
        &[&["merge", "--no-ff", "-m", "Merge"]],
        &[&["merge", "--squash"], &["commit", "-m", "Squash"]],
        &[&["cherry-pick"]],
    ];
    for (way, limit) in ways.into_iter().zip(["512Mi", "640Mi", "768Mi"]) {
        world.hold(&app);
        app.set_memory(limit);
        world.on(&app, "capture --yes").errors().says("main is protected").says("--pr");
        world.on(&app, "capture --pr --yes").ok().says("/compare/main...synchold/");
        let branch = review_branch(&world, &app);
        world.on(&app, "release --yes").refused();

        let mut finish = Background::start(&mut teammate.command(&format!("finish {app} --yes")));
        finish.wait_for("waiting for the merge");
        world.repo.commit(&[("NOTES.md", limit)]);
        world.repo.git(&[way[0], &[branch.as_str()]].concat());
        way[1..].iter().for_each(|step| drop(world.repo.git(step)));
        world.repo.git(&["branch", "-D", &branch]);
        finish.wait_for("is released");
        finish.wait_exit();
        assert!(app.memory() == limit && world.repo.read(&app.file("web.yaml")).contains(limit));
    }
}

#[test]
fn a_protected_branch_gets_the_offer_of_a_pull_request_which_gh_opens() {
    let world = World::new();
    let app = world.solo();
    protect_main(&world);
    world.hold_and_fix(&app);
    let gh = world
        .home
        .write("bin/gh", "#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$HOME/gh-args\"\necho https://git.example/pull/7\n");
    let mut command = world.command(&format!("capture {app} -m '$(touch owned) fix'"));
    let mut terminal = Terminal::start(
        command.env("PATH", format!("{}:{}", gh.parent().unwrap().display(), std::env::var("PATH").unwrap())),
    );
    terminal.wait_for("Go ahead?");
    terminal.send("y\r");
    terminal.wait_for("pull request instead?");
    terminal.send("y\r");
    assert!(terminal.wait_exit().success());
    // Not the screen: reminders of other tests' holds may have scrolled it.
    assert!(terminal.raw().contains("https://git.example/pull/7"), "{}", terminal.raw());
    let args = fs::read_to_string(world.home.path("gh-args")).unwrap();
    assert!(
        args.contains(&format!("--head={}\n--base=main\n--title=$(touch owned) fix", review_branch(&world, &app))),
        "{args}"
    );
}

/// Someone pushes between the plan and the yes.
fn race(world: &World, app: &App, push: impl FnOnce() -> String) -> (bool, String) {
    let mut terminal = Terminal::start(&world.command(&format!("capture {app}")));
    terminal.wait_for("Go ahead?");
    let theirs = push();
    terminal.send("y\r");
    (terminal.wait_exit().success(), theirs)
}

#[test]
fn when_someone_pushed_first_the_commit_goes_on_top_unless_they_changed_this_application() {
    let world = World::new();
    let app = world.solo();
    let file = app.file("web.yaml");
    world.hold_and_fix(&app);
    let (pushed, theirs) = race(&world, &app, || world.repo.replace(&file, "1.4.0", "1.5.0"));
    assert!(!pushed && world.repo.head() == theirs);
    let (pushed, theirs) =
        race(&world, &app, || world.repo.replace(&file, "# The storefront.", "# The shop.\n# Be careful."));
    assert!(pushed);
    assert_eq!(world.repo.git(&["rev-parse", "main^"]).trim(), theirs);
    assert_eq!(world.repo.changes_since(&theirs), format!("1\t1\t{file}"));
}

#[test]
fn the_users_signing_and_ssh_config_are_used() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    // Stand-ins that say what `gpg` and `ssh` would: the point is that the user's config reaches them.
    let signer = world.home.write("signer", "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '-----BEGIN PGP SIGNATURE-----\\n\\nsigned\\n-----END PGP SIGNATURE-----\\n'\n");
    let ssh = world.home.write(
        "ssh",
        "#!/bin/sh\ntouch \"$HOME/ssh-was-used\"\nfor last; do :; done\nexec sh -c \"git ${last#git-}\"\n",
    );
    let config = format!(
        "[user]\nname = oncall\nemail = oncall@example.invalid\n[commit]\ngpgSign = true\n[gpg]\nprogram = {}\n[core]\nsshCommand = {}\n[url \"ssh://git.example{}/git\"]\npushInsteadOf = {}\n",
        signer.display(),
        ssh.display(),
        lab().dir.display(),
        lab().git_url
    );
    world.home.write(".gitconfig", &config);
    world.on(&app, "capture --yes").ok();
    assert!(
        world.repo.git(&["cat-file", "commit", "main"]).contains("gpgsig") && world.home.path("ssh-was-used").exists()
    );
}

#[test]
fn without_credentials_or_a_network_the_patch_is_kept() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let kept =
        |run: Run, after: &str| run.stderr.split_once(after).unwrap().1.split([',', '\n']).next().unwrap().to_owned();
    let config = fs::read_to_string(world.home.path(".gitconfig")).unwrap();
    world.home.write(
        ".gitconfig",
        &format!(
            "{config}[core]\nsshCommand = false\n[url \"ssh://git.example\"]\npushInsteadOf = {}\n",
            lab().git_url
        ),
    );
    let patch = kept(world.on(&app, "finish --yes").errors().says("synchold extend"), "the patch is kept in ");
    world.repo.git(&["apply", "--unidiff-zero", &patch]);
    assert!(world.repo.git(&["diff"]).contains("+            memory: 512Mi"));
    world.repo.while_down(|| {
        let folder = kept(world.on(&app, "capture --yes").errors().says("synchold extend"), "kept as patches in ");
        assert!(
            fs::read_dir(folder)
                .unwrap()
                .any(|file| fs::read_to_string(file.unwrap().path()).unwrap().contains("memory: 512Mi"))
        );
    });
    app.assert_held_with_fix();
}
