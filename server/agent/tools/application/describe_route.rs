//! The `describe_route` tool, which describes the routes that match a name or a path.

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};
use toolchains::webapp::Route;

const MOST_ROUTES: usize = 5;

/// The arguments of a call to `describe_route`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeRoute {
    /// Its name, URI pattern or action, or a path such as `POST /orders/7`.
    route: String,
}

/// The matching routes in full, at most [`MOST_ROUTES`] of them.
#[derive(Serialize)]
struct DescribeRouteResult<'a> {
    routes: Vec<&'a Route>,
    warnings: Vec<String>,
}

#[async_trait]
impl Tool for DescribeRoute {
    const NAME: &'static str = "describe_route";
    const DESCRIPTION: &'static str = "Gives a route's middleware, bindings, validation and \
        authorization. Checks inside the action may be missing.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(environment: &ToolEnvironment) -> bool {
        super::can_start(environment)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        if self.route.trim().is_empty() {
            bail!(ToolError::new(ErrorCode::InvalidArgument, "`route` is empty"));
        }
        super::inspection_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let structure = super::inspect_now(context).await?;
        let mut routes = structure.routes_matching(&self.route);
        let mut warnings = structure.warnings.clone();
        if routes.is_empty() {
            let similar = structure.routes.iter().filter(|route| route.mentions(self.route.trim()));
            let mut message = format!("no route matches `{}`; see list_routes", self.route);
            message.extend(similar.take(MOST_ROUTES).map(|route| format!("\n{}", route.heading())));
            bail!(ToolError::new(ErrorCode::NotFound, message + &super::notes(&warnings)));
        }
        if routes.len() > MOST_ROUTES {
            warnings.push(format!(
                "{} routes match; put a method first, or give a name.",
                routes.len()
            ));
            routes.truncate(MOST_ROUTES);
        }
        let result = DescribeRouteResult { routes, warnings };
        Ok(ToolOutput::new(result.to_text(), json!(result)))
    }
}

impl DescribeRouteResult<'_> {
    fn to_text(&self) -> String {
        let descriptions: Vec<_> = self.routes.iter().map(|route| route.description()).collect();
        descriptions.join("\n\n") + &super::notes(&self.warnings)
    }
}
