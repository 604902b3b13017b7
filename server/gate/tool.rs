//! What a tool is, and the registry that holds them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::base::path::RepoPath;
use crate::base::policy::{Access, Policy};
use crate::services::model::ToolSpec;
use crate::workspace::Snapshot;

/// A tool is its arguments: the type gives the schema, and a value is one call.
#[async_trait]
pub trait Tool: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    /// Whether it is kept from agents that only read.
    const WRITES: bool = false;

    /// The gate decides on these, and asks where it must. A tool never does either.
    fn needs(&self) -> Vec<Access>;

    /// The gate cuts a result at `max_bytes`; a tool that can stop more gracefully should.
    async fn run(self, context: &ToolContext, max_bytes: usize) -> Result<String>;
}

pub struct ToolContext {
    pub snapshot: Snapshot,
    /// The commit or tree that the change under discussion starts from.
    pub old: String,
}

impl ToolContext {
    /// The file that `path` really names.
    pub fn target(&self, path: &RepoPath) -> Result<RepoPath> {
        let target = self.snapshot.resolve(path);
        target.with_context(|| format!("refused: {path} links to a place outside the repository"))
    }
}

#[derive(Clone, Default)]
pub struct Registry(Vec<Arc<Registered>>);

struct Registered {
    spec: ToolSpec,
    writes: bool,
    parse: fn(Value) -> serde_json::Result<Box<dyn Call>>,
}

#[async_trait]
pub(super) trait Call: Send + Sync {
    fn needs(&self) -> Vec<Access>;
    async fn run(self: Box<Self>, context: &ToolContext, max_bytes: usize) -> Result<String>;
}

#[async_trait]
impl<T: Tool> Call for T {
    fn needs(&self) -> Vec<Access> {
        Tool::needs(self)
    }

    async fn run(self: Box<Self>, context: &ToolContext, max_bytes: usize) -> Result<String> {
        Tool::run(*self, context, max_bytes).await
    }
}

impl Registry {
    pub fn with<T: Tool>(mut self) -> Self {
        self.0.push(Arc::new(Registered {
            spec: ToolSpec {
                name: T::NAME,
                description: T::DESCRIPTION,
                parameters: schema_for::<T>(),
            },
            writes: T::WRITES,
            parse: |arguments| Ok(Box::new(serde_json::from_value::<T>(arguments)?)),
        }));
        self
    }

    /// A mistyped name in `tools.allow` must not quietly take a tool away.
    pub fn check_names(&self, allowed: &[String]) -> Result<()> {
        let names: Vec<_> = self.0.iter().map(|tool| tool.spec.name).collect();
        for name in allowed.iter().map(|name| name.trim().to_lowercase()) {
            let is_known = name == "none" || names.contains(&name.as_str());
            ensure!(is_known, "there is no tool `{name}` to allow; there are {}", names.join(", "));
        }
        Ok(())
    }

    pub(super) fn within(&self, policy: &Policy) -> Self {
        let offered = self.0.iter().filter(|tool| policy.offers(tool.spec.name, tool.writes));
        Self(offered.cloned().collect())
    }

    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        self.0.iter().map(|tool| tool.spec.clone()).collect()
    }

    pub(super) fn prepare(&self, name: &str, mut arguments: Value) -> Result<Box<dyn Call>> {
        let tool = self.0.iter().find(|tool| tool.spec.name == name).with_context(|| {
            let names: Vec<_> = self.0.iter().map(|tool| tool.spec.name).collect();
            format!("there is no tool `{name}` here; there are {}", names.join(", "))
        })?;
        // Models write null for an argument that they mean to leave out.
        if let Some(fields) = arguments.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        (tool.parse)(arguments).with_context(|| format!("bad arguments for {name}"))
    }
}

/// A schema with no references and no keyword that some provider rejects or that only costs tokens.
pub fn schema_for<T: JsonSchema>() -> Value {
    let simplify = |schema: &mut schemars::Schema| {
        for keyword in ["format", "minimum", "default"] {
            schema.remove(keyword);
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            let only = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
            schema.insert("type".to_owned(), only);
        }
    };
    let settings =
        SchemaSettings::default().with_transform(RecursiveTransform(simplify)).with(|it| {
            it.inline_subschemas = true;
            it.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    json!(schema)
}
