//! The Model Context Protocol server.

mod elicitation;
mod http;
mod message_buffer;
pub mod options;
mod server;
mod stdio;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use futures::future::try_join;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::elicitation::LogFrontend;
use self::server::McpServer;
use crate::mcp::options::{McpOptions, ToolProfile};
use agent::dispatch::{self, ToolDispatcher, ToolEnvironment};
use base::config::HookEvent;
use base::job::Job;
use base::path::canonical;
use base::policy::AccessLevel;
use base::store;
use engine::session::{JobConfig, OpenBuffers, Session, ToolSet};
use exec::Approver;
use repo::RenamedSecrets;
use repo::git::Repository;

pub async fn serve(McpOptions { workspace, overrides, profile, http }: McpOptions) -> Result<()> {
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
    let limits = &setup.config.settings.limits;
    let (server, is_http) = (Arc::new(McpServer::new(profile, limits)), http.is_some());
    let job = Job::new(Arc::new(LogFrontend), CancellationToken::new());
    let announce = async |desk: &ToolEnvironment, event| {
        dispatch::announce(&job, &desk.workspace, event, json!({"command": "mcp"})).await;
    };
    // Equipping would hold up the greeting, which needs none of it.
    let greeted = CancellationToken::new();
    let equipped = OnceLock::new();
    let equipping = async {
        if !is_http {
            greeted.cancelled().await;
        }
        let (gate, desk) = equip(&session, &setup, profile, is_http).await?;
        let desk = equipped.get_or_init(|| desk);
        announce(desk, HookEvent::SessionStart).await;
        drop(server.gate.set(gate));
        // Nearly every tool needs this, and the first time it takes a walk through the history.
        let workspace = Arc::clone(&desk.workspace);
        tokio::spawn(async move { drop(RenamedSecrets::now(&workspace).await) });
        anyhow::Ok(())
    };
    let serving = async {
        let server = Arc::clone(&server);
        anyhow::Ok(match http {
            Some(listening) => http::serve(server, listening, limits.message_bytes).await,
            None => stdio::serve(server, limits.message_bytes, greeted.clone()).await,
        })
    };
    let result = tokio::select! {
        both = try_join(serving, equipping) => both?.0,
        Ok(()) = tokio::signal::ctrl_c() => Ok(()),
    };
    if let Some(desk) = equipped.get() {
        announce(desk, HookEvent::SessionEnd).await;
    }
    result
}

async fn equip(
    session: &Session,
    setup: &JobConfig,
    profile: ToolProfile,
    is_http: bool,
) -> Result<(ToolDispatcher, Arc<ToolEnvironment>)> {
    // A client that is told that every tool only reads will not ask before any call.
    let approver =
        if profile == ToolProfile::CompatReadonlyAll { Approver::Person } else { Approver::Client };
    let ToolSet { desk, registry, old } = session.toolbox(setup, approver, false, None).await?;
    let reach =
        if profile == ToolProfile::ReadOnly { AccessLevel::ReadOnly } else { AccessLevel::Full };
    let gate = ToolDispatcher::at_desk(&registry, &desk, old, reach);
    let tools = gate.registry().names();
    *desk.about.lock() = json!({
        "protocol_version": rmcp::model::ProtocolVersion::V_2026_07_28,
        "tool_profile": profile,
        "auth_enabled": is_http,
        "endpoint_path": is_http.then_some(http::PATH),
        "tool_count": tools.len(),
        "tools": tools,
    });
    Ok((gate, desk))
}
