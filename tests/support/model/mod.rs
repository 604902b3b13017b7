//! A model server whose answers come from a script, and which rejects what the real service would.

mod answer;
mod anthropic;
mod chat;
mod format;
mod http;
mod ollama;
mod responses;
mod seen;

use std::net::TcpStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::Mutex;

use self::answer::Content;
pub use self::answer::{Answer, Delivery};
use self::format::{Format, Rejection};
pub use self::seen::Seen;
use super::http::{Listener, Request, Response};
use super::project::Project;

/// The name of the model that is served by default.
pub const MODEL: &str = "scripted";
/// The API key that the server takes.
pub const KEY: &str = "key-of-the-scripted-model";

/// A provider's format for requests and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's Chat Completions, which many servers copy.
    Chat,
    /// Ollama's own API.
    Ollama,
}

/// A scripted model on the loopback address, which records what it is sent.
pub struct ModelServer {
    listener: Listener,
    state: Arc<State>,
}

type Script = dyn Fn(&Seen) -> Answer + Send + Sync;

/// What stands between a client and the model: it passes a request on, changed, or answers itself.
type Gateway = dyn Fn(Request) -> Result<Request, Response> + Send + Sync;

struct State {
    wire: Wire,
    script: Arc<Script>,
    verifier: Mutex<Arc<Script>>,
    judge: Mutex<Arc<Script>>,
    judgements: Mutex<Vec<Seen>>,
    model: Mutex<String>,
    requests: Mutex<Vec<Seen>>,
    verifications: Mutex<Vec<Seen>>,
    script_panicked: AtomicBool,
    gateway: Mutex<Arc<Gateway>>,
    serves_agent: AtomicBool,
}

impl Wire {
    /// Every format.
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::Responses, Self::Chat, Self::Ollama];

    /// Its value for `SECONDLOOK_PROVIDER`.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Responses => "openai",
            Self::Chat => "openai-compatible",
            Self::Ollama => "ollama",
        }
    }

    fn format(self) -> &'static dyn Format {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Ollama => &ollama::Ollama,
        }
    }
}

impl ModelServer {
    /// Starts a server that answers from the script.
    /// Each request has its own thread, so the script may block.
    pub fn start(wire: Wire, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let state = Arc::new(State {
            wire,
            script: Arc::new(script),
            verifier: Mutex::new(Arc::new(keep)),
            verifications: Mutex::default(),
            judge: Mutex::new(Arc::new(|_| {
                Answer::call("submit_review", serde_json::json!({"findings": []}))
            })),
            judgements: Mutex::default(),
            model: Mutex::new(MODEL.into()),
            requests: Mutex::default(),
            script_panicked: AtomicBool::default(),
            gateway: Mutex::new(Arc::new(Ok)),
            serves_agent: AtomicBool::default(),
        });
        let served = Arc::clone(&state);
        let listener =
            Listener::start(move |request, connection| served.serve(request, connection));
        Self { listener, state }
    }

    /// Starts a server that speaks Chat Completions.
    pub fn chat(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(Wire::Chat, script)
    }

    /// Answers the verifier with this script, in place of one that keeps every finding.
    pub fn verifying(self, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        *self.state.verifier.lock() = Arc::new(script);
        self
    }

    /// Serves this model instead of [`MODEL`].
    pub fn serving(self, model: &str) -> Self {
        *self.state.model.lock() = model.into();
        self
    }

    /// Has every request pass this gateway first.
    pub fn behind(
        self,
        gateway: impl Fn(Request) -> Result<Request, Response> + Send + Sync + 'static,
    ) -> Self {
        *self.state.gateway.lock() = Arc::new(gateway);
        self
    }

    /// Serves Claude Code or Codex, whose requests are not ours to check. The script calls our tools
    /// by their plain names, and the program's own with `own:` in front.
    pub fn for_agent(self) -> Self {
        self.state.serves_agent.store(true, Ordering::SeqCst);
        self
    }

    /// Makes this the project's model.
    pub fn configure(&self, project: &mut Project) {
        project.set_env("SECONDLOOK_PROVIDER", self.state.wire.provider());
        project.set_env("SECONDLOOK_MODEL", &self.state.model.lock());
        project.set_env("SECONDLOOK_BASE_URL", &self.url());
        project.set_env("SECONDLOOK_API_KEY", KEY);
    }

    /// The base URL, as the provider's own documentation would give it.
    pub fn url(&self) -> String {
        match self.state.wire {
            Wire::Anthropic | Wire::Ollama => self.listener.url(),
            Wire::Responses | Wire::Chat => self.listener.url() + "/v1",
        }
    }

    /// Answers the judge of the intent with this script, in place of one that finds nothing.
    pub fn judging(self, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        *self.state.judge.lock() = Arc::new(script);
        self
    }

    /// The requests of the judge of the intent, in order of arrival.
    pub fn judgements(&self) -> Vec<Seen> {
        self.state.judgements.lock().clone()
    }

    /// The verifier's requests, in order of arrival.
    pub fn verifications(&self) -> Vec<Seen> {
        self.state.verifications.lock().clone()
    }

    /// Every request for a turn but the verifier's and the judge's, rejected ones included, in order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        self.state.requests.lock().clone()
    }
}

fn keep(seen: &Seen) -> Answer {
    let verdict = serde_json::json!({"keep": true, "reason": "It holds."});
    if seen.wants_schema {
        Answer::text(&verdict.to_string())
    } else {
        Answer::call("submit_verdict", verdict)
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        let panicked = self.state.script_panicked.load(Ordering::SeqCst);
        assert!(!panicked || thread::panicking(), "the model's script panicked");
    }
}

impl State {
    fn serve(&self, request: &Request, connection: &mut TcpStream) -> std::io::Result<()> {
        let format = self.wire.format();
        let gateway = Arc::clone(&self.gateway.lock());
        let request = &match gateway(request.clone()) {
            Ok(request) => request,
            Err(response) => return response.send(connection),
        };
        let serves_agent = self.serves_agent.load(Ordering::SeqCst);
        if serves_agent && request.route() != format.route() {
            return Response::new(404, "").send(connection);
        }
        if self.wire == Wire::Ollama && request.path == "/api/show" {
            return http::send_json(connection, 200, &[], &ollama::show());
        }
        let mut seen = Seen::of(format, request);
        let (log, script) = if seen.prompt.starts_with("Check this finding.") {
            (&self.verifications, Arc::clone(&self.verifier.lock()))
        } else if seen.prompt.starts_with("Compare the change below") {
            (&self.judgements, Arc::clone(&self.judge.lock()))
        } else {
            (&self.requests, Arc::clone(&self.script))
        };
        {
            let mut log = log.lock();
            seen.number = log.len();
            log.push(seen.clone());
        }
        let checked = if serves_agent { format.authenticate(request) } else { self.check(request) };
        if let Err(Rejection { status, message }) = checked {
            return http::send_json(connection, status, &[], &format.error(status, &message));
        }
        let Ok(mut answer) = catch_unwind(AssertUnwindSafe(|| script(&seen))) else {
            self.script_panicked.store(true, Ordering::SeqCst);
            return http::send_json(connection, 400, &[], &format.error(400, "no answer"));
        };
        format.fit_context(&seen, &mut answer);
        if let (true, Content::Turn(turn)) = (serves_agent, &mut answer.content) {
            let prefix = if self.wire == Wire::Anthropic { "mcp__sl__" } else { "mcp__sl." };
            for (name, _) in &mut turn.calls {
                *name = name.strip_prefix("own:").map_or(format!("{prefix}{name}"), str::to_owned);
            }
        }
        let headers = &answer.headers;
        match &answer.content {
            Content::Status(status, body) => http::send_json(connection, *status, headers, body),
            Content::Error(status, message) => {
                http::send_json(connection, *status, headers, &format.error(*status, message))
            }
            Content::Overflow => http::send_json(connection, 400, headers, &format.overflow()),
            Content::Verbatim(content_type, body) => {
                http::stream(connection, content_type, vec![body.clone()], "", &answer)
            }
            Content::Turn(turn) => {
                let frames = format.frames(&seen, turn, answer.tokens(&seen));
                let (content_type, error) = (format.content_type(), format.error_frame());
                http::stream(connection, content_type, frames, &error, &answer)
            }
        }
    }

    fn check(&self, request: &Request) -> Result<(), Rejection> {
        let format = self.wire.format();
        let reject = |status, message: String| Err(Rejection { status, message });
        if request.method != "POST" || request.path != format.route() {
            return reject(404, format!("no route for {}", request.path));
        }
        format.authenticate(request)?;
        if request.header("content-type") != "application/json" || !request.body.is_object() {
            return reject(400, "the body must be a JSON object".into());
        }
        if request.body["model"] != self.model.lock().as_str() {
            return reject(404, format!("model {} not found", request.body["model"]));
        }
        format.validate(request).or_else(|message| reject(400, message))
    }
}
