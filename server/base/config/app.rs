//! The web application in the repository.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AppSettings {
    /// The [environment](application.md#environments) that this checkout serves, such as `local`, `staging` or `production`.
    pub environment: Option<String>,
}
