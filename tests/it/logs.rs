//! Logs, from a stand-in API server: the lab runs no containers.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use synchold::base::Kind;
use synchold::model::{App, Key};
use synchold::ops::query::logs::{self, Request};
use synchold::ops::{LONGEST_LINE, News};

use crate::support::{World, block_on};

#[test]
fn a_log_follows_until_its_pod_is_gone_and_its_lines_are_bounded_and_stay_text() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    world.home.kubeconfig(|config| config["clusters"][0]["cluster"] = json!({"server": server}));
    let (shown, was_shown) = mpsc::channel();
    let serving = std::thread::spawn(move || {
        let answer = |start: &str| {
            let (mut client, _) = listener.accept().unwrap();
            let head: Vec<_> =
                BufReader::new(&client).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
            client.write_all(start.as_bytes()).unwrap();
            (client, head[0].clone())
        };
        let ok = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
        let (mut client, first) = answer(&format!("{ok}first\r\nsec"));
        // The rest comes only once the first line has been shown.
        was_shown.recv_timeout(Duration::from_secs(60)).unwrap();
        write!(client, "ond \x1b[2J db://app:pw@host\n{}\nno end", "x".repeat(3 << 20)).unwrap();
        drop(client);
        let second = answer(&format!("{ok}restarted\n")).1;
        answer("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
        (first, second)
    });
    let app = App::read(&json!({"spec": {"destination": {"name": "in-cluster"}}})).unwrap();
    let request = Request {
        pod: Key::new("", "Pod", "shop", "web-1"),
        container: "web".into(),
        previous: false,
        tail: usize::MAX,
    };
    let lines = Mutex::new(Vec::new());
    let report = |news| match news {
        News::Connected => {}
        News::Lines(more) => {
            lines.lock().unwrap().extend(more);
            shown.send(()).ok();
        }
        News::Ended => lines.lock().unwrap().push("(ended)".to_owned()),
        News::Lost(error) => panic!("{error}"),
    };
    assert_eq!(block_on(logs::follow(&world.session(), &app, &request, report)).unwrap_err().kind, Kind::NotFound);
    let cut = "x".repeat(LONGEST_LINE - 3) + "...";
    assert_eq!(
        *lines.lock().unwrap(),
        ["first", "second \u{fffd}[2J db://app:***@host", &cut, "no end", "(ended)", "restarted", "(ended)"]
    );
    let asked = "/api/v1/namespaces/shop/pods/web-1/log?container=web&previous=false&follow=true&tailLines=10000";
    let (first, second) = serving.join().unwrap();
    assert_eq!(first, format!("GET {asked} HTTP/1.1"));
    assert!(second.starts_with(&format!("GET {asked}&sinceSeconds=")), "{second}");
}
