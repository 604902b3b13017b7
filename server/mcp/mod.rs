//! The Model Context Protocol server, which offers secondlook's tools to other agents.
//!
//! Start with [`serve`]. It builds a [`ToolDispatcher`] and runs `server.rs` over `stdio.rs` or
//! `http.rs`. `elicitation.rs` puts a tool's questions to the client's user. This front end only
//! translates: it must not know how to review or fix, or what a tool may do.
//!
//! On both transports, messages are measured before rmcp gets them. Of one that is too large only
//! the two ends are kept, which show its id, so the request is answered and the client does not
//! wait.

mod elicitation;
mod http;
mod message_buffer;
pub mod options;
mod output_schemas;
mod progress;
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

/// Runs the server until its input ends or it is interrupted, with the hooks for a session's start
/// and end.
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
    let job_config = session.job_config().await?;
    job_config.config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    let limits = &job_config.config.settings.limits;
    let server = Arc::new(McpServer::new(profile, limits));
    let is_http = http.is_some();
    let job = Job::new(Arc::new(LogFrontend), CancellationToken::new());
    let announce = async |environment: &ToolEnvironment, event| {
        let ToolEnvironment { workspace, config, .. } = environment;
        dispatch::announce(&job, workspace, config, event, json!({"command": "mcp"})).await;
    };
    // Building the tools would hold up the handshake, which needs none of them.
    let handshake_done = CancellationToken::new();
    let built_environment = OnceLock::new();
    let building = async {
        if !is_http {
            handshake_done.cancelled().await;
        }
        let (dispatcher, environment) =
            build_dispatcher(&session, &job_config, profile, is_http).await?;
        let environment = built_environment.get_or_init(|| environment);
        announce(environment, HookEvent::SessionStart).await;
        drop(server.dispatcher.set(dispatcher));
        // Nearly every tool needs this, and the first time it takes a walk through the history.
        let workspace = Arc::clone(&environment.workspace);
        tokio::spawn(async move { drop(RenamedSecrets::now(&workspace).await) });
        anyhow::Ok(())
    };
    let serving = async {
        let server = Arc::clone(&server);
        anyhow::Ok(match http {
            Some(options) => http::serve(server, options, limits.message_bytes).await,
            None => stdio::serve(server, limits.message_bytes, handshake_done.clone()).await,
        })
    };
    let result = tokio::select! {
        both = try_join(serving, building) => both?.0,
        Ok(()) = tokio::signal::ctrl_c() => Ok(()),
    };
    if let Some(environment) = built_environment.get() {
        announce(environment, HookEvent::SessionEnd).await;
    }
    result
}

/// Builds the tools that the profile allows, and the state that they share.
async fn build_dispatcher(
    session: &Session,
    job_config: &JobConfig,
    profile: ToolProfile,
    is_http: bool,
) -> Result<(ToolDispatcher, Arc<ToolEnvironment>)> {
    // A client that is told that every tool only reads will not ask before any call.
    let approver =
        if profile == ToolProfile::CompatReadonlyAll { Approver::Person } else { Approver::Client };
    let tool_set: ToolSet = session.tool_set(job_config, approver, false, None).await?;
    let environment = tool_set.environment;
    let access =
        if profile == ToolProfile::ReadOnly { AccessLevel::ReadOnly } else { AccessLevel::Full };
    let registry = match profile {
        ToolProfile::Review => session.reviewing_tools(&tool_set.registry),
        _ => tool_set.registry,
    };
    let dispatcher = ToolDispatcher::on_disk(&registry, &environment, tool_set.base_commit, access);
    let tools = dispatcher.registry().names();
    environment.front_end_facts.get_or_init(|| {
        json!({
            "protocol_version": rmcp::model::ProtocolVersion::V_2026_07_28,
            "tool_profile": profile,
            "auth_enabled": is_http,
            "endpoint_path": is_http.then_some(http::PATH),
            "tool_count": tools.len(),
            "tools": tools,
        })
    });
    Ok((dispatcher, environment))
}
