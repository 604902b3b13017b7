//! Just enough HTTP for the servers that tests start, and to call them.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::Value;

/// Serves one request on each connection, each on its own thread, until it is dropped.
pub struct Listener {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

/// A request that a server received.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its method, in capitals.
    pub method: String,
    /// Its path. As it was sent, with its query.
    pub path: String,
    /// Its headers. By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Its body, parsed. Null if it is not JSON.
    pub body: Value,
    /// Its body, as it was sent.
    pub bytes: Vec<u8>,
}

/// An answer to a request.
#[derive(Clone, Debug)]
pub struct Response {
    /// Its status code.
    pub status: u16,
    /// Its headers. By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Its body.
    pub bytes: Vec<u8>,
}

impl Listener {
    /// Starts serving on a free port of the loopback address.
    pub fn start(
        serve: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { address: socket.local_addr().unwrap(), stopped: Arc::default() };
        let (stopped, serve) = (Arc::clone(&listener.stopped), Arc::new(serve));
        thread::spawn(move || {
            for mut connection in socket.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    break;
                }
                let serve = Arc::clone(&serve);
                // A client that hangs up is no fault of the server's, so nobody looks at the result.
                thread::spawn(move || serve(&Request::read(&mut connection)?, &mut connection));
            }
        });
        listener
    }

    /// The server's address, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listening thread.
        drop(TcpStream::connect(self.address));
    }
}

impl Request {
    fn read(connection: &mut TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(connection);
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let mut words = line.split(' ').map(str::to_owned);
        let (method, path) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        // A client that takes the server for a proxy sends the whole URL.
        let path =
            url::Url::parse(&path).map_or(path, |url| url[url::Position::BeforePath..].to_owned());
        let headers = read_headers(&mut reader)?;
        let mut bytes = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut bytes)?;
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Self { method, path, headers, body, bytes })
    }

    /// A header by its lower-case name, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// The path without its query.
    pub fn route(&self) -> &str {
        self.path.split('?').next().unwrap()
    }

    /// The decoded parts of the route.
    pub fn segments(&self) -> Vec<String> {
        let decode = |it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned();
        self.route().split('/').skip(1).map(decode).collect()
    }

    /// The decoded pairs of the query.
    pub fn query(&self) -> Vec<(String, String)> {
        let query = self.path.split_once('?').unwrap_or_default().1;
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
    }

    /// The first value that the query has for this name.
    pub fn parameter(&self, name: &str) -> Option<String> {
        self.query().into_iter().find_map(|(key, value)| (key == name).then_some(value))
    }
}

impl Response {
    /// An answer with no headers.
    pub fn new(status: u16, bytes: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: BTreeMap::new(), bytes: bytes.into() }
    }

    /// An answer with a JSON body.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).with("content-type", "application/json")
    }

    /// Reads what follows the status line, up to the end of the stream.
    pub fn read(status: u16, mut reader: impl BufRead) -> io::Result<Self> {
        let (headers, mut bytes) = (read_headers(&mut reader)?, Vec::new());
        reader.read_to_end(&mut bytes)?;
        Ok(Self { status, headers, bytes })
    }

    /// Adds a header.
    pub fn with(mut self, header: &str, value: &str) -> Self {
        self.headers.insert(header.to_lowercase(), value.into());
        self
    }

    /// The body, parsed. Null if it is not JSON.
    pub fn body(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// Writes the answer, which asks the client to close the connection.
    pub fn send(&self, connection: &mut TcpStream) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("content-length: {}\r\nconnection: close\r\n\r\n", self.bytes.len());
        connection.write_all(&[head.as_bytes(), &self.bytes].concat())
    }
}

/// Sends a JSON body, unless it is null. HTTP 1.0 keeps the answer from coming in chunks.
pub fn call(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &Value,
) -> io::Result<Response> {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut head = format!("{method} /{path} HTTP/1.0\r\nhost: {host}\r\nuser-agent: tests\r\n");
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    head += &format!("content-type: application/json\r\ncontent-length: {}\r\n\r\n", body.len());
    let mut connection = TcpStream::connect(host)?;
    connection.write_all((head + &body).as_bytes())?;
    let (mut reader, mut line) = (BufReader::new(connection), String::new());
    reader.read_line(&mut line)?;
    let status = line.split(' ').nth(1).and_then(|status| status.parse().ok());
    Response::read(status.ok_or(io::ErrorKind::InvalidData)?, reader)
}

fn read_headers(reader: &mut impl BufRead) -> io::Result<BTreeMap<String, String>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    httparse::parse_headers(&head, &mut headers).map_err(io::Error::other)?;
    let present = headers.iter().take_while(|header| !header.name.is_empty());
    Ok(present
        .map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into()))
        .collect())
}
