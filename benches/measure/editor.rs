//! Just enough of an editor to talk to the language server and watch the diagnostics.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::product::Product;
use crate::timing::mebibytes_of;

pub const PATIENCE: Duration = Duration::from_secs(15);

/// A running server, and the messages to and from it.
pub struct Connection {
    server: Child,
    messages: Receiver<Message>,
    last_id: u64,
}

pub struct Message {
    pub body: Value,
    /// Before it was parsed, which is the client's time and not the server's.
    pub arrived: Instant,
}

/// An editor with one file.
pub struct Client {
    pub uri: String,
    connection: Connection,
    version: i32,
    shown: Shown,
}

/// The latest diagnostics of each file.
#[derive(Default)]
pub struct Shown(HashMap<String, Vec<Value>>);

impl Connection {
    /// `command` is the program with its environment.
    pub fn start(mut command: Command, root: &Path, capabilities: &Value) -> Result<Self> {
        command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn()?;
        let mut output = BufReader::new(server.stdout.take().context("no stdout")?);
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let mut connection = Self { server, messages, last_id: 0 };

        let params = json!({"rootUri": uri_of(root)?, "capabilities": capabilities});
        connection.request("initialize", &params)?;
        while connection.messages.recv_timeout(PATIENCE)?.answers().is_none() {}
        connection.notify("initialized", &json!({}))?;
        Ok(connection)
    }

    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    pub fn notify(&mut self, method: &str, params: &Value) -> Result<()> {
        self.send(json!({"method": method, "params": params}))
    }

    pub fn open(&mut self, uri: &str, text: &str) -> Result<()> {
        let document = json!({"uri": uri, "languageId": "", "version": 1, "text": text});
        self.notify("textDocument/didOpen", &json!({"textDocument": document}))
    }

    pub fn change(&mut self, uri: &str, version: i32, changes: &[Value]) -> Result<()> {
        let document = json!({"uri": uri, "version": version});
        let params = json!({"textDocument": document, "contentChanges": changes});
        self.notify("textDocument/didChange", &params)
    }

    /// Returns the request's id.
    pub fn request(&mut self, method: &str, params: &Value) -> Result<u64> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}))?;
        Ok(self.last_id)
    }

    pub fn command(&mut self, name: &str, argument: &Value) -> Result<u64> {
        let params = json!({"command": format!("secondlook.{name}"), "arguments": [argument]});
        self.request("workspace/executeCommand", &params)
    }

    /// Does nothing unless `message` is a request.
    pub fn reply(&mut self, message: &Message, result: &Value) -> Result<()> {
        match message.body.get("method").and(message.body.get("id")) {
            Some(id) => self.send(json!({"id": id, "result": result})),
            None => Ok(()),
        }
    }

    /// `None` if nothing has come by the deadline.
    pub fn receive(&self, deadline: Instant) -> Result<Option<Message>> {
        match self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the server ended"),
        }
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = json!("2.0");
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        Ok(self.server.stdin.as_mut().context("no stdin")?.write_all(frame.as_bytes())?)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
    }
}

impl Message {
    /// The id of our request, if this is a response.
    pub fn answers(&self) -> Option<u64> {
        self.body["id"].as_u64().filter(|_| self.body.get("method").is_none())
    }
}

impl Shown {
    pub fn any(&self, test: impl Fn(&str, &Value) -> bool) -> bool {
        self.0.iter().any(|(uri, diagnostics)| diagnostics.iter().any(|it| test(uri, it)))
    }
}

impl Client {
    /// Returns when the server has had its first look at the file.
    pub fn open(product: &Product<'_>, root: &Path, path: &str, text: &str) -> Result<Self> {
        let uri = uri_of(&root.join(path))?;
        let mut connection = Connection::start(product.command(), root, &json!({}))?;
        connection.open(&uri, text)?;
        let mut client = Self { uri: uri.clone(), connection, version: 1, shown: Shown::default() };
        client.wait_until(|shown| shown.0.contains_key(&uri)).context("the file got no answer")?;
        Ok(client)
    }

    pub fn change(&mut self, text: &str) -> Result<()> {
        self.version += 1;
        self.connection.change(&self.uri, self.version, &[json!({"text": text})])
    }

    pub fn wait_until(&mut self, is_done: impl Fn(&Shown) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(&self.shown) {
            let message = self.connection.receive(deadline)?;
            let message = message.with_context(|| format!("waited {PATIENCE:?}"))?;
            let params = &message.body["params"];
            if let (Some(uri), Some(all)) =
                (params["uri"].as_str(), params["diagnostics"].as_array())
            {
                self.shown.0.insert(uri.to_owned(), all.clone());
            }
            self.connection.reply(&message, &Value::Null)?;
        }
        Ok(())
    }

    /// Known on Linux only.
    pub fn peak_mebibytes(&self) -> Option<f64> {
        mebibytes_of(self.connection.process_id(), "VmHWM").ok()
    }
}

pub fn uri_of(path: &Path) -> Result<String> {
    Ok(Url::from_file_path(path).ok().context("not an absolute path")?.into())
}

fn read_message(output: &mut impl BufRead) -> Option<Message> {
    let headers = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths = headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; lengths.last()?];
    output.read_exact(&mut body).ok()?;
    let arrived = Instant::now();
    Some(Message { body: serde_json::from_slice(&body).ok()?, arrived })
}
