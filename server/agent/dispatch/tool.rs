//! What a tool is.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::context::{ToolContext, ToolEnvironment};
use base::finding::Finding;
use base::policy::{Access, Effect};

/// Who is offered a tool, from the narrowest group to the widest. Each schema costs tokens with every
/// request, so an agent gets only those that it can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    /// MCP clients and the coding agent.
    Clients,
    /// Also the agents whose edits are tested for them.
    EditingAgents,
    /// Also reviewers, explainers and any agent with a small context. It must work on a snapshot alone.
    Everyone,
}

/// A tool is its arguments: the type gives the schema, and a value is one call.
#[async_trait]
pub trait Tool: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// The name that callers use.
    const NAME: &'static str;
    /// What callers are told that it does.
    const DESCRIPTION: &'static str;
    /// The most that it does, which decides who is offered it and what is saved first.
    const EFFECT: Effect = Effect::Reads;
    /// The widest group that is offered it.
    const AUDIENCE: Audience = Audience::EditingAgents;
    /// Arguments that our own agents are not told of, since each costs tokens with every request.
    const FOR_CLIENTS: &'static [&'static str] = &[];
    /// Further arguments that reviewers are not told of. They make many short runs, and seldom need them.
    const NOT_FOR_REVIEWERS: &'static [&'static str] = &[];
    /// Values of an argument that only clients are told of, since they change nothing here.
    const VALUES_FOR_CLIENTS: &'static [&'static str] = &[];

    /// Whether it can work in this environment. If not, it is not offered.
    fn can_work(_environment: &ToolEnvironment) -> bool {
        true
    }

    /// What the call needs permission for. The dispatcher decides, and asks where it must. A tool never does either.
    async fn needs(&self, _context: &ToolContext) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    /// The lines that this call would add to a file or give to a shell, for the guards to judge. An edit
    /// that cannot be made has none, and `run` says why.
    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Makes the call. An error should be a `ToolError`, or have one among its causes.
    async fn run(self, context: &ToolContext) -> Result<ToolOutput>;
}

/// One call of a tool whose schema is known only at run time, or that holds more than its arguments.
#[async_trait]
pub trait PreparedCall: Send + Sync {
    /// See [`Tool::needs`].
    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>>;

    /// See [`Tool::written_lines`].
    async fn written_lines(&self, _context: &ToolContext) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// See [`Tool::run`].
    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput>;
}

/// The result of one call. A tool need fill in only the part that its caller reads.
#[derive(Debug, Default)]
pub struct ToolOutput {
    /// The text for our own agents.
    pub text: String,
    /// The object for clients, to which `ok` is added.
    pub data: Value,
    /// The findings for an editor to show, in place of those from this tool's last run.
    pub findings: Option<Vec<Finding>>,
    /// What `text` says besides, for a person who sees the findings.
    pub summary: Option<String>,
    /// An image for clients: its MIME type, and its bytes in base64.
    pub image: Option<(&'static str, String)>,
    /// Further fields of `data` that hold encoded bytes, which are neither redacted nor shown as text.
    pub encoded: serde_json::Map<String, Value>,
}

impl ToolOutput {
    /// A result with text for agents and data for clients.
    pub fn new(text: impl Into<String>, data: Value) -> Self {
        Self { text: text.into(), data, ..Self::default() }
    }

    /// A result that has no more structure than its text.
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(text.clone(), json!({"text": text}))
    }
}

#[async_trait]
impl<T: Tool> PreparedCall for T {
    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        Tool::needs(self, context).await
    }

    async fn written_lines(&self, context: &ToolContext) -> Result<Vec<String>> {
        Tool::written_lines(self, context).await
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        Tool::run(*self, context).await
    }
}

/// A schema with no references.
pub fn full_schema_for<T: JsonSchema>() -> Value {
    let plain = |schema: &mut schemars::Schema| {
        schema.remove("format");
        if schema.get("default") == Some(&Value::Null) {
            schema.remove("default");
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            let only = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
            schema.insert("type".to_owned(), only);
        }
        if let Some(Value::Array(choices)) = schema.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    };
    let settings =
        SchemaSettings::default().with_transform(RecursiveTransform(plain)).with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    json!(schema)
}

/// The same without any keyword that some provider rejects or that only costs tokens.
pub fn schema_for<T: JsonSchema>() -> Value {
    let mut schema = schemars::Schema::try_from(full_schema_for::<T>()).unwrap_or_default();
    let trim = |schema: &mut schemars::Schema| {
        for keyword in ["minimum", "maximum", "default"] {
            schema.remove(keyword);
        }
    };
    RecursiveTransform(trim).transform(&mut schema);
    json!(schema)
}
