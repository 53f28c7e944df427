//! A webhook's receiver on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::wait::poll;

#[derive(Clone)]
pub struct Webhook {
    pub url: String,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Webhook {
    fn listen() -> (Self, TcpListener) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook-secret-path", listener.local_addr().unwrap());
        (Self { url, received: Arc::default() }, listener)
    }

    pub fn start() -> Self {
        Self::failing(0)
    }

    /// It hangs up on that many requests first.
    pub fn failing(times: usize) -> Self {
        let (hook, listener) = Self::listen();
        let server = hook.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten().skip(times) {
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

    /// It takes connections and never answers.
    pub fn dead() -> Self {
        let (hook, listener) = Self::listen();
        std::thread::spawn(move || listener.incoming().collect::<Vec<_>>());
        hook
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
