//! Small servers on loopback that stand between synchold and the lab.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::spawn;

use super::lab::lab;

pub struct Server {
    pub address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

impl Server {
    /// Closes every connection at once.
    pub fn hanging_up() -> Self {
        Self::start(drop)
    }

    /// An HTTP proxy that tunnels to the lab's Kubernetes API, whatever it is asked for.
    pub fn proxy() -> Self {
        Self::start(|client| drop(tunnel(client)))
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    fn start(serve: fn(TcpStream)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), connections: Arc::default() };
        let connections = server.connections.clone();
        spawn(move || {
            for client in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                spawn(move || serve(client));
            }
        });
        server
    }
}

/// A port that was free a moment ago, for a program that cannot choose its own.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn tunnel(mut client: TcpStream) -> std::io::Result<()> {
    let mut from_client = BufReader::new(client.try_clone()?);
    (&mut from_client).lines().map_while(Result::ok).find(String::is_empty);
    let mut upstream = TcpStream::connect(lab().kube_url.trim_start_matches("https://"))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut to_upstream = upstream.try_clone()?;
    spawn(move || {
        copy(&mut from_client, &mut to_upstream).ok();
        to_upstream.shutdown(Shutdown::Both)
    });
    copy(&mut upstream, &mut client)?;
    client.shutdown(Shutdown::Both)
}
