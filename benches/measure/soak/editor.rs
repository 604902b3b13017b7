//! An editor with several files, which applies the server's edits and checks all that it is sent.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::buffer::{Buffer, Place};
use super::script::Fault;
use crate::editor::{Connection, Message, PATIENCE, uri_of};

const WARNING: u64 = 2;
const PROBE: &str = "apply_patch";

pub struct Editor {
    pub connection: Connection,
    root: PathBuf,
    /// By path from the root.
    pub documents: BTreeMap<String, Document>,
    /// What the next edit from the server must replace in which file, and with what.
    pub expected: Option<(String, String, String)>,
    responses: HashMap<u64, Option<Value>>,
    messages: Vec<String>,
    probed: Option<String>,
    pub jobs_begun: usize,
    pub comparisons: usize,
    pub checked_ranges: usize,
}

pub struct Document {
    uri: String,
    version: i32,
    pub buffer: Buffer,
    pub cursor: Place,
    /// The last version that got diagnostics, and the model's findings among them by id.
    published: i32,
    pub findings: Vec<(String, Fault)>,
    compared: i32,
}

impl Editor {
    pub fn start(command: std::process::Command, root: PathBuf) -> Result<Self> {
        let capabilities = json!({
            "workspace": {"applyEdit": true, "workspaceEdit": {"documentChanges": true}},
            "window": {"workDoneProgress": true},
            "experimental": {"secondlook": {"preview": true, "status": true}},
        });
        let connection = Connection::start(command, &root, &capabilities)?;
        let (documents, expected, responses, messages, probed) = Default::default();
        let (jobs_begun, comparisons, checked_ranges) = (0, 0, 0);
        Ok(Self {
            connection,
            root,
            documents,
            expected,
            responses,
            messages,
            probed,
            jobs_begun,
            comparisons,
            checked_ranges,
        })
    }

    pub fn open(&mut self, path: &str, text: &str) -> Result<()> {
        let uri = uri_of(&self.root.join(path))?;
        self.connection.open(&uri, text)?;
        let (cursor, published, findings) = Default::default();
        let buffer = Buffer::new(text);
        let document =
            Document { uri, version: 1, buffer, cursor, published, findings, compared: 1 };
        self.documents.insert(path.to_owned(), document);
        Ok(())
    }

    /// `edit` changes the buffer and returns the changes to send.
    pub fn change(
        &mut self,
        path: &str,
        edit: impl FnOnce(&mut Document) -> Vec<Value>,
    ) -> Result<()> {
        let document = self.documents.get_mut(path).context("the file is not open")?;
        let changes = edit(document);
        document.version += 1;
        self.connection.change(&document.uri, document.version, &changes)
    }

    /// Like `reload` and `close`, it would mend any drift, so the texts are compared first.
    pub fn save(&mut self, path: &str) -> Result<()> {
        self.compare(path)?;
        let Document { uri, buffer, .. } = &self.documents[path];
        std::fs::write(self.root.join(path), buffer.text())?;
        let params = json!({"textDocument": {"uri": uri}, "text": buffer.text()});
        self.connection.notify("textDocument/didSave", &params)
    }

    pub fn reload(&mut self, path: &str) -> Result<()> {
        self.compare(path)?;
        let text = std::fs::read_to_string(self.root.join(path))?;
        self.change(path, |document| {
            document.buffer = Buffer::new(&text);
            vec![json!({"text": text})]
        })
    }

    pub fn close(&mut self, path: &str) -> Result<()> {
        self.compare(path)?;
        let uri = self.documents.remove(path).map(|document| document.uri);
        self.connection.notify("textDocument/didClose", &json!({"textDocument": {"uri": uri}}))
    }

    /// Asks to delete the file, and rejects the preview. That has the server's text byte for
    /// byte, while a message from `read_file` would be trimmed and have no CR.
    pub fn compare(&mut self, path: &str) -> Result<()> {
        if self.documents[path].compared == self.documents[path].version {
            return Ok(());
        }
        let deletion = format!("*** Begin Patch\n*** Delete File: {path}\n*** End Patch\n");
        self.connection
            .command("tool", &json!({"name": PROBE, "arguments": {"patch": deletion}}))?;
        self.told(&["rejected"])?;
        let theirs = self.probed.take().context("no preview came")?;
        let document = self.documents.get_mut(path).context("the file is not open")?;
        ensure_same(&document.buffer.text(), &theirs)
            .with_context(|| format!("the server's text of {path} differs"))?;
        document.compared = document.version;
        self.comparisons += 1;
        Ok(())
    }

    /// Returns the request's id, for `response`.
    pub fn command(&mut self, name: &str, argument: &Value) -> Result<u64> {
        let id = self.connection.command(name, argument)?;
        self.responses.insert(id, None);
        Ok(id)
    }

    pub fn response(&mut self, id: u64) -> Result<Value> {
        self.wait_for("a response", |editor| editor.responses.get_mut(&id)?.take())
    }

    /// Takes the first message that starts in one of these ways, and gives that start.
    pub fn told(&mut self, starts: &[&'static str]) -> Result<&'static str> {
        self.wait_for(&format!("a message among {starts:?}"), |editor| {
            let start_of = |text: &String| starts.iter().find(|it| text.starts_with(**it));
            let index = editor.messages.iter().position(|text| start_of(text).is_some())?;
            start_of(&editor.messages.remove(index)).copied()
        })
    }

    pub fn forget_messages(&mut self) {
        self.messages.clear();
        self.responses.clear();
    }

    pub fn wait_for_diagnostics(&mut self) -> Result<()> {
        self.wait_for("diagnostics for the latest text", |editor| {
            editor.documents.values().all(|it| it.published == it.version).then_some(())
        })
    }

    pub fn wait_for<T>(&mut self, what: &str, found: impl Fn(&mut Self) -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(found) = found(self) {
                return Ok(found);
            }
            let Some(message) = self.connection.receive(deadline)? else {
                bail!("waited {PATIENCE:?} for {what}; the server said {:?}", self.messages);
            };
            self.handle(&message)?;
        }
    }

    pub fn listen(&mut self, time: Duration) -> Result<()> {
        let deadline = Instant::now() + time;
        while let Some(message) = self.connection.receive(deadline)? {
            self.handle(&message)?;
        }
        Ok(())
    }

    fn handle(&mut self, message: &Message) -> Result<()> {
        if let Some(wanted) = message.answers().and_then(|id| self.responses.get_mut(&id)) {
            *wanted = Some(message.body.clone());
        }
        let (params, mut result) = (&message.body["params"], Value::Null);
        match message.body["method"].as_str().unwrap_or_default() {
            "textDocument/publishDiagnostics" => self.show(params)?,
            "workspace/applyEdit" => result = json!({"applied": self.apply(&params["edit"])?}),
            "window/workDoneProgress/create" => self.jobs_begun += 1,
            "window/showMessageRequest" => result = params["actions"][0].clone(),
            "secondlook/preview" if params["title"] == PROBE => {
                self.probed = params["files"][0]["before"].as_str().map(str::to_owned);
                result = json!({"accepted": false});
            }
            "secondlook/preview" => result = json!({"accepted": true}),
            "window/showMessage" => {
                let text = params["message"].as_str().unwrap_or_default();
                // What the sandbox can do depends on the machine.
                let is_warning = params["type"] == WARNING && !text.contains("commands can");
                ensure!(!is_warning && !text.contains("a bug"), "{text}");
                self.messages.push(text.trim_start_matches("secondlook: ").to_owned());
            }
            _ => {}
        }
        self.connection.reply(message, &result)
    }

    fn show(&mut self, params: &Value) -> Result<()> {
        let is_current =
            |it: &&mut Document| params["uri"] == it.uri && params["version"] == it.version;
        let Some(document) = self.documents.values_mut().find(is_current) else { return Ok(()) };
        document.published = document.version;
        document.findings.clear();
        for diagnostic in params["diagnostics"].as_array().into_iter().flatten() {
            let places = document.buffer.places(&diagnostic["range"]);
            let code = document.buffer.within(places.with_context(|| diagnostic.to_string())?);
            self.checked_ranges += 1;
            if let Some(fault) = diagnostic["message"].as_str().and_then(Fault::named_in) {
                ensure!(code == fault.code, "the finding about {} is on {code:?}", fault.code);
                let id = diagnostic["data"]["id"].as_str().context("a finding has no id")?;
                document.findings.push((id.to_owned(), fault));
            }
        }
        Ok(())
    }

    /// Refuses an edit to an older version, as real editors do.
    fn apply(&mut self, edit: &Value) -> Result<bool> {
        let (path, old, new) = self.expected.clone().context("an edit came unasked")?;
        let [change] = edit["documentChanges"].as_array().map_or(&[][..], Vec::as_slice) else {
            bail!("not an edit of one file: {edit}");
        };
        let document = &self.documents[&path];
        ensure!(change["textDocument"]["uri"] == document.uri, "not an edit of {path}: {edit}");
        if change["textDocument"]["version"] != document.version {
            return Ok(false);
        }
        let wanted = document.buffer.text().replacen(&old, &new, 1);
        let edits = change["edits"].as_array().into_iter().flatten().rev().map(|it| {
            Ok((document.buffer.places(&it["range"])?, it["newText"].as_str().context("no text")?))
        });
        let edits: Vec<_> = edits.collect::<Result<_>>()?;
        self.change(&path, |document| {
            edits.into_iter().map(|(places, text)| document.buffer.replace(places, text)).collect()
        })?;
        ensure_same(&wanted, &self.documents[&path].buffer.text())
            .with_context(|| format!("the edit of {path} did not just replace {old} with {new}"))?;
        self.expected = None;
        Ok(true)
    }
}

fn ensure_same(wanted: &str, got: &str) -> Result<()> {
    let mut pairs = wanted.split_inclusive('\n').zip(got.split_inclusive('\n')).zip(1..);
    if let Some(((wanted, got), line)) = pairs.find(|((wanted, got), _)| wanted != got) {
        bail!("line {line} is {got:?}, and should be {wanted:?}");
    }
    ensure!(wanted == got, "it has {} bytes, and should have {}", got.len(), wanted.len());
    Ok(())
}
