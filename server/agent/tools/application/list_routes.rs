use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::dispatch::{Tool, ToolContext, ToolEnvironment, ToolOutput};
use base::policy::{Access, Effect};
use base::text::count;
use base::tool_error::{ErrorCode, ToolError};
use toolchains::webapp::{Route, is_method};

const MOST_ROUTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRoutes {
    /// Part of a URI, name or action.
    filter: Option<String>,
    /// Such as POST.
    method: Option<String>,
}

#[async_trait]
impl Tool for ListRoutes {
    const NAME: &'static str = "list_routes";
    const DESCRIPTION: &'static str = "Lists the web application's routes as the code is now.";
    const EFFECT: Effect = Effect::Runs;

    fn can_work(desk: &ToolEnvironment) -> bool {
        super::can_start(desk)
    }

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        if let Some(method) = self.method().filter(|it| !is_method(it)) {
            let message = format!("`{method}` is not an HTTP method, such as GET or POST");
            bail!(ToolError::new(ErrorCode::InvalidArgument, message));
        }
        super::survey_needs(context).await
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let survey = super::fresh_survey(context).await?;
        let filter = self.filter.as_deref().unwrap_or_default().trim();
        let is_wanted = |route: &&Route| {
            route.mentions(filter) && self.method().is_none_or(|it| route.answers(it))
        };
        let mut routes: Vec<_> = survey.routes.iter().filter(is_wanted).collect();
        let (total, mut warnings) = (routes.len(), survey.warnings.clone());
        if total > MOST_ROUTES {
            routes.truncate(MOST_ROUTES);
            warnings.push(format!("Only the first {MOST_ROUTES} are shown; give a `filter`."));
        }
        // The notes come first, where a cut cannot take them.
        let mut text = format!("{total} of {}", count(survey.routes.len(), "route"));
        text += &super::notes(&warnings);
        text.extend(routes.iter().map(|route| format!("\n{}", route.heading())));
        let brief = |Route { methods, uri, name, action, .. }: &Route| json!({"methods": methods, "uri": uri, "name": name, "action": action});
        let data = json!({
            "routes": routes.into_iter().map(brief).collect::<Vec<_>>(),
            "total": total,
            "truncated": total > MOST_ROUTES,
            "warnings": warnings,
        });
        Ok(ToolOutput::new(text, data))
    }
}

impl ListRoutes {
    fn method(&self) -> Option<&str> {
        self.method.as_deref().map(str::trim).filter(|it| !it.is_empty())
    }
}
