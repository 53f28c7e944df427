//! Stalls that touch one test alone: a way to Git that stops answering, and an admission webhook that hangs.

use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;

use serde_json::json;

use super::lab::lab;
use super::wait::until;
use super::{Object, World};

/// Connections wait at it while it is shut.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar, AtomicUsize)>);

impl Gate {
    /// Gives its port. Each connection that has passed goes to `serve`.
    fn listen(&self, serve: fn(TcpStream)) -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, gate) = (listener.local_addr().unwrap().port(), self.clone());
        spawn(move || {
            for (client, gate) in listener.incoming().flatten().zip(std::iter::repeat(gate)) {
                spawn(move || {
                    let (shut, opened, waiting) = &*gate.0;
                    waiting.fetch_add(1, Ordering::SeqCst);
                    drop(opened.wait_while(shut.lock().unwrap(), |shut| *shut));
                    waiting.fetch_sub(1, Ordering::SeqCst);
                    serve(client);
                });
            }
        });
        port
    }

    pub fn shut(&self) {
        *self.0.0.lock().unwrap() = true;
    }

    pub fn open(&self) {
        *self.0.0.lock().unwrap() = false;
        self.0.1.notify_all();
    }

    /// A set that was just at work takes a request for answered, so it is asked until it calls.
    #[track_caller]
    pub fn stall(&self, set: &Object) {
        until("the set is stalled", || {
            set.poke();
            std::thread::sleep(std::time::Duration::from_millis(300));
            self.0.2.load(Ordering::SeqCst) > 0
        });
    }

    #[track_caller]
    pub fn wait_for_a_caller(&self) {
        until("something is stalled", || self.0.2.load(Ordering::SeqCst) > 0);
    }
}

fn to_git(mut client: TcpStream) {
    let mut server = TcpStream::connect(lab().git_url.trim_start_matches("git://")).unwrap();
    let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    spawn(move || {
        copy(&mut from_client, &mut to_server).ok();
        to_server.shutdown(Shutdown::Write)
    });
    copy(&mut server, &mut client).ok();
    client.shutdown(Shutdown::Both).ok();
}

impl World {
    /// A world whose Applications reach Git through the gate.
    pub fn behind_a_gate() -> (Self, Gate) {
        let (mut world, gate) = (Self::new(), Gate::default());
        let own = format!("git://127.0.0.1:{}", gate.listen(to_git));
        world.repo.url = world.repo.url.replace(&lab().git_url, &own);
        (world, gate)
    }

    /// A shut gate, at which every update of a ConfigMap in `namespace` waits for up to 30 s.
    pub fn hang_config_maps(&self, namespace: &str) -> Gate {
        let gate = Gate::default();
        let webhook = json!({
            "name": "slow.example.com",
            "clientConfig": {"url": format!("https://127.0.0.1:{}/", gate.listen(drop))},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["configmaps"]}],
            "failurePolicy": "Ignore", "timeoutSeconds": 30, "sideEffects": "None", "admissionReviewVersions": ["v1"],
        });
        self.create(&Object::new("ValidatingWebhookConfiguration", "", namespace), json!({"webhooks": [webhook]}));
        gate.shut();
        // The API server takes a moment to learn of a webhook.
        let probe = Object::new("ConfigMap", namespace, "probe");
        probe.create(json!({}));
        let caller = gate.clone();
        let prober = spawn(move || {
            while caller.0.0.lock().is_ok_and(|shut| *shut) {
                probe.patch(json!({"data": {"n": fastrand::u32(..).to_string()}}));
            }
        });
        gate.wait_for_a_caller();
        gate.open();
        prober.join().unwrap();
        gate.shut();
        gate
    }
}

/// One of the lab's processes, stopped until this is dropped. Only tests that run alone may make one.
pub struct Frozen(String);

impl Frozen {
    pub fn new(process: &str) -> Self {
        let group = std::fs::read_to_string(lab().dir.join("pid").join(process)).unwrap();
        let frozen = Self(format!("-{}", group.trim()));
        frozen.signal("-STOP");
        frozen
    }

    fn signal(&self, name: &str) {
        assert!(std::process::Command::new("kill").args([name, "--", &self.0]).status().unwrap().success());
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.signal("-CONT");
    }
}
