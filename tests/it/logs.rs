//! Logs, from a stand-in API server: the lab runs no containers.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use synchold::model::app::App;
use synchold::model::object::Key;
use synchold::ops::logs::{self, LONGEST_LINE, Request};

use crate::support::{World, block_on};

#[test]
fn a_log_follows_and_its_lines_are_bounded_and_stay_text() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    world.home.kubeconfig(|config| config["clusters"][0]["cluster"] = json!({"server": server}));
    let (shown, was_shown) = mpsc::channel();
    let serving = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let head: Vec<_> = BufReader::new(&client).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
        client.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nfirst\r\nsec").unwrap();
        // The rest comes only once the first line has been shown.
        was_shown.recv_timeout(Duration::from_secs(60)).unwrap();
        write!(client, "ond \x1b[2J db://app:pw@host\n{}\nno end", "x".repeat(3 << 20)).unwrap();
        head[0].clone()
    });
    let app = App::read(&json!({"spec": {"destination": {"name": "in-cluster"}}})).unwrap();
    let request = Request {
        pod: Key::new("", "Pod", "shop", "web-1"),
        container: "web".into(),
        previous: false,
        tail: usize::MAX,
    };
    let lines = Mutex::new(Vec::new());
    let report = |more| {
        lines.lock().unwrap().extend(more);
        shown.send(()).ok();
    };
    block_on(logs::follow(&world.session(), &app, &request, report)).unwrap();
    let cut = "x".repeat(LONGEST_LINE - 3) + "...";
    assert_eq!(*lines.lock().unwrap(), ["first", "second \u{fffd}[2J db://app:***@host", &cut, "no end"]);
    let asked = "/api/v1/namespaces/shop/pods/web-1/log?container=web&previous=false&follow=true&tailLines=10000";
    assert_eq!(serving.join().unwrap(), format!("GET {asked} HTTP/1.1"));
}
