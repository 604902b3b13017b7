//! An agent's conversation. It only grows: providers bind reasoning to what came before it, and
//! cache by prefix. To shorten one, start another.

use base::secrets;
use base::text::clip;
use llm::{
    Message, ModelRequest, OutputMode, Reply, ToolResult, ToolSpec, WaitingProgram, estimate_tokens,
};

/// The messages of one conversation, with an estimate of their tokens.
pub struct Transcript {
    system: &'static str,
    messages: Vec<Message>,
    tokens: u64,
    /// The bytes at the start of the task that other conversations start with too.
    common_bytes: usize,
    /// The tokens that it began with.
    first_tokens: u64,
    /// What the conversations before it did, oldest first.
    earlier: Vec<String>,
    program: WaitingProgram,
}

impl Transcript {
    /// Starts a conversation with `task`. The `tools` only count towards its size.
    pub fn new(system: &'static str, tools: &[ToolSpec], task: &str) -> Self {
        let mut transcript = Self {
            system,
            messages: Vec::new(),
            tokens: preamble_tokens(system, tools),
            common_bytes: 0,
            first_tokens: 0,
            earlier: Vec::new(),
            program: WaitingProgram::default(),
        };
        transcript.push_user(task);
        transcript.first_tokens = transcript.tokens;
        transcript
    }

    /// The request for the model's next reply.
    pub fn request<'a>(&'a self, offer: OutputMode<'a>) -> ModelRequest<'a> {
        let Self { system, messages, common_bytes, program, .. } = self;
        ModelRequest { system, messages, common_bytes: *common_bytes, offer, program }
    }

    /// Notes that other conversations' tasks start with `common`, as this one's does.
    pub fn mark_common(&mut self, common: &str) {
        self.common_bytes = secrets::redact(common).len();
    }

    /// Adds a user message, redacted.
    pub fn push_user(&mut self, text: &str) {
        self.tokens += estimate_tokens(text);
        self.messages.push(Message::User(secrets::redact(text)));
    }

    /// Adds a reply of the model's.
    pub fn push_assistant(&mut self, reply: Reply) {
        let arguments = reply.calls.iter().filter_map(|call| call.arguments.as_ref().ok());
        self.tokens += estimate_tokens(&reply.text);
        self.tokens += arguments.map(|value| estimate_tokens(&value.to_string())).sum::<u64>();
        self.messages.push(Message::Assistant(reply));
    }

    /// Adds the results of the last reply's tool calls.
    pub fn push_results(&mut self, results: Vec<ToolResult>) {
        self.tokens += results.iter().map(|result| estimate_tokens(&result.content)).sum::<u64>();
        self.messages.push(Message::ToolResults(results));
    }

    /// The estimated size of a request, with the system prompt and the tools.
    pub fn tokens(&self) -> u64 {
        self.tokens
    }

    /// Whether the model has replied yet.
    pub fn has_turns(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::Assistant(_)))
    }

    /// Whether three quarters of the room that it began with are used.
    pub fn is_nearly_full(&self, token_limit: u64) -> bool {
        let room = token_limit.saturating_sub(self.first_tokens);
        self.has_turns() && (self.tokens - self.first_tokens) * 4 > room * 3
    }

    /// A new conversation with the task, and as much of the latest calls and notes as takes a third
    /// of the room.
    pub fn continued(&self, tools: &[ToolSpec], task: &str, notes: &str, token_limit: u64) -> Self {
        let mut earlier = self.earlier.clone();
        for message in &self.messages {
            let Message::Assistant(reply) = message else { continue };
            earlier.extend(reply.calls.iter().map(|call| {
                let arguments =
                    call.arguments.as_ref().map(ToString::to_string).unwrap_or_default();
                format!("Called {} {}", call.name, clip(&secrets::redact(&arguments), 120))
            }));
        }
        let mut room = token_limit.saturating_sub(Self::new(self.system, tools, task).tokens) / 3;
        if !notes.trim().is_empty() {
            earlier.push(format!(
                "Your notes: {}",
                clip(notes.trim(), usize::try_from(room).unwrap_or(usize::MAX))
            ));
        }
        let fits = |line: &&String| {
            room.checked_sub(estimate_tokens(line) + 2).map(|left| room = left).is_some()
        };
        earlier.drain(..earlier.len() - earlier.iter().rev().take_while(fits).count());
        let task = format!(
            "{task}\n\nYou have begun this already. Go on from here.\n<so_far>\n{}\n</so_far>",
            earlier.join("\n")
        );
        Self { earlier, ..Self::new(self.system, tools, &task) }
    }

    /// How much more text surely fits.
    pub fn bytes_left(&self, token_limit: u64) -> usize {
        usize::try_from(token_limit.saturating_sub(self.tokens).saturating_mul(2))
            .unwrap_or(usize::MAX)
    }

    /// A new conversation that carries over what was learnt, for a model that cannot call tools.
    pub fn without_tools(&self, ending: &ToolSpec) -> Self {
        let mut parts = Vec::new();
        for (index, message) in self.messages.iter().enumerate() {
            match message {
                Message::User(task) if index == 0 => parts.push(task.clone()),
                Message::Assistant(reply) if !reply.text.trim().is_empty() => {
                    parts.push(format!("Your notes so far:\n{}", reply.text));
                }
                Message::ToolResults(results) => {
                    let useful = results.iter().filter(|result| !result.is_error);
                    parts.extend(
                        useful.map(|result| format!("From {}:\n{}", result.tool, result.content)),
                    );
                }
                Message::User(_) | Message::Assistant(_) => {}
            }
        }
        let ToolSpec { name, parameters, .. } = ending;
        parts.push(format!(
            "No tools are available now. In place of calling {name}, reply with nothing but a JSON \
             object that fits this schema:\n{parameters}"
        ));
        Self::new(self.system, &[], &parts.join("\n\n"))
    }
}

/// What every request of an agent costs before its task.
pub fn preamble_tokens(system: &str, tools: &[ToolSpec]) -> u64 {
    let specs =
        tools.iter().map(|tool| format!("{} {} {}", tool.name, tool.description, tool.parameters));
    estimate_tokens(system) + specs.map(|spec| estimate_tokens(&spec)).sum::<u64>()
}
