//! Input past a limit of `docs/limits.md` is refused by name, under a cap on memory and time.

use serde_json::json;

use crate::support::{App, Object, Run, WEB, World};

/// With 2 GiB of address space and 30 s of processor time. Programs in the home's `bin` come first.
fn capped(world: &World, line: &str) -> Run {
    let (synchold, mut shell) = (world.command(line), world.home.command("sh"));
    shell.args(["-c", r#"ulimit -v 2097152 && ulimit -t 30 && PATH="$HOME/bin:$PATH" exec "$@""#, "sh"]);
    Run::of(shell.env("MALLOC_ARENA_MAX", "2").arg(synchold.get_program()).args(synchold.get_args()))
}

/// Argo CD does not read what is committed from here on, so the refusal is synchold's own.
fn frozen(world: &World, files: &[(&str, &str)]) -> App {
    let app = world.app("solo", files, |_| ());
    world.try_hold(&app, "--mode reconcile --yes").ok();
    app
}

#[test]
fn a_huge_deep_or_exploding_manifest_makes_the_diff_unknown() {
    let world = World::new();
    let app = frozen(&world, &[("web.yaml", WEB)]);
    let doubling: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (rest, refusal) in [
        (format!("a: {}", "[".repeat(100_000)), "limit of 200 levels"),
        (format!("a0: &a0 x\n{doubling}"), "limit of 64 MiB"),
        ("#".repeat(32 << 20), "larger than 32 MiB"),
    ] {
        world.repo.commit(&[(app.file("web.yaml"), format!("{WEB}{rest}"))]);
        capped(&world, &format!("diff {app}")).exits(2).says(refusal).says("web.yaml");
    }
}

#[test]
fn a_renderer_that_prints_without_end_is_stopped() {
    let world = World::new();
    let app = frozen(&world, &[("web.yaml", WEB), ("kustomization.yaml", "resources: [web.yaml]\n")]);
    world.home.write("bin/kustomize", "#!/bin/sh\nexec yes\n");
    capped(&world, &format!("diff {app}")).exits(2).says("kustomize printed more than the limit of 32 MiB");
}

#[test]
fn a_long_reason_ticket_or_hold_and_a_deep_record_are_refused() {
    let world = World::new();
    let app = world.solo();
    for (flags, refusal) in [
        (format!("--for 5m --reason {}", "é".repeat(1001)), "longer than 1000 characters"),
        (format!("--for 5m --reason OOM --ticket {}", "7".repeat(201)), "longer than 200 characters"),
        ("--for 25h --reason OOM".into(), "longer than the limit of 1d"),
        (format!("--for {}d --reason OOM", "9".repeat(5000)), "longer than ten years"),
    ] {
        capped(&world, &format!("hold {app} {flags} --yes")).fails().says(refusal);
    }
    assert!(!app.has_hold());
    capped(&world, &format!("hold {app} --for 24h --reason {} --yes", "é".repeat(1000))).ok();
    app.object.patch(json!({"metadata": {"annotations": {"synchold.dev/hold": "[".repeat(100_000)}}}));
    capped(&world, &format!("release {app} --yes")).fails().says("recursion limit");
}

#[test]
fn more_than_sixteen_levels_of_owners_are_refused() {
    let world = World::new();
    let name = |level: i32| world.name(&format!("level{level}"));
    for level in 0..=17 {
        // Argo CD leaves these alone, so the status that says who owns whom stays as it is written.
        let annotations = json!({"argocd.argoproj.io/skip-reconcile": "true", "synchold.dev/by-design": "true"});
        let below =
            json!({"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": name(level - 1)});
        let body = json!({
            "metadata": {"annotations": annotations, "labels": {"app.kubernetes.io/instance": name(level + 1)}},
            "spec": {"project": "default", "destination": {}, "source": {"repoURL": world.repo.url}},
            "status": {"resources": [below]},
        });
        world.create(&Object::new("Application", "argocd", &name(level)), body);
    }
    let hold = |level| capped(&world, &format!("hold {} --for 5m --reason OOM --dry-run", name(level)));
    hold(0).exits(1).says("more than 16 levels of owners");
    hold(1).ok().says(&name(17));
}
