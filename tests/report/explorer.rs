//! Every request here goes to a server that the test has started.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use flujo::prelude::*;
use flujo::workflow::Serving;

use crate::{MARKUP, assert_has, line};

fn connect(serving: &Serving) -> TcpStream {
    let stream = TcpStream::connect(serving.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

fn send(serving: &Serving, request: &str) -> String {
    let (mut stream, mut answer) = (connect(serving), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

pub(crate) fn get(serving: &Serving, target: &str) -> String {
    send(serving, &format!("GET {target} HTTP/1.1\r\nHost: {}\r\n\r\n", serving.address()))
}

fn status(answer: &str) -> &str {
    &answer[9..12]
}

fn start() -> Serving {
    Explorer::new(&line(20)).start().unwrap()
}

/// The ends of the interval that the page gives for the simulated values.
fn interval(answer: &str) -> [f64; 2] {
    assert_has(answer, &["lie from "]);
    let words: Vec<_> = answer.split("lie from ").nth(1).unwrap().split([' ', '<']).collect();
    [words[0], words[2].trim_end_matches('.')].map(|word| word.parse().unwrap())
}

#[test]
fn the_picture_follows_the_constants() {
    for rows in [500, 30_000] {
        let model = Model::build(|m| {
            let mu = m.param("mu", Normal::new(m.data("centre", 0.0), 1e-3));
            let sigma = m.param("sigma", LogNormal::new(m.data("noise", 1.0).ln(), 1e-3));
            m.observe("y", Normal::new(mu, sigma), vec![0.5; rows]);
        });
        let serving = Explorer::new(&model.unwrap()).reference(3.0, "a limit").start().unwrap();
        let page = get(&serving, "/");
        assert_eq!(interval(&page), [-1.9, 1.9]);
        assert_has(
            &page,
            &["a limit", r#"data-scale="linear" min="-3" max="3""#, r#"scale="log""#],
        );
        assert_eq!(interval(&get(&serving, "/figures?values=1e+3,10")), [981.0, 1019.0]);
        assert_eq!(page.contains("1,000 of the 30,000"), rows > 1000);
        assert_has(&get(&serving, "/figures?values=0,-1"), &["cannot be used", "sigma"]);
    }
}

#[test]
fn a_sample_keeps_rows_that_depend_on_each_other_together() {
    let model = Model::build(|m| {
        let total = m.scan(0.0, [m.data("x", vec![1.0; 10_000])], |total, [x]| total + x);
        let b = m.param("b", Normal::new(m.data("centre", 1.0), 1e-6));
        m.observe("y", Normal::new(b * total, 1.0), crate::normals(10_000, 0));
    });
    let [_, upper] = interval(&get(&Explorer::new(&model.unwrap()).start().unwrap(), "/"));
    assert!((upper - 9700.0).abs() < 200.0, "{upper}");
}

#[test]
fn it_listens_on_loopback_and_frees_its_port() {
    let serving = start();
    let (address, model) = (serving.address(), line(20));
    assert_eq!(address.ip(), Ipv4Addr::LOCALHOST);
    let again = || Explorer::new(&model).port(address.port()).start();
    assert_has(&again().unwrap_err().to_string(), &["another port"]);
    drop(serving);
    assert_eq!(status(&get(&again().unwrap(), "/script")), "200");
}

#[test]
fn it_answers_only_requests_addressed_to_loopback() {
    let serving = start();
    let with = |headers: &str| send(&serving, &format!("GET /script HTTP/1.1\r\n{headers}\r\n"));
    for host in ["localhost", "LocalHost:8080", "127.0.0.1:1", "[::1]:80"] {
        assert_eq!(status(&with(&format!("host: {host}\r\n"))), "200", "{host}");
    }
    for host in ["site.invalid", "localhost.invalid", "127.0.0.1.invalid", "localhost:1@a", ""] {
        assert_eq!(status(&with(&format!("Host: {host}\r\n"))), "403", "{host}");
    }
    assert_eq!(status(&with("")), "403");
    assert_eq!(status(&with("Host: localhost\r\nHost: site.invalid\r\n")), "403");
}

#[test]
fn it_serves_no_files_and_refuses_nonsense() {
    let serving = start();
    assert!(std::path::Path::new("Cargo.toml").exists());
    for path in ["/Cargo.toml", "/../Cargo.toml", "/%2e%2e/Cargo.toml", "/script/../Cargo.toml"] {
        assert_eq!(status(&get(&serving, path)), "404", "{path}");
    }
    for query in ["", "?values=", "?values=NaN", "?values=1e999", "?values=1,2", "?other=1"] {
        assert_eq!(status(&get(&serving, &format!("/figures{query}"))), "400", "{query}");
    }
    assert_eq!(status(&send(&serving, "\u{1}\u{2}\r\n\r\n")), "400");
    assert_eq!(status(&send(&serving, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n")), "405");
    for extreme in ["1e308", "5e-324", "0"] {
        assert_eq!(status(&get(&serving, &format!("/figures?values={extreme}"))), "200");
    }
}

#[test]
fn it_refuses_oversized_requests() {
    let serving = start();
    let with =
        |rest: &str| send(&serving, &format!("GET / HTTP/1.1\r\nHost: localhost\r\n{rest}\r\n"));
    assert_eq!(status(&get(&serving, &format!("/{}", "a".repeat(100_000)))), "431");
    assert_eq!(status(&with(&format!("Cookie: {}\r\n", "a".repeat(20_000)))), "431");
    assert_eq!(status(&with(&"A: b\r\n".repeat(100))), "431");
    assert_eq!(status(&with("Content-Length: 99999999999\r\n")), "413");
    assert_eq!(status(&with("Transfer-Encoding: chunked\r\n")), "413");
    assert_eq!(status(&with(&format!("Cookie: {}\r\n", "a".repeat(8000)))), "200");
}

#[test]
fn stalled_clients_hold_nobody_up_and_are_dropped() {
    let serving = start();
    let mut stalled: Vec<_> = (0..50).map(|_| connect(&serving)).collect();
    let trickling = stalled.last_mut().unwrap();
    trickling.write_all(b"GET / HTTP/1.1\r\nCookie: ").unwrap();
    assert_eq!(status(&get(&serving, "/")), "200");
    // A minute of this would stay far below the limit on size.
    let is_dropped = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        trickling.write_all(b"a").is_err()
    });
    assert!(is_dropped);
    for stream in &mut stalled[..49] {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn mistakes_are_named_and_names_stay_text() {
    let error = |explorer: Explorer| explorer.start().unwrap_err().to_string();
    let explorer = || Explorer::new(&line(20));
    assert_has(&error(explorer().range("sprad", 0.0, 20.0)), &["sprad", "spread"]);
    assert_has(&error(explorer().range("spread", 0.0, 1.0)), &["`spread` is 10"]);
    assert_has(&error(explorer().log_range("spread", 0.0, 20.0)), &["positive"]);
    let unnamed = Model::build(|m| _ = m.param("a", Normal::new(0.0, 1.0))).unwrap();
    assert_has(&error(Explorer::new(&unnamed)), &["m.data"]);

    let model = Model::build(|m| _ = m.param("a", Normal::new(0.0, m.data(MARKUP, 1.0)))).unwrap();
    let page = get(&Explorer::new(&model).start().unwrap(), "/");
    assert_has(&page, &["&lt;script&gt;alert(&quot;a&amp;b&quot;)", "<svg"]);
    assert!(!page.contains("alert(\""));
}
