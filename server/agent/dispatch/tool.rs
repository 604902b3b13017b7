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

/// A tool is its arguments: the type gives the schema, and a value is one call.
#[async_trait]
pub trait Tool: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const EFFECT: Effect = Effect::Reads;
    /// Arguments that our own agents are not told of, since each costs tokens with every request.
    const FOR_CLIENTS: &'static [&'static str] = &[];

    /// A tool that cannot work at this desk is not offered.
    fn can_work(_desk: &ToolEnvironment) -> bool {
        true
    }

    /// The gate decides on these, and asks where it must. A tool never does either.
    async fn needs(&self, _context: &ToolContext) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    /// An error should be a `Fault`, or have one among its causes.
    async fn run(self, context: &ToolContext) -> Result<ToolOutput>;
}

/// One call of a tool whose schema is known only at run time, or that holds more than its arguments.
#[async_trait]
pub trait PreparedCall: Send + Sync {
    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>>;
    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput>;
}

/// A tool need fill in only the part that its caller reads.
#[derive(Debug, Default)]
pub struct ToolOutput {
    /// For our own agents.
    pub text: String,
    /// For clients: an object, to which `ok` is added.
    pub data: Value,
    /// For an editor to show, in place of those from this tool's last run.
    pub findings: Option<Vec<Finding>>,
    /// What `text` says besides, for a person who sees the findings.
    pub summary: Option<String>,
    /// For clients: a MIME type, and the image in base64.
    pub image: Option<(&'static str, String)>,
    /// For clients: fields of `data` that hold encoded bytes, which are neither redacted nor shown as text.
    pub encoded: serde_json::Map<String, Value>,
}

impl ToolOutput {
    pub fn new(text: impl Into<String>, data: Value) -> Self {
        Self { text: text.into(), data, ..Self::default() }
    }

    /// For a result that has no more structure than its text.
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
    let settings = SchemaSettings::default().with_transform(RecursiveTransform(plain)).with(|it| {
        it.inline_subschemas = true;
        it.meta_schema = None;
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
