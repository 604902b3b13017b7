//! The `list_routes` tool, which lists the web application's routes.

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::text::count;
use base::tool_error::{ErrorCode, ToolError};
use toolchains::webapp::{Route, is_method};

const MOST_ROUTES: usize = 200;

/// The arguments of a call to `list_routes`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRoutes {
    /// Part of a URI, name or action.
    filter: Option<String>,
    /// Such as POST.
    method: Option<String>,
}

/// The matching routes, at most [`MOST_ROUTES`] of them.
#[derive(Serialize)]
struct ListRoutesResult<'a> {
    routes: Vec<ListedRoute<'a>>,
    /// How many match, shown or not.
    total: usize,
    truncated: bool,
    warnings: Vec<String>,
}

/// One route in brief.
#[derive(Serialize)]
struct ListedRoute<'a> {
    methods: &'a [String],
    uri: &'a str,
    name: Option<&'a str>,
    action: &'a str,
}

#[async_trait]
impl Tool for ListRoutes {
    const NAME: &'static str = "list_routes";
    const DESCRIPTION: &'static str = "Lists the web application's routes as the code is now.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        super::can_start(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        if let Some(method) = self.method().filter(|method| !is_method(method)) {
            let message = format!("`{method}` is not an HTTP method, such as GET or POST");
            bail!(ToolError::new(ErrorCode::InvalidArgument, message));
        }
        super::inspection_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let structure = super::inspect_now(context).await?;
        let filter = self.filter.as_deref().unwrap_or_default().trim();
        let is_wanted = |route: &&Route| {
            route.mentions(filter) && self.method().is_none_or(|method| route.answers(method))
        };
        let mut routes: Vec<_> = structure.routes.iter().filter(is_wanted).collect();
        let total = routes.len();
        let mut warnings = structure.warnings.clone();
        if total > MOST_ROUTES {
            routes.truncate(MOST_ROUTES);
            warnings.push(format!("Only the first {MOST_ROUTES} are shown; give a `filter`."));
        }
        // The notes come first, where a cut cannot take them.
        let mut text = format!("{total} of {}", count(structure.routes.len(), "route"));
        text += &super::notes(&warnings);
        text.extend(routes.iter().map(|route| format!("\n{}", route.heading())));
        let listed = routes.into_iter().map(|route| ListedRoute {
            methods: &route.methods,
            uri: &route.uri,
            name: route.name.as_deref(),
            action: &route.action,
        });
        let result = ListRoutesResult {
            routes: listed.collect(),
            total,
            truncated: total > MOST_ROUTES,
            warnings,
        };
        Ok(ToolOutput::new(text, json!(result)))
    }
}

impl ListRoutes {
    fn method(&self) -> Option<&str> {
        self.method.as_deref().map(str::trim).filter(|method| !method.is_empty())
    }
}
