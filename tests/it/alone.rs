//! Tests that freeze the lab's processes or change its cluster, and so run one at a time, after the others.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::support::{App, Background, Frozen, Object, Snapshot, Webhook, World, poll, until, until_eq};

#[test]
fn with_the_controller_frozen_a_hold_is_uncertain_until_it_thaws() {
    let world = World::new();
    let app = world.shape("deep-a");
    let frozen = Frozen::new("application-controller");
    world.try_hold(&app, "--wait 2s --yes").refused().says("NOT SAFE");
    assert_eq!(world.status(&app)["control"], "uncertain");
    drop(frozen);
    until_eq("the control", || world.status(&app)["control"].clone(), "held");
}

#[test]
fn skip_reconcile_on_the_whole_cluster_is_said_and_not_waited_for() {
    let world = World::new();
    let app = world.solo();
    world.home.log_in_to_argocd();
    let metadata = json!({
        "labels": {"argocd.argoproj.io/secret-type": "cluster"},
        "annotations": {"argocd.argoproj.io/skip-reconcile": "true"},
    });
    let data = json!({"name": "in-cluster", "server": "https://kubernetes.default.svc", "config": "{}"});
    let secret = Object::new("Secret", "argocd", &world.name("cluster"));
    world.create(&secret, json!({"metadata": metadata, "stringData": data}));
    until("Argo CD has stopped looking", || {
        app.poke();
        sleep(Duration::from_secs(1));
        !app.object.annotation("argocd.argoproj.io/refresh").is_null()
    });
    app.object.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": null}}}));
    world.try_hold(&app, "--yes").ok().says("skip-reconcile is set on the whole cluster");
    app.set_memory("512Mi");
    world.on(&app, "finish --yes").refused().says("whole cluster");
    secret.remove();
    until("the incident ends", || world.on(&app, "finish --yes").code == Some(0));
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn pause(rng: &mut Rng, longest_ms: u64) {
    sleep(Duration::from_millis(rng.u64(..longest_ms)));
}

/// One person's incidents on one Application, and what became of them.
struct OnCall<'a> {
    world: World,
    app: App,
    hook: Webhook,
    locked: bool,
    pokes_sets: bool,
    rng: Rng,
    tally: &'a Mutex<std::collections::BTreeMap<&'static str, usize>>,
}

impl OnCall<'_> {
    fn count(&self, what: &'static str) {
        *self.tally.lock().unwrap().entry(what).or_default() += 1;
    }

    /// Gives the exit code. Every other run gets a signal.
    fn run(&mut self, line: &str) -> Option<i32> {
        let mut command: Background = self.world.start(&self.app, line);
        if self.rng.bool() {
            let longest = self.rng.choice([100, 400, 1500]).unwrap();
            pause(&mut self.rng, longest);
            if command.is_running() {
                self.count("commands that got a signal");
            }
            command.signal(self.rng.choice(["INT", "TERM", "HUP", "KILL"]).unwrap());
        }
        let code = command.wait_exit();
        eprintln!("{}: {line} gave {code:?}\n{}", self.app, command.output());
        if self.app.has_hold() {
            assert!(!self.world.local_wardens().is_empty(), "the pause of {} is unwatched", self.app);
        }
        code
    }

    /// What goes on around an incident in any case.
    fn stir(&mut self) {
        match self.rng.u8(..5) {
            0 => self.app.poke(),
            1 => self
                .app
                .owners
                .iter()
                .filter(|owner| owner.kind == "Application" || self.pokes_sets)
                .for_each(Object::poke),
            2 => self
                .app
                .owners
                .iter()
                .filter(|owner| owner.kind == "Application" && **owner != self.app.object)
                .for_each(|parent| drop(parent.pipeline_syncs())),
            3 => drop(self.world.repo.commit(&[("notes.txt", self.rng.u64(..).to_string())])),
            _ => {}
        }
    }

    fn hold(&mut self, n: usize) -> bool {
        let mode = self.rng.choice(["auto", "auto", "sync", "reconcile"]).unwrap();
        let wait = self.rng.choice(["1s", "50s", "50s"]).unwrap();
        let code = self.run(&format!("hold --for 30m --reason incident-{n} --mode {mode} --wait {wait} --yes"));
        if code != Some(0) && self.app.has_hold() {
            self.world.on(&self.app, "report").ok().says(&format!("incident-{n}"));
            self.count("holds that the warden completed");
            until("the hold is certain", || {
                self.app.has_hold() && self.world.status(&self.app)["hold"]["waiting"].is_null()
            });
        }
        code == Some(0) || self.app.has_hold()
    }

    fn fix(&mut self, memory: &str) {
        let parks = self.locked || self.app.skips_reconcile();
        self.app.set_memory(memory);
        self.count("fixes");
        self.stir();
        let outside = self.rng.u8(..5) < 2;
        if outside {
            self.count("syncs from outside");
            self.world.on(&self.app, "status").ok();
            drop(if self.rng.bool() { self.app.pipeline_syncs() } else { self.app.promoter_syncs() });
        }
        pause(&mut self.rng, 3000);
        if outside && !parks {
            self.app.object.wait_idle();
        }
        if self.app.memory() != memory {
            assert!(outside && !parks, "{} has lost {memory} to something that the hold should have stopped", self.app);
            self.count("fixes lost to a sync in sync mode with no lock, and announced");
            poll("the loss is announced", || {
                let told = self.hook.with("LOST");
                told.iter().any(|alert| alert.to_string().contains(memory)).then_some(()).ok_or(format!("{told:?}"))
            });
            self.world.on(&self.app, "gate").exits(1).says(memory);
            self.world.on(&self.app, "extend --for 5m --reason again --reapply --yes").ok();
        }
    }

    fn incident(&mut self, n: usize) {
        self.app.object.wait_settled();
        let (before, old, memory) = (Snapshot::of(&[&self.app]), self.app.memory(), format!("{}Mi", 1001 + 2 * n));
        self.stir();
        let held = self.hold(n);
        let keeps = held && self.rng.bool();
        if held {
            self.fix(&memory);
        }
        let line = if keeps { "finish --yes" } else { "release --discard --yes" };
        assert!((0..12).any(|_| self.run(line) == Some(0)), "{line} never succeeds on {}", self.app);
        // A teammate's release is what clears up after a kill.
        self.world.on(&self.app, "release --yes").ok();
        before.assert_restored();
        self.app.refresh();
        self.app.object.wait_settled();
        assert_eq!(self.app.memory(), if keeps { json!(memory) } else { old }, "{} after {line}", self.app);
        self.count("incidents");
    }
}

/// `FAULT_INCIDENTS=300 FAULT_SEED=7 tests/run alone::incidents` is the long run.
#[test]
fn incidents_under_random_faults_lose_no_fix_unannounced_and_restore_exactly() {
    let (incidents, seed) = (setting("FAULT_INCIDENTS", 16) as usize, setting("FAULT_SEED", 1));
    let (next, over, tally) = (AtomicUsize::new(0), AtomicBool::new(false), Mutex::default());
    let work = |worker: u64| {
        for round in 0.. {
            let (world, hook) = (World::new(), Webhook::start());
            let app = world.shape(["solo", "set-a", "kid-b", "deep-a", "root"][(worker + round) as usize % 5]);
            let locked = (worker + round / 5) % 2 == 1;
            if locked {
                world.install_lock(&app);
            }
            let pokes_sets = app.owners.len() == 1 && round % 2 == 0;
            // Any refresh makes a set add blank templates, so that is done before the first snapshot.
            app.owners.iter().filter(|owner| owner.kind == "ApplicationSet" && pokes_sets).for_each(Object::refresh);
            world.notify(&hook);
            let rng = Rng::with_seed(seed << 32 | worker << 16 | round);
            let mut on_call = OnCall { world, app, hook, locked, pokes_sets, rng, tally: &tally };
            for _ in 0..2 {
                match next.fetch_add(1, Ordering::SeqCst) {
                    n if n < incidents => on_call.incident(n),
                    _ => return,
                }
            }
        }
    };
    let failures = scope(|threads| {
        threads.spawn(|| {
            let mut rng = Rng::with_seed(seed);
            while !over.load(Ordering::SeqCst) {
                let frozen = Frozen::new(
                    rng.choice(["git", "repo-server", "application-controller", "applicationset-controller"]).unwrap(),
                );
                *tally.lock().unwrap().entry("freezes").or_default() += 1;
                pause(&mut rng, 4000);
                drop(frozen);
                pause(&mut rng, 3000);
            }
        });
        let workers: Vec<_> = (0..4).map(|worker| threads.spawn(move || work(worker))).collect();
        let failures = workers.into_iter().filter_map(|worker| worker.join().err()).count();
        over.store(true, Ordering::SeqCst);
        failures
    });
    println!("seed {seed}: {:#?}", tally.lock().unwrap());
    assert_eq!(failures, 0);
}
