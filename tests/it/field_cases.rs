//! Situations from public reports that no other file covers.

use serde_json::json;
use vt100::Color;

use crate::support::{Relay, Server, Terminal, WEB, World, lab, until, until_eq};

#[test]
fn after_a_rollback_expiry_does_not_release_and_offers_the_revert() {
    let world = World::new();
    let app = world.solo();
    let (good, deployed) = (app.image(), app.object.at("/status/history/0/id"));
    let bad = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0-bad");
    app.refresh();
    until("the bad image is deployed", || app.image() != good);
    app.object.wait_settled();
    world.on(&app, "hold --for 1s --reason 'rolling back' --yes").ok();
    let rollback = format!("/api/v1/applications/{app}/rollback");
    lab().post_to_argocd(&rollback, &json!({"id": deployed.as_u64().unwrap_or(0)})).unwrap();
    until_eq("the image", || app.image(), good.clone());
    app.object.wait_idle();
    app.wait_out_of_sync();
    until("the hold is overdue", || world.on(&app, "report -o json").ok().stderr.contains("OVERDUE"));

    world.synchold(&format!("warden --once --app {app}")).ok().says(&format!("synchold revert {app}"));
    assert!(app.has_hold() && app.image() == good);
    world.on(&app, &format!("revert {bad} --yes")).ok();
    assert_eq!(world.repo.read(&app.file("web.yaml")), WEB);
}

#[test]
fn with_self_heal_off_a_commit_to_another_folder_wipes_a_fix_unless_it_is_held() {
    let world = World::new();
    let [bare, held] = ["bare", "held"].map(|name| {
        world.app(name, &[("web.yaml", WEB)], |spec| spec["syncPolicy"]["automated"]["selfHeal"] = json!(false))
    });
    bare.set_memory("512Mi");
    world.hold_and_fix(&held);
    world.repo.commit(&[("elsewhere/README.md", "Nothing to do with either.\n")]);
    bare.refresh();
    until_eq("the memory limit with no hold", || bare.memory(), "256Mi");
    held.assert_fix_survives();
}

#[test]
fn the_context_is_pinned_at_start_and_named_in_the_confirmation() {
    let (world, elsewhere) = (World::new(), Server::hanging_up());
    let app = world.solo();
    let terminal = Terminal::start(&world.command(app.name()));
    terminal.wait_for("Next: Self-heal");
    world.home.kubeconfig(|config| {
        config["clusters"][0]["cluster"] = json!({"server": format!("http://{}", elsewhere.address)});
        (config["contexts"][0]["name"], config["current-context"]) = (json!("other"), json!("other"));
    });
    terminal.send("hweb is OOMKilled\r");
    terminal.wait_for("Type yes");
    terminal.wait_for(&format!("Hold {app} in context lab"));
    terminal.send("yes\r");
    terminal.wait_for("Done: ");
    assert!(app.has_hold());
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn who_why_and_how_long_are_shown_with_sixteen_colours_or_none() {
    let world = World::new();
    let app = world.team_app("shop");
    world.hold_and_fix(&app);
    let here = format!("-n {}", app.object.namespace);
    for line in [format!("list {here}"), format!("status {app}"), format!("gate {app}")] {
        let run = world.synchold(&line).says("admin").says("web is OOMKilled");
        assert!(["30m", "29m", "28m"].iter().any(|left| run.stdout.contains(left)), "{run}");
    }
    for (theme, no_colour, palette) in [("default", "", 16), ("light", "", 255), ("default", "1", 0)] {
        world.home.write(".config/synchold/config.toml", &format!("theme = '{theme}'"));
        let terminal = Terminal::start(world.command(&here).env("NO_COLOR", no_colour));
        ["held by admin", "left", "web is OOMKilled", "-> 512Mi"].iter().for_each(|text| terminal.wait_for(text));
        let screen = terminal.screen();
        // Weight has to do the work where colour does not.
        let top: String = (0..80)
            .filter_map(|at| screen.cell(0, at))
            .filter(|cell| cell.bold())
            .map(|cell| cell.contents())
            .collect();
        assert!(top.contains("held"), "{theme} has only {top:?} in bold");
        for cell in (0..24).flat_map(|row| (0..80).map(move |column| (row, column))) {
            let cell = screen.cell(cell.0, cell.1).unwrap();
            let colours = [cell.fgcolor(), cell.bgcolor()];
            let known = |colour| colour == Color::Default || matches!(colour, Color::Idx(n) if n < palette);
            assert!(colours.into_iter().all(known), "{theme} has {colours:?}");
            assert!(colours[0] != colours[1] || colours[0] == Color::Default, "{theme} has {colours:?}");
        }
    }
}

/// Whole objects are what makes a large fleet slow to list.
#[test]
fn list_asks_for_a_table_and_work_on_one_application_reads_no_other_whole() {
    let (world, oncall) = (World::new(), Relay::new());
    let app = world.solo();
    let lists = oncall.fleet_lists("list");
    assert!(matches!(&lists[..], [only] if only.contains("as=Table")), "{lists:?}");
    // Any owner may have a guard whose hold is gone, and its metadata shows that.
    let lists = oncall.fleet_lists(&format!("gate {app}"));
    assert!(lists.iter().all(|accept| accept.contains("as=PartialObjectMetadataList")), "{lists:?}");
    // Another Application that deploys the same resources shows in the table, as not Synced.
    let lists = oncall.fleet_lists(&format!("hold {app} --for 30m --reason OOMKilled --yes"));
    assert!(lists.iter().all(|accept| accept.contains("as=Table")), "{lists:?}");
    for verb in ["status", "diff"] {
        assert_eq!(oncall.fleet_lists(&format!("{verb} {app}")), Vec::<String>::new(), "{verb}");
    }
}
