//! Just enough of an editor to change one file and watch the diagnostics.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::product::Product;

const PATIENCE: Duration = Duration::from_secs(15);

pub struct Client {
    pub uri: String,
    server: Child,
    messages: Receiver<Value>,
    version: i32,
    shown: Shown,
}

/// The latest diagnostics of each file.
#[derive(Default)]
pub struct Shown(HashMap<String, Vec<Value>>);

impl Shown {
    pub fn any(&self, test: impl Fn(&str, &Value) -> bool) -> bool {
        self.0.iter().any(|(uri, diagnostics)| diagnostics.iter().any(|it| test(uri, it)))
    }
}

impl Client {
    /// Returns when the server has had its first look at the file.
    pub fn open(product: &Product<'_>, root: &Path, path: &str, text: &str) -> Result<Self> {
        let uri_of = |path: &Path| Url::from_file_path(path).ok().context("not an absolute path");
        let (folder, uri) = (uri_of(root)?, uri_of(&root.join(path))?.to_string());
        let mut command = product.command();
        command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn()?;
        let mut output = BufReader::new(server.stdout.take().context("no stdout")?);
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let mut client = Self { uri, server, messages, version: 1, shown: Shown::default() };

        let params = json!({"rootUri": folder, "capabilities": {}});
        client.send(json!({"id": 0, "method": "initialize", "params": params}))?;
        while client.messages.recv_timeout(PATIENCE)?.get("id").is_none() {}
        client.send(json!({"method": "initialized", "params": {}}))?;
        let uri = client.uri.clone();
        let document = json!({"uri": uri, "languageId": "", "version": 1, "text": text});
        client.send(
            json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
        )?;
        client.wait_until(|shown| shown.0.contains_key(&uri)).context("the file got no answer")?;
        Ok(client)
    }

    pub fn change(&mut self, text: &str) -> Result<()> {
        self.version += 1;
        let document = json!({"uri": self.uri, "version": self.version});
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.send(json!({"method": "textDocument/didChange", "params": params}))
    }

    pub fn wait_until(&mut self, is_done: impl Fn(&Shown) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(&self.shown) {
            let left = deadline.saturating_duration_since(Instant::now());
            let message = self.messages.recv_timeout(left).map_err(|error| match error {
                RecvTimeoutError::Timeout => anyhow!("waited {PATIENCE:?}"),
                RecvTimeoutError::Disconnected => anyhow!("the server ended"),
            })?;
            let params = &message["params"];
            if let (Some(uri), Some(all)) =
                (params["uri"].as_str(), params["diagnostics"].as_array())
            {
                self.shown.0.insert(uri.to_owned(), all.clone());
            } else if message.get("method").is_some() && message.get("id").is_some() {
                self.send(json!({"id": message["id"], "result": null}))?;
            }
        }
        Ok(())
    }

    /// Known on Linux only.
    pub fn peak_mebibytes(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id())).ok()?;
        let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<f64>().ok()? / 1024.0)
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = json!("2.0");
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        Ok(self.server.stdin.as_mut().context("no stdin")?.write_all(frame.as_bytes())?)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths = headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; lengths.last()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
