//! Asks a person through the client. Up to the protocol of 2025, the server sends a request and
//! waits. Since then it ends the call with its question, and the client makes the call again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, InputRequiredResult, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::server::typed;
use base::job::{Event, Frontend};
use base::secrets::redact;
use base::store;
use base::text::printable;
use base::tool_error::ToolError;

const ANSWER: &str = "approval";

/// Whether each question was answered with yes, by its text.
type Answers = HashMap<String, bool>;

/// The front end for what happens outside any call. It logs warnings and answers no.
pub struct LogFrontend;

/// The front end for one call. It puts questions to the client's user and collects warnings.
pub struct Elicitor {
    peer: Peer<RoleServer>,
    version: String,
    can_ask: bool,
    /// The answers from earlier rounds of this call.
    answers: Answers,
    unanswered: Mutex<Option<String>>,
    warnings: Mutex<Vec<String>>,
    /// What the call is doing now.
    pub activity: watch::Sender<String>,
}

/// Questions that clients have been sent. They stay here, so that a client can neither make up an
/// answer to one that it was not asked, nor use an answer twice or for another call.
pub struct PendingQuestions {
    timeout: Duration,
    questions: Mutex<HashMap<String, PendingQuestion>>,
}

/// A question that awaits its answer, with the digest of its call and that call's earlier answers.
struct PendingQuestion {
    call: String,
    text: String,
    earlier: Answers,
    asked: Instant,
}

impl Elicitor {
    /// Makes the front end for a call, given the answers of its earlier rounds.
    pub fn new(context: &RequestContext<RoleServer>, answers: Answers) -> Self {
        let elicitation = &json!(context.client_capabilities())["elicitation"];
        Self {
            peer: context.peer.clone(),
            version: context
                .protocol_version()
                .map(|version| version.as_str().to_owned())
                .unwrap_or_default(),
            can_ask: *elicitation == json!({}) || elicitation["form"].is_object(),
            answers,
            unanswered: Mutex::default(),
            warnings: Mutex::default(),
            activity: watch::Sender::new("working".to_owned()),
        }
    }

    /// Adds the call's warnings to an error's message. A client seldom shows the log, and a warning
    /// may be why the call failed.
    pub fn with_warnings(&self, mut error: ToolError) -> ToolError {
        error
            .message
            .extend(self.warnings.lock().iter().map(|warning| format!("; {}", redact(warning))));
        error
    }

    /// Whether the client's protocol takes bad arguments as a tool's result. Earlier protocols made
    /// bad arguments a JSON-RPC error, which a model never gets to see.
    pub fn shows_argument_errors(&self) -> bool {
        self.version.as_str() >= ProtocolVersion::V_2025_11_25.as_str()
    }
}

#[async_trait]
impl Frontend for LogFrontend {
    fn emit(&self, event: Event) {
        if let Event::Warning(text) = event {
            tracing::warn!("{text}");
        }
    }

    async fn confirm(&self, _question: &str) -> bool {
        false
    }
}

#[async_trait]
impl Frontend for Elicitor {
    fn emit(&self, event: Event) {
        match &event {
            Event::Warning(text) => self.warnings.lock().push(text.clone()),
            Event::Activity(text) => drop(self.activity.send_replace(text.clone())),
            Event::Progress { done, total, unit } => {
                self.activity.send_replace(format!("{done}/{total} {unit}"));
            }
            Event::Finding(_) | Event::EarlyFinding(_) => {}
        }
        LogFrontend.emit(event);
    }

    fn can_ask(&self) -> bool {
        self.can_ask
    }

    fn repeats_calls(&self) -> bool {
        self.version.as_str() >= ProtocolVersion::V_2026_07_28.as_str()
    }

    async fn confirm(&self, question: &str) -> bool {
        if !self.can_ask {
            return false;
        }
        if !self.repeats_calls() {
            let Ok(form) = typed(form(question)) else { return false };
            return self
                .peer
                .create_elicitation(form)
                .await
                .is_ok_and(|result| is_yes(&json!(result)));
        }
        self.answers.get(question).copied().unwrap_or_else(|| {
            self.unanswered.lock().get_or_insert_with(|| question.to_owned());
            false
        })
    }
}

impl PendingQuestions {
    /// Makes an empty store, in which a question expires after `timeout`.
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, questions: Mutex::default() }
    }

    /// Takes the answers that a repeated call has so far. There are none unless it quotes the token
    /// of a question that this very call was asked.
    pub fn answers_for(&self, request: &CallToolRequestParams) -> Answers {
        let mut questions = self.questions.lock();
        questions.retain(|_, question| question.asked.elapsed() < self.timeout);
        let asked = request.request_state.as_ref().and_then(|token| questions.remove(token));
        let Some(PendingQuestion { text, mut earlier, .. }) =
            asked.filter(|question| question.call == digest(request))
        else {
            return Answers::new();
        };
        earlier.insert(text, is_yes(&json!(request.input_responses)[ANSWER]));
        earlier
    }

    /// Stores the call's first unanswered question, if any, and gives the result that asks it.
    pub fn ask_unanswered(
        &self,
        request: &CallToolRequestParams,
        elicitor: &Elicitor,
    ) -> Option<InputRequiredResult> {
        let text = elicitor.unanswered.lock().take()?;
        let requests = json!({ANSWER: {"method": "elicitation/create", "params": form(&text)}});
        let token = base::http::loopback::random_token().ok()?;
        let question = PendingQuestion {
            call: digest(request),
            text,
            earlier: elicitor.answers.clone(),
            asked: Instant::now(),
        };
        self.questions.lock().insert(token.clone(), question);
        Some(InputRequiredResult::new(Some(typed(requests).ok()?), Some(token)))
    }
}

/// The form that asks a question. It has no field, so accepting it is the yes.
fn form(question: &str) -> Value {
    json!({
        "mode": "form",
        "message": printable(&redact(question)),
        "requestedSchema": {"type": "object", "properties": {}},
    })
}

fn is_yes(result: &Value) -> bool {
    result["action"] == "accept"
}

fn digest(request: &CallToolRequestParams) -> String {
    let mut arguments = json!(request.arguments);
    arguments.sort_all_objects();
    store::digest([&*request.name, &arguments.to_string()])
}
