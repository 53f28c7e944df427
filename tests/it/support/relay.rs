//! A proxy before the lab's Kubernetes API that spoils one of synchold's writes, misstates the time, or notes its lists.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::spawn;

use jiff::SignedDuration;
use jiff::fmt::rfc2822::{DateTimeParser, DateTimePrinter};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::lab::lab;
use super::{Run, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    KillBefore,
    KillAfter,
    /// This status, once.
    Answer(u16),
    /// 500 to this write and to every later one.
    Outage,
    LostReply,
}

/// A person, with a home of their own, who reaches the cluster through the proxy.
pub struct Relay {
    person: World,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    /// Only writes that the API server accepts count, so that a chance conflict does not shift the fault.
    writes_to_spare: usize,
    struck: bool,
    skew: SignedDuration,
    pid_file: PathBuf,
    heads: Vec<Vec<String>>,
}

impl Relay {
    pub fn new() -> Self {
        let (person, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let server = format!("http://{}", listener.local_addr().unwrap());
        person.home.kubeconfig(|config| config["clusters"][0]["cluster"] = serde_json::json!({"server": server}));
        let state = Arc::new(Mutex::new(State { pid_file: person.home.path("pid"), ..State::default() }));
        let shared = state.clone();
        spawn(move || {
            for client in listener.incoming().flatten() {
                let state = shared.clone();
                spawn(move || serve(client, &state));
            }
        });
        Self { person, state }
    }

    /// Runs synchold with the API server's clock that many hours ahead of this machine's.
    pub fn skewed(&self, hours: i64, line: &str) -> Run {
        self.state.lock().unwrap().skew = SignedDuration::from_hours(hours);
        self.person.synchold(line)
    }

    /// Runs synchold, and gives the `accept` header of each request for all Applications.
    #[track_caller]
    pub fn fleet_lists(&self, line: &str) -> Vec<String> {
        self.person.synchold(line).ok();
        let heads = std::mem::take(&mut self.state.lock().unwrap().heads);
        let of_all = |request: &str| {
            let narrow = ["fieldSelector=metadata.name", "labelSelector=synchold"];
            request.split(['?', ' ']).nth(1).is_some_and(|path| path.ends_with("/applications"))
                && !narrow.iter().any(|selector| request.contains(selector))
        };
        let accept = |head: &Vec<String>| head.iter().find(|line| line.starts_with("accept: ")).unwrap().clone();
        heads.iter().filter(|head| of_all(&head[0])).map(accept).collect()
    }

    /// Runs synchold with `fault` at its `nth` write to an Application or a set, from 1. Also says if it got that far.
    pub fn spoiled(&self, fault: Fault, nth: usize, line: &str) -> (Run, bool) {
        {
            let mut state = self.state.lock().unwrap();
            (state.fault, state.writes_to_spare, state.struck) = (Some(fault), nth - 1, false);
        }
        let (synchold, mut shell) = (self.person.command(line), self.person.home.command("sh"));
        shell.args(["-c", r#"echo $$ >pid; exec "$@""#, "sh"]).arg(synchold.get_program()).args(synchold.get_args());
        let run = Run::of(&mut shell);
        (run, self.state.lock().unwrap().struck)
    }
}

impl State {
    fn strike(&mut self) {
        self.struck = true;
        if let Some(Fault::KillBefore | Fault::KillAfter) = self.fault {
            Run::of(Command::new("sh").args(["-c", r#"kill -KILL "$(cat "$0")""#]).arg(&self.pid_file)).ok();
        }
        self.fault.take_if(|fault| *fault != Fault::Outage);
    }
}

/// One request for each connection, so that closing it ends the answer.
fn serve(mut client: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (head, body) = read_request(&client)?;
    state.lock().unwrap().heads.push(head.clone());
    let skew = state.lock().unwrap().skew;

    let is_write = head[0].starts_with("PATCH ") && head[0].contains("/application") && !head[0].contains("dryRun");
    // Writes pass one at a time, so that each has a number.
    let mut turn = is_write.then(|| state.lock().unwrap());
    if let Some(state) = turn.as_mut().filter(|state| state.writes_to_spare == 0) {
        let status = match state.fault {
            Some(Fault::Answer(status)) => Some(status),
            Some(Fault::Outage | Fault::KillBefore) => Some(500),
            _ => None,
        };
        if let Some(status) = status {
            state.strike();
            return write!(client, "HTTP/1.1 {status} Spoiled\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    }
    let mut upstream = forward(&head, &body)?;
    let answer = read_head(&mut upstream)?;
    if let Some(mut state) = turn.filter(|state| state.fault.is_some() && answer[0].contains(" 200 ")) {
        if state.writes_to_spare == 0 {
            state.strike();
            return Ok(());
        }
        state.writes_to_spare -= 1;
    }
    let answer: Vec<_> = answer.into_iter().map(|line| shift_date(line, skew)).collect();
    client.set_nodelay(true)?;
    client.write_all(format!("{}\r\n\r\n", answer.join("\r\n")).as_bytes())?;
    io::copy(&mut upstream, &mut client).map(drop)
}

pub(super) fn read_request(client: &TcpStream) -> io::Result<(Vec<String>, Vec<u8>)> {
    let mut from_client = BufReader::new(client);
    let head = read_head(&mut from_client)?;
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    from_client.read_exact(&mut body)?;
    Ok((head, body))
}

fn read_head(from: &mut impl BufRead) -> io::Result<Vec<String>> {
    let head: Vec<_> = from.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    if head.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(head) }
}

pub(super) fn forward(head: &[String], body: &[u8]) -> io::Result<impl BufRead + use<>> {
    static TLS: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_file_iter(lab().dir.join("certs/apiserver.crt")).unwrap().map(Result::unwrap),
        );
        let config = ClientConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
        Arc::new(
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth(),
        )
    });
    let socket = TcpStream::connect(lab().kube_url.trim_start_matches("https://"))?;
    socket.set_nodelay(true)?;
    let session = ClientConnection::new(TLS.clone(), socket.peer_addr()?.ip().into()).unwrap();
    let mut upstream = StreamOwned::new(session, socket);
    upstream.write_all(&[head.join("\r\n").as_bytes(), b"\r\nconnection: close\r\n\r\n", body].concat())?;
    Ok(BufReader::new(upstream))
}

fn shift_date(line: String, skew: SignedDuration) -> String {
    let Some(date) = line.strip_prefix("Date: ") else { return line };
    let shifted = DateTimeParser::new().parse_timestamp(date).unwrap() + skew;
    format!("Date: {}", DateTimePrinter::new().timestamp_to_rfc9110_string(&shifted).unwrap())
}
