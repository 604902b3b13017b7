//! The Model Context Protocol server.

mod asking;
mod http;
mod intake;
mod server;
mod stdio;

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::asking::Log;
use self::server::Server;
use crate::base::config::HookEvent;
use crate::base::path::canonical;
use crate::base::policy::Profile;
use crate::base::serving::{Serving, ToolProfile};
use crate::base::store;
use crate::base::task::Job;
use crate::exec::Approver;
use crate::gate::{self, Gate};
use crate::services::git::Repository;
use crate::session::{OpenBuffers, Session, Toolbox};

pub async fn serve(Serving { workspace, overrides, profile, http }: Serving) -> Result<()> {
    ensure!(
        workspace.parent().is_some()
            && !store::home_dir().is_ok_and(|home| canonical(&home).starts_with(&workspace)),
        "{} holds your home folder, so it cannot be the workspace; name a project with --workspace",
        workspace.display()
    );
    let session = Session::new(
        Repository::for_workspace(&workspace).await?,
        overrides,
        OpenBuffers::default(),
    );
    let setup = session.setup().await?;
    setup.config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    // A client that is told that every tool only reads will not ask before any call.
    let approver =
        if profile == ToolProfile::CompatReadonlyAll { Approver::Person } else { Approver::Client };
    let Toolbox { desk, registry, old } = session.toolbox(&setup, approver, false, None).await?;
    let reach = if profile == ToolProfile::ReadOnly { Profile::ReadOnly } else { Profile::Full };
    let gate = Gate::at_desk(&registry, &desk, old, reach);
    let tools = gate.registry().names();
    *desk.about.lock() = json!({
        "protocol_version": rmcp::model::ProtocolVersion::V_2026_07_28,
        "tool_profile": profile,
        "auth_enabled": http.is_some(),
        "endpoint_path": http.as_ref().map(|_| http::PATH),
        "tool_count": tools.len(),
        "tools": tools,
    });
    let limits = &desk.settings.limits;
    let server = Arc::new(Server::new(gate, profile, limits));
    let job = Job::new(Arc::new(Log), CancellationToken::new());
    gate::announce(&job, &desk.workspace, HookEvent::SessionStart, json!({"command": "mcp"})).await;
    let serving = async {
        match http {
            Some(listening) => http::serve(server, listening, limits.message_bytes).await,
            None => stdio::serve(server, limits.message_bytes).await,
        }
    };
    let result = tokio::select! {
        result = serving => result,
        Ok(()) = tokio::signal::ctrl_c() => Ok(()),
    };
    gate::announce(&job, &desk.workspace, HookEvent::SessionEnd, json!({"command": "mcp"})).await;
    result
}
