//! A proxy before the lab's Kubernetes API that goes down, and spoils watches of Applications.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use serde_json::json;

use super::World;
use super::relay::{forward, read_request};

#[derive(Clone, Default)]
pub enum Mood {
    #[default]
    Well,
    /// Hangs up on every request.
    Down,
    /// Answers every request with 500.
    Failing,
    /// A watch from before this version gets these bytes and no more.
    Answering(u64, Arc<String>),
}

#[derive(Default)]
struct State {
    mood: Mood,
    clients: Vec<TcpStream>,
    lists: usize,
    watches: usize,
}

pub struct Unsteady {
    pub person: World,
    state: Arc<Mutex<State>>,
}

impl Mood {
    pub fn expired_before(version: u64) -> Self {
        let status = json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"});
        Self::Answering(version, format!("{}\n", json!({"type": "ERROR", "object": status})).into())
    }
}

impl Unsteady {
    pub fn new() -> Self {
        let (person, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let cluster = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
        person.home.kubeconfig(|config| config["clusters"][0]["cluster"] = cluster);
        let proxy = Self { person, state: Arc::default() };
        let state = proxy.state.clone();
        spawn(move || {
            for (client, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                spawn(move || {
                    serve(&client, &state).ok();
                    client.shutdown(Shutdown::Both)
                });
            }
        });
        proxy
    }

    /// Also cuts every connection.
    pub fn turn(&self, mood: Mood) {
        let mut state = self.state.lock().unwrap();
        state.mood = mood;
        state.clients.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }

    pub fn lists(&self) -> usize {
        self.state.lock().unwrap().lists
    }

    pub fn watches(&self) -> usize {
        self.state.lock().unwrap().watches
    }
}

fn serve(mut client: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (head, body) = read_request(client)?;
    let (of_apps, watches) = (head[0].contains("/applications?"), head[0].contains("watch=1"));
    let from = head[0].split(['?', '&', ' ']).find_map(|pair| pair.strip_prefix("resourceVersion=")?.parse().ok());
    let mood = {
        let mut state = state.lock().unwrap();
        state.clients.push(client.try_clone()?);
        state.lists += usize::from(of_apps && !watches);
        state.watches += usize::from(of_apps && watches);
        state.mood.clone()
    };
    match mood {
        Mood::Down => Ok(()),
        Mood::Failing => client.write_all(b"HTTP/1.1 500 Failing\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"),
        Mood::Answering(version, events) if of_apps && watches && (1..version).contains(&from.unwrap_or(0)) => {
            write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{events}")
        }
        _ => io::copy(&mut forward(&head, &body)?, &mut client).map(drop),
    }
}
