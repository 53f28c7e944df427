//! Whichever write of a hold or a release goes wrong, a teammate's release restores everything.

use crate::support::{Fault, Relay, Run, Snapshot, World};

/// Whether the command got past the fault, as it must when the fault does not last.
fn outlived(run: Run, fault: Fault) -> bool {
    match fault {
        Fault::KillBefore | Fault::KillAfter => assert_eq!(run.code, None, "{run}"),
        Fault::Outage => drop(run.errors()),
        Fault::Answer(_) | Fault::LostReply => return run.ok().code.is_some(),
    }
    false
}

fn at_every_write(fault: Fault) {
    let (teammate, oncall) = (World::new(), Relay::new());
    let app = teammate.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    let hold = format!("hold {app} --for 30m --reason OOMKilled --mode reconcile --yes");
    let release = format!("release {app} --yes");

    for line in [&hold, &release] {
        for nth in 1.. {
            eprintln!("{fault:?} at write {nth} of {line}");
            if *line == release && !app.has_hold() {
                teammate.synchold(&hold).ok();
            }
            let (run, struck) = oncall.spoiled(fault, nth, line);
            if !struck {
                run.ok();
                // Two owners, the pause and skip-reconcile.
                assert!(nth > 4, "only {} writes were seen", nth - 1);
                break;
            }
            match (outlived(run, fault), *line == hold) {
                (true, true) => {
                    app.set_memory("512Mi");
                    app.assert_fix_survives();
                    assert!(app.skips_reconcile());
                    app.set_memory("256Mi");
                    teammate.synchold(&release).ok();
                }
                (true, false) => {}
                (false, _) => drop(teammate.synchold(&release).ok()),
            }
            before.assert_restored();
        }
    }
    before.assert_restored();
    app.assert_self_heals();
}

#[test]
fn a_kill_before_any_write_is_undone_by_a_teammate() {
    at_every_write(Fault::KillBefore);
}

#[test]
fn a_kill_after_any_write_is_undone_by_a_teammate() {
    at_every_write(Fault::KillAfter);
}

#[test]
fn an_outage_from_any_write_on_is_undone_by_a_teammate() {
    at_every_write(Fault::Outage);
}

#[test]
fn a_conflict_at_any_write_is_outlived() {
    at_every_write(Fault::Answer(409));
}

#[test]
fn a_server_error_at_any_write_is_outlived() {
    at_every_write(Fault::Answer(500));
}

#[test]
fn a_lost_reply_to_any_write_is_outlived() {
    at_every_write(Fault::LostReply);
}
