//! A webhook's receiver on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::wait::poll;

#[derive(Clone)]
pub struct Webhook {
    pub url: String,
    received: Arc<Mutex<Vec<Value>>>,
    dead: Arc<AtomicBool>,
}

impl Webhook {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook-secret-path", listener.local_addr().unwrap());
        let hook = Self { url, received: Arc::default(), dead: Arc::default() };
        let server = hook.clone();
        std::thread::spawn(move || {
            let mut ignored = Vec::new();
            for mut client in listener.incoming().flatten() {
                if server.dead.load(Ordering::SeqCst) {
                    ignored.push(client);
                    continue;
                }
                let mut reader = BufReader::new(&client);
                let head: Vec<String> =
                    (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut body = vec![0; length.unwrap_or(0)];
                if reader.read_exact(&mut body).is_ok() {
                    server.received.lock().unwrap().extend(serde_json::from_slice(&body).ok());
                    client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").ok();
                }
            }
        });
        hook
    }

    /// A dead one takes connections and never answers.
    pub fn set_dead(&self, dead: bool) {
        self.dead.store(dead, Ordering::SeqCst);
    }

    /// The bodies that have `text`.
    pub fn with(&self, text: &str) -> Vec<Value> {
        self.received.lock().unwrap().iter().filter(|body| body.to_string().contains(text)).cloned().collect()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Value {
        poll(&format!("the webhook gets {text:?}"), || {
            self.with(text).into_iter().next().ok_or_else(|| format!("{:#?}", self.with("")))
        })
    }
}
