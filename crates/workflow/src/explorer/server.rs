//! Enough of HTTP for one page on loopback: a GET with no body, and one answer for each connection.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::error::{Result, WorkflowError};

/// The most bytes in a request. Browsers send every cookie of `localhost`, whatever its port.
const MOST_BYTES: usize = 16 * 1024;
const MOST_HEADERS: usize = 64;

/// A client has this long to send its request, and as long again to take the answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// One connection more than this closes the oldest, so that idle ones never keep a new one out.
const MOST_CONNECTIONS: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Status {
    Ok,
    BadRequest,
    Forbidden,
    NotFound,
    WrongMethod,
    BodyTooLarge,
    HeadTooLarge,
}

impl Status {
    fn line(self) -> &'static str {
        match self {
            Self::Ok => "200 OK",
            Self::BadRequest => "400 Bad Request",
            Self::Forbidden => "403 Forbidden",
            Self::NotFound => "404 Not Found",
            Self::WrongMethod => "405 Method Not Allowed",
            Self::BodyTooLarge => "413 Content Too Large",
            Self::HeadTooLarge => "431 Request Header Fields Too Large",
        }
    }
}

pub(super) struct Response {
    status: Status,
    media_type: &'static str,
    body: String,
}

impl Response {
    pub(super) fn html(body: String) -> Self {
        Self { status: Status::Ok, media_type: "text/html", body }
    }

    pub(super) fn script(source: &str) -> Self {
        Self { status: Status::Ok, media_type: "text/javascript", body: source.to_owned() }
    }

    fn text(&self) -> String {
        format!(
            "HTTP/1.1 {}\r\nContent-Type: {}; charset=utf-8\r\nContent-Length: {}\r\n\
             Allow: GET\r\nCache-Control: no-store\r\nConnection: close\r\n\
             Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n\
             X-Frame-Options: DENY\r\n\r\n{}",
            self.status.line(),
            self.media_type,
            self.body.len(),
            self.body
        )
    }
}

impl From<Status> for Response {
    fn from(status: Status) -> Self {
        Self { status, media_type: "text/plain", body: status.line().to_owned() }
    }
}

/// An [`Explorer`](crate::Explorer) that is being served. Dropping this stops it.
#[derive(Debug)]
#[must_use = "the explorer stops when this is dropped"]
pub struct Serving {
    address: SocketAddr,
    is_stopping: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl Serving {
    /// Where it listens, which is always on 127.0.0.1.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address to open in a browser.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves until the program is stopped.
    pub fn wait(mut self) {
        self.listener.take().map(JoinHandle::join);
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        // The listener sees the flag only when a connection wakes it.
        if let Some(listener) = self.listener.take()
            && TcpStream::connect_timeout(&self.address, PATIENCE).is_ok()
        {
            let _ = listener.join();
        }
    }
}

/// From a request's path and query to its answer.
type Answer = dyn Fn(&str) -> Response + Send + Sync;

pub(super) fn start(
    port: u16,
    answer: impl Fn(&str) -> Response + Send + Sync + 'static,
) -> Result<Serving> {
    let begin = || {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (address, is_stopping) = (socket.local_addr()?, Arc::new(AtomicBool::new(false)));
        let (flag, answer): (_, Arc<Answer>) = (Arc::clone(&is_stopping), Arc::new(answer));
        let listener = thread::Builder::new().spawn(move || listen(&socket, &flag, &answer))?;
        Ok(Serving { address, is_stopping, listener: Some(listener) })
    };
    begin().map_err(|source| WorkflowError::Listen { port, source })
}

fn listen(socket: &TcpListener, is_stopping: &AtomicBool, answer: &Arc<Answer>) {
    let mut open = VecDeque::<Arc<TcpStream>>::new();
    let close = |stream: Arc<TcpStream>| drop(stream.shutdown(Shutdown::Both));
    for stream in socket.incoming().take_while(|_| !is_stopping.load(Ordering::SeqCst)) {
        // A connection whose thread has ended has no other owner.
        open.retain(|stream| Arc::strong_count(stream) > 1);
        let Ok(stream) = stream.map(Arc::new) else {
            thread::sleep(Duration::from_millis(50));
            continue;
        };
        if open.len() >= MOST_CONNECTIONS {
            open.pop_front().into_iter().for_each(close);
        }
        open.push_back(Arc::clone(&stream));
        let answer = Arc::clone(answer);
        let _ = thread::Builder::new().spawn(move || {
            let _ = converse(&stream, &*answer);
            close(stream);
        });
    }
    open.into_iter().for_each(close);
}

fn converse(stream: &TcpStream, answer: &Answer) -> io::Result<()> {
    let response = match read_target(&mut Timed::new(stream))? {
        Ok(target) => answer(&target),
        Err(status) => status.into(),
    };
    let mut timed = Timed::new(stream);
    timed.write_all(response.text().as_bytes())?;
    // To close with bytes unread would reset the connection, and could lose the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut timed.take(64 * MOST_BYTES as u64), &mut io::sink()).map(drop)
}

/// The path and query of a request, or why it is refused.
fn read_target(client: &mut impl Read) -> io::Result<Result<String, Status>> {
    let (mut bytes, mut length) = (vec![0; MOST_BYTES], 0);
    while length < MOST_BYTES {
        match client.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => length += count,
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(httparse::Status::Complete(_)) => return Ok(admit(&request)),
            Ok(httparse::Status::Partial) => {}
            Err(httparse::Error::TooManyHeaders) => break,
            Err(_) => return Ok(Err(Status::BadRequest)),
        }
    }
    Ok(Err(Status::HeadTooLarge))
}

fn admit(request: &httparse::Request<'_, '_>) -> Result<String, Status> {
    let values = |name: &'static str| {
        let named = request.headers.iter().filter(move |one| one.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value)
    };
    if !matches!(values("Host").collect::<Vec<_>>()[..], [host] if is_loopback(host)) {
        return Err(Status::Forbidden);
    }
    if values("Transfer-Encoding").chain(values("Content-Length")).any(|value| value != b"0") {
        return Err(Status::BodyTooLarge);
    }
    match (request.method, request.path) {
        (Some("GET"), Some(target)) => Ok(target.to_owned()),
        _ => Err(Status::WrongMethod),
    }
}

/// A page from elsewhere can point its own name at 127.0.0.1, but its requests still bear that
/// name. Any port will do, since a tunnel may change it.
fn is_loopback(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host).to_ascii_lowercase();
    let is_port =
        |rest: &str| rest.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
    let mut rests =
        ["127.0.0.1", "localhost", "[::1]"].into_iter().map(|name| host.strip_prefix(name));
    rests.any(|rest| rest.is_some_and(|rest| rest.is_empty() || is_port(rest)))
}

/// A stream with one deadline for all its reads and writes, which a trickle cannot extend.
struct Timed<'s> {
    stream: &'s TcpStream,
    deadline: Instant,
}

impl<'s> Timed<'s> {
    fn new(stream: &'s TcpStream) -> Self {
        Self { stream, deadline: Instant::now() + PATIENCE }
    }

    /// Once this is zero, setting it as a timeout is an error.
    fn left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()))
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.left())?;
        self.stream.read(bytes)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.left())?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
