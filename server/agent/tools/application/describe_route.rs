use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::tool_error::{ErrorCode, ToolError};

const MOST_ROUTES: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeRoute {
    /// Its name, URI pattern or action, or a path such as `POST /orders/7`.
    route: String,
}

#[async_trait]
impl Tool for DescribeRoute {
    const NAME: &'static str = "describe_route";
    const DESCRIPTION: &'static str = "Gives a route's middleware, bindings, validation and \
        authorization. Checks inside the action may be missing.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        super::can_start(desk)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        if self.route.trim().is_empty() {
            bail!(ToolError::new(ErrorCode::InvalidArgument, "`route` is empty"));
        }
        super::survey_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let survey = super::fresh_survey(context).await?;
        let (mut routes, mut warnings) =
            (survey.routes_matching(&self.route), survey.warnings.clone());
        if routes.is_empty() {
            let similar = survey.routes.iter().filter(|it| it.mentions(self.route.trim()));
            let mut message = format!("no route matches `{}`; see list_routes", self.route);
            message.extend(similar.take(MOST_ROUTES).map(|it| format!("\n{}", it.heading())));
            bail!(ToolError::new(ErrorCode::NotFound, message + &super::notes(&warnings)));
        }
        if routes.len() > MOST_ROUTES {
            warnings.push(format!(
                "{} routes match; put a method first, or give a name.",
                routes.len()
            ));
            routes.truncate(MOST_ROUTES);
        }
        let descriptions: Vec<_> = routes.iter().map(|route| route.description()).collect();
        let text = descriptions.join("\n\n") + &super::notes(&warnings);
        Ok(ToolOutput::new(text, json!({"routes": routes, "warnings": warnings})))
    }
}
