//! A small editor: it keeps its own texts, applies edits to them, and waits on messages.
//!
//! It is strict. When it is dropped it shuts the server down, and fails the test if a request, an
//! edit, a shown message or a diagnostic was never looked at.

pub mod fixes;
mod unread;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::unread::Unread;
use crate::project::{Project, binary};

/// Only keeps a broken server from hanging the suite.
const PATIENCE: Duration = Duration::from_mins(1);
/// The type of a message that warns.
const WARNING: u8 = 2;
const REJECTED: &str = "secondlook: rejected; nothing was changed";

/// An editor, and the `secondlook lsp` that it has started.
pub struct Client {
    /// The server's process.
    pub child: Child,
    stdin: ChildStdin,
    incoming: Receiver<Value>,
    root: String,
    last_id: u64,
    /// What the server said that it can do.
    pub capabilities: Value,
    /// The version and text of each open document, by URI.
    pub documents: HashMap<String, (i64, String)>,
    /// The latest diagnostics of each file, by URI.
    pub diagnostics: HashMap<String, Vec<Value>>,
    /// Everything from the server, in order.
    pub received: Vec<Value>,
    /// What it does with the server's edits.
    pub on_edit: OnEdit,
    /// The button to press; `None` is an editor that cannot ask.
    pub button: Option<&'static str>,
    unread: RefCell<Unread>,
    /// How many jobs have begun to show progress and not ended.
    running_jobs: usize,
    /// The URI of a file that is in no repository, for [`Self::sync`].
    probe: String,
    /// Whether the test has ended the server itself.
    has_ended: bool,
    /// The server would complain if the project were removed before it ends.
    _folder: Arc<TempDir>,
}

/// How the editor answers `workspace/applyEdit`.
#[derive(Clone, Copy, PartialEq)]
pub enum OnEdit {
    /// Makes the edit, unless it is stale.
    Apply,
    /// Answers `applied: false`.
    Decline,
    /// Answers `applied: true` and changes nothing.
    Pretend,
    /// Types a line first, and so finds the edit stale. Applies the next one.
    TypeFirst,
}

/// What an ordinary editor can do.
pub fn capabilities() -> Value {
    json!({
        "workspace": {"applyEdit": true, "workspaceEdit": {"documentChanges": true, "resourceOperations": ["create", "delete"]}},
        "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}},
        "window": {"workDoneProgress": true},
    })
}

impl Client {
    /// Starts the server in the project, and greets it as an ordinary editor.
    pub fn start(project: &Project) -> Self {
        Self::start_with(project, json!({}))
    }

    /// One that has what our own clients add to the protocol.
    pub fn start_rich(project: &Project) -> Self {
        let mut offered = capabilities();
        offered["experimental"] =
            json!({"secondlook": {"preview": true, "ask": true, "status": true}});
        offered["window"]["showDocument"] = json!({"support": true});
        Self::start_with(project, json!({"capabilities": offered}))
    }

    /// One that also shows threads and buttons, and holds notebooks as cells.
    pub fn start_full(project: &Project) -> Self {
        let mut offered = capabilities();
        offered["experimental"] = json!({"secondlook": {
            "preview": true, "ask": true, "status": true, "threads": true, "buttons": true, "notebooks": true,
        }});
        offered["window"]["showDocument"] = json!({"support": true});
        Self::start_with(project, json!({"capabilities": offered}))
    }

    /// Starts the server, and greets it.
    /// `more` replaces fields of the usual `initialize` parameters.
    pub fn start_with(project: &Project, more: Value) -> Self {
        let mut command = project.command(binary());
        let mut child = command
            .args(["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, incoming) = channel();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(
            move || while read(&mut stdout).is_some_and(|it| sender.send(it).is_ok()) {},
        );
        let root = format!("file://{}", project.root.display());
        let mut params = json!({"rootUri": root, "capabilities": capabilities()});
        let Value::Object(more) = more else { panic!("not an object") };
        params.as_object_mut().unwrap().extend(more);
        let mut client = Self {
            stdin: child.stdin.take().unwrap(),
            child,
            incoming,
            root,
            last_id: 0,
            capabilities: Value::Null,
            documents: HashMap::new(),
            diagnostics: HashMap::new(),
            received: Vec::new(),
            on_edit: OnEdit::Apply,
            button: None,
            unread: RefCell::default(),
            running_jobs: 0,
            probe: format!("file://{}/probe.txt", project.home.display()),
            has_ended: false,
            _folder: Arc::clone(&project.folder),
        };
        client.capabilities =
            client.request("initialize", &params)["result"]["capabilities"].take();
        client.notify("initialized", &json!({}));
        client
    }

    /// The URI of a path in the project. A URI stays as it is.
    pub fn uri(&self, path: &str) -> String {
        if path.contains("://") { path.to_owned() } else { format!("{}/{path}", self.root) }
    }

    /// The text of an open document. This counts as looking at the server's edits.
    pub fn text(&self, path: &str) -> &str {
        self.unread.borrow_mut().read_all("workspace/applyEdit");
        &self.documents[&self.uri(path)].1
    }

    /// Sends these messages in one write.
    pub fn write(&mut self, bodies: &[String]) {
        let frames =
            bodies.iter().map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()));
        self.stdin.write_all(frames.collect::<Vec<_>>().concat().as_bytes()).unwrap();
    }

    /// Sends a notification.
    pub fn notify(&mut self, method: &str, params: &Value) {
        self.has_ended |= method == "exit";
        self.write(&[notification(method, params)]);
    }

    /// Sends a request, and returns its id.
    pub fn send_request(&mut self, method: &str, params: &Value) -> u64 {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.write(&[request.to_string()]);
        self.last_id
    }

    /// Sends a request, and waits for its response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        let id = self.send_request(method, params);
        self.response(id)
    }

    /// Waits for the response with this id.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.until(|client| {
            client.received.iter().find(|it| it["id"] == id && it["method"].is_null()).cloned()
        })
    }

    /// Runs `secondlook.NAME`, and returns the response.
    #[track_caller]
    pub fn command(&mut self, name: &str, argument: &Value) -> Value {
        let earlier = self.unread.borrow().messages.len();
        let params = json!({"command": format!("secondlook.{name}"), "arguments": [argument]});
        let response = self.request("workspace/executeCommand", &params);
        if name == "review" && response["result"].is_object() {
            self.read_headline(earlier);
        }
        response
    }

    /// A review also shows its result as a message, which says no more than the report does.
    #[track_caller]
    fn read_headline(&mut self, earlier: usize) {
        let is_headline = |message: &&Value| {
            message["method"] == "window/showMessage" && message["params"]["type"] != WARNING
        };
        let headline = self.until(|client| {
            client.unread.borrow().messages[earlier..].iter().rfind(is_headline).cloned()
        });
        self.unread.get_mut().read(&headline);
    }

    /// Runs a review to its end, and returns its report.
    #[track_caller]
    pub fn review(&mut self) -> Value {
        self.command("review", &json!({"wait": true}))["result"].take()
    }

    /// Opens a document with this text, whatever is on disk.
    pub fn open(&mut self, path: &str, text: &str) {
        let uri = self.uri(path);
        self.documents.insert(uri.clone(), (1, text.to_owned()));
        self.notify(
            "textDocument/didOpen",
            &json!({"textDocument": {"uri": uri, "languageId": "", "version": 1, "text": text}}),
        );
    }

    /// Replaces the text, writes it to disk and says so.
    pub fn save(&mut self, path: &str, text: &str) {
        let uri = self.uri(path);
        let lines = self.documents[&uri].1.lines().count() as u64;
        self.type_in(path, &range(0, 0, lines, 0), text);
        std::fs::write(uri.strip_prefix("file://").unwrap(), text).unwrap();
        self.notify("textDocument/didSave", &json!({"textDocument": {"uri": uri}, "text": text}));
    }

    /// Closes a document without saving it.
    pub fn close(&mut self, path: &str) {
        let uri = self.uri(path);
        self.documents.remove(&uri);
        self.notify("textDocument/didClose", &json!({"textDocument": {"uri": uri}}));
    }

    /// Edits our text and returns the message that says so, unsent. Columns are UTF-16.
    pub fn edit(&mut self, path: &str, range: &Value, new: &str) -> String {
        let uri = self.uri(path);
        let (version, text) = self.documents.get_mut(&uri).unwrap();
        text.replace_range(offset(text, &range["start"])..offset(text, &range["end"]), new);
        *version += 1;
        let document = json!({"uri": uri, "version": version});
        notification(
            "textDocument/didChange",
            &json!({"textDocument": document, "contentChanges": [{"range": range, "text": new}]}),
        )
    }

    /// Replaces a range of an open document, and says so.
    pub fn type_in(&mut self, path: &str, range: &Value, new: &str) {
        let message = self.edit(path, range, new);
        self.write(&[message]);
    }

    /// The code actions at the start of a line.
    #[track_caller]
    pub fn actions(&mut self, path: &str, line: u64, context: &Value) -> Vec<Value> {
        let params = json!({"textDocument": {"uri": self.uri(path)}, "range": range(line, 0, line, 0), "context": context});
        self.request("textDocument/codeAction", &params)["result"].as_array().unwrap().clone()
    }

    /// Runs the action whose title starts so. The command must answer before its work is done.
    #[track_caller]
    pub fn pick(&mut self, path: &str, line: u64, title: &str) {
        let actions = self.actions(path, line, &json!({"diagnostics": []}));
        let action = actions.iter().find(|it| it["title"].as_str().unwrap().starts_with(title));
        let command = &action.unwrap_or_else(|| panic!("no `{title}` in {actions:#?}"))["command"];
        let response = self.request("workspace/executeCommand", command);
        assert_eq!(response.get("result"), Some(&Value::Null), "{response}");
    }

    /// Waits until the server has dealt with everything that we sent, and takes in what it said.
    ///
    /// The server looks at opened, edited and saved files in order, and holds code actions back
    /// until it has looked at each opened one. So this opens a file and asks for actions. The file
    /// is in no repository, or the server would read that again, and hide a change that it missed.
    /// Reviews and fixes go on meanwhile: wait for the message that ends them first.
    #[track_caller]
    pub fn sync(&mut self) {
        let probe = self.probe.clone();
        self.open(&probe, "");
        self.actions(&probe, 0, &json!({"diagnostics": []}));
        self.close(&probe);
    }

    /// Waits until the file has diagnostics on just these lines, and still has after a sync.
    #[track_caller]
    pub fn diagnostics_on(&mut self, path: &str, lines: &[u64]) -> Vec<Value> {
        let uri = self.uri(path);
        let matching = |client: &Self| {
            let diagnostics = client.diagnostics.get(&uri)?;
            let starts = diagnostics.iter().map(|diagnostic| &diagnostic["range"]["start"]["line"]);
            starts.eq(lines).then(|| diagnostics.clone())
        };
        loop {
            self.until(matching);
            self.sync();
            if let Some(diagnostics) = matching(self) {
                self.unread.get_mut().read_diagnostics(&uri, &diagnostics);
                return diagnostics;
            }
        }
    }

    /// Waits for a message with these words, and takes it. One that reports an edit counts as
    /// looking at that edit.
    #[track_caller]
    pub fn message(&mut self, words: &str) -> Value {
        let matches = |it: &Value| {
            it["method"] == "window/showMessage"
                && it["params"]["message"].as_str().unwrap().contains(words)
        };
        let index = self.until(|client| client.received.iter().position(matches));
        let params = self.take(index)["params"].take();
        let text = params["message"].as_str().unwrap();
        if text.starts_with("secondlook: changed ") || text.starts_with("secondlook: undid ") {
            self.unread.get_mut().read_first("workspace/applyEdit");
        }
        params
    }

    /// Waits for a `secondlook/message` with these words, and takes it.
    #[track_caller]
    pub fn offered(&mut self, words: &str) -> Value {
        let matches = |it: &Value| {
            it["method"] == "secondlook/message"
                && it["params"]["text"].as_str().unwrap().contains(words)
        };
        let index = self.until(|client| client.received.iter().position(matches));
        self.take(index)["params"].take()
    }

    /// Presses one of a message's buttons.
    #[track_caller]
    pub fn press(&mut self, message: &Value, title: &str) {
        let button = message["buttons"].as_array().unwrap().iter().find(|it| it["title"] == title);
        let button = button.unwrap_or_else(|| panic!("no `{title}` in {message}"));
        let response = self.request("workspace/executeCommand", button);
        assert_eq!(response.get("result"), Some(&Value::Null), "{response}");
    }

    /// Waits until the latest status is one that `is_wanted` accepts.
    #[track_caller]
    pub fn status_where(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        self.until(|client| client.sent_so_far("secondlook/status").pop().filter(&is_wanted))
    }

    /// Waits for a request that nothing answers by itself, and takes it.
    #[track_caller]
    pub fn asked(&mut self, method: &str) -> Value {
        let index =
            self.until(|client| client.received.iter().position(|it| it["method"] == method));
        self.take(index)
    }

    fn take(&mut self, index: usize) -> Value {
        let message = self.received.remove(index);
        self.unread.get_mut().read(&message);
        message
    }

    /// Answers one of the server's requests.
    pub fn reply(&mut self, request: &Value, result: &Value) {
        self.write(&[json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string()]);
    }

    /// Answers the next question, and gives its text.
    #[track_caller]
    pub fn answer(&mut self, answers: &[&str]) -> String {
        let request = self.asked("secondlook/ask");
        self.reply(&request, &json!({"answers": answers}));
        request["params"]["question"].as_str().unwrap().to_owned()
    }

    /// Answers the next preview, and gives it. After a no, it waits until the server confirms that.
    #[track_caller]
    pub fn decide(&mut self, accepted: bool) -> Value {
        let mut request = self.asked("secondlook/preview");
        self.reply(&request, &json!({"accepted": accepted}));
        if !accepted {
            let is_receipt = |message: &&Value| message["params"]["message"] == REJECTED;
            let receipt = self
                .until(|client| client.unread.borrow().messages.iter().find(is_receipt).cloned());
            self.unread.get_mut().read(&receipt);
        }
        request["params"].take()
    }

    /// The whole of the next message with these words.
    #[track_caller]
    pub fn told(&mut self, words: &str) -> String {
        self.message(words)["message"].as_str().unwrap().to_owned()
    }

    /// Waits for the first progress message of this kind.
    #[track_caller]
    pub fn progress(&mut self, kind: &str) -> Value {
        self.until(|client| {
            client.sent_so_far("$/progress").into_iter().find(|it| it["value"]["kind"] == kind)
        })
    }

    /// The parameters of every message with this method, after a sync.
    #[track_caller]
    pub fn sent(&mut self, method: &str) -> Vec<Value> {
        self.sync();
        self.sent_so_far(method)
    }

    /// As [`Self::sent`] with no sync, for a condition of [`Self::until`].
    pub fn sent_so_far(&self, method: &str) -> Vec<Value> {
        self.unread.borrow_mut().read_all(method);
        self.received
            .iter()
            .filter(|it| it["method"] == method)
            .map(|it| it["params"].clone())
            .collect()
    }

    /// Handles the server's messages until `found` gives something.
    #[track_caller]
    pub fn until<T>(&mut self, found: impl Fn(&Self) -> Option<T>) -> T {
        loop {
            if let Some(found) = found(self) {
                return found;
            }
            let Ok(message) = self.incoming.recv_timeout(PATIENCE) else {
                panic!(
                    "it never came; the server sent:\n{}",
                    self.received.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
                );
            };
            self.note(&message);
            self.handle(&message);
            self.received.push(message);
        }
    }

    fn note(&mut self, message: &Value) {
        let mut is_expected = false;
        match message["method"].as_str().unwrap_or_default() {
            "window/workDoneProgress/create" => self.running_jobs += 1,
            "$/progress" if message["params"]["value"]["kind"] == "end" => self.running_jobs -= 1,
            // The test has chosen the answer to these.
            "window/showMessageRequest" => is_expected = self.button.is_some(),
            "workspace/applyEdit" => is_expected = self.on_edit != OnEdit::Apply,
            _ => {}
        }
        if !is_expected {
            self.unread.get_mut().add(message);
        }
    }

    /// Lets the jobs end, asks the server to leave, and takes in all that it says until then.
    fn shut_down(&mut self) {
        self.sync();
        self.until(|client| {
            (client.running_jobs == 0 || client.unread.borrow().has_request()).then_some(())
        });
        self.sync();
        let response = self.request("shutdown", &Value::Null);
        assert_eq!(response.get("result"), Some(&Value::Null), "{response}");
        self.notify("exit", &Value::Null);
        loop {
            match self.incoming.recv_timeout(PATIENCE) {
                Ok(message) => self.note(&message),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => panic!("the server did not exit"),
            }
        }
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }

    fn handle(&mut self, message: &Value) {
        let params = &message["params"];
        let mut reply = match (message["method"].as_str().unwrap_or_default(), self.button) {
            ("textDocument/publishDiagnostics", _) => {
                let diagnostics = params["diagnostics"].as_array().unwrap().clone();
                self.diagnostics.insert(params["uri"].as_str().unwrap().to_owned(), diagnostics);
                return;
            }
            ("workspace/applyEdit", _) => {
                json!({"result": {"applied": self.apply(&params["edit"])}})
            }
            ("window/workDoneProgress/create", _) => json!({"result": null}),
            ("window/showDocument", _) => json!({"result": {"success": true}}),
            ("window/showMessageRequest", Some(title)) => json!({"result": {"title": title}}),
            ("window/showMessageRequest", None) => {
                json!({"error": {"code": -32601, "message": "no"}})
            }
            _ => return,
        };
        (reply["jsonrpc"], reply["id"]) = (json!("2.0"), message["id"].clone());
        self.write(&[reply.to_string()]);
    }

    fn apply(&mut self, edit: &Value) -> bool {
        let plain = edit["changes"].as_object().into_iter().flatten();
        let plain = plain.map(|(uri, edits)| json!({"textDocument": {"uri": uri}, "edits": edits}));
        let operations: Vec<_> = edit["documentChanges"]
            .as_array()
            .into_iter()
            .flatten()
            .cloned()
            .chain(plain)
            .collect();
        match self.on_edit {
            OnEdit::Apply => {}
            OnEdit::Decline | OnEdit::Pretend => return self.on_edit == OnEdit::Pretend,
            OnEdit::TypeFirst => {
                self.on_edit = OnEdit::Apply;
                self.type_in(
                    operations[0]["textDocument"]["uri"].as_str().unwrap(),
                    &range(0, 0, 0, 0),
                    "# typed\n",
                );
            }
        }
        let is_stale = |document: &Value| {
            document["version"]
                .as_i64()
                .is_some_and(|it| it != self.documents[document["uri"].as_str().unwrap()].0)
        };
        if operations.iter().any(|operation| is_stale(&operation["textDocument"])) {
            return false;
        }
        for operation in operations {
            let uri =
                operation["uri"].as_str().or(operation["textDocument"]["uri"].as_str()).unwrap();
            let file = uri.trim_start_matches("file://");
            match operation["kind"].as_str() {
                Some("create") => std::fs::write(file, "").unwrap(),
                Some(_) => {
                    std::fs::remove_file(file).unwrap();
                    self.close(uri);
                }
                None if !self.documents.contains_key(uri) => {
                    self.open(
                        uri,
                        std::fs::read_to_string(file).unwrap().trim_start_matches('\u{feff}'),
                    );
                }
                None => {}
            }
            for edit in operation["edits"].as_array().into_iter().flatten().rev() {
                self.type_in(uri, &edit["range"], edit["newText"].as_str().unwrap());
            }
        }
        true
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.has_ended || std::thread::panicking() {
            drop(self.child.kill());
            drop(self.child.wait());
            return;
        }
        self.shut_down();
        let unread = self.unread.get_mut().describe(&self.diagnostics);
        assert!(unread.is_empty(), "the test never looked at:\n{}", unread.join("\n"));
    }
}

/// A range of lines and UTF-16 columns, which count from 0.
pub fn range(line: u64, column: u64, end_line: u64, end_column: u64) -> Value {
    json!({"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}})
}

fn notification(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()
}

fn offset(text: &str, position: &Value) -> usize {
    let [line, column] =
        ["line", "character"].map(|key| usize::try_from(position[key].as_u64().unwrap()).unwrap());
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let before: Vec<_> = text[start..].encode_utf16().take(column).collect();
    start + String::from_utf16(&before).unwrap().len()
}

fn read(input: &mut impl BufRead) -> Option<Value> {
    let (mut header, mut blank) = (String::new(), String::new());
    input.read_line(&mut header).and(input.read_line(&mut blank)).ok()?;
    let length = header.strip_prefix("Content-Length: ")?.trim().parse().unwrap();
    serde_json::from_reader(input.take(length)).ok()
}
