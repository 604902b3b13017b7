//! The loopback server of one run. It lists our tools over MCP, and passes on all that it is sent.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::conversation::ToolSpec;
use base::http::loopback::{random_token, requiring_token};

/// Where the server speaks MCP.
pub const MCP_PATH: &str = "/mcp";
/// Where it takes OpenTelemetry logs, as JSON.
pub const LOGS_PATH: &str = "/logs";
/// Where a dry run posts its request for a model.
const MODEL_PATH: &str = "/responses";

/// Above the size of any result of ours. Claude Code would put a larger one in a file.
const RESULT_CHARACTERS: usize = 200_000;

/// A server for this machine alone, which ends when it is dropped.
pub struct ToolServer {
    /// Its address, with no path.
    pub url: String,
    /// The bearer token that every request must have.
    pub token: String,
    /// The requests that wait for us.
    pub arrivals: mpsc::UnboundedReceiver<Arrival>,
    /// The batches of log records that the program has sent.
    pub telemetry: mpsc::UnboundedReceiver<Value>,
    _stop: DropGuard,
}

/// A request that waits for us.
pub enum Arrival {
    /// A call of a tool.
    Call { name: String, arguments: Value, answer: oneshot::Sender<CallAnswer> },
    /// The body that a dry run meant for its model. It is never answered.
    ModelRequest(Value),
}

/// What the program is told of a call.
#[derive(Clone, Default)]
pub struct CallAnswer {
    pub text: String,
    pub is_error: bool,
}

struct Handler {
    tools: Vec<Tool>,
    arrivals: mpsc::UnboundedSender<Arrival>,
}

impl ToolServer {
    /// Starts a server for these tools on a free port.
    pub async fn start(tools: &[ToolSpec], message_bytes: usize) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.context("cannot listen on this machine, to serve the tools")?;
        let (url, token) = (format!("http://{}", listener.local_addr()?), random_token()?);
        let (arrive, arrivals) = mpsc::unbounded_channel();
        let (log, telemetry) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();

        let tools = serde_json::from_value(tools.iter().map(listed).collect())?;
        let handler = Arc::new(Handler { tools, arrivals: arrive.clone() });
        let config = StreamableHttpServerConfig::default()
            .with_max_request_body_bytes(message_bytes)
            .with_cancellation_token(stop.clone());
        let mut sessions = LocalSessionManager::default();
        // A tool or a reply may take longer than any idle time.
        sessions.session_config.keep_alive = None;
        let mcp =
            StreamableHttpService::new(move || Ok(Arc::clone(&handler)), sessions.into(), config);
        let take_logs = async move |body: Bytes| {
            for record in log_records(&serde_json::from_slice(&body).unwrap_or_default()) {
                _ = log.send(record);
            }
            "{}"
        };
        let stopped = stop.clone();
        let take_request = async move |body: Bytes| {
            _ = arrive
                .send(Arrival::ModelRequest(serde_json::from_slice(&body).unwrap_or_default()));
            stopped.cancelled().await;
        };
        let router = Router::new()
            .route_service(MCP_PATH, mcp)
            .route(LOGS_PATH, post(take_logs))
            .route(MODEL_PATH, post(take_request))
            .layer(DefaultBodyLimit::max(message_bytes));
        let serving = axum::serve(listener, requiring_token(router, &token)).into_future();
        tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
        Ok(Self { url, token, arrivals, telemetry, _stop: stop.drop_guard() })
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (answer, answered) = oneshot::channel();
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        _ = self.arrivals.send(Arrival::Call { name: request.name.into(), arguments, answer });
        let ended = || ErrorData::internal_error("the run has ended", None);
        let CallAnswer { text, is_error } = answered.await.map_err(|_| ended())?;
        let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        serde_json::from_value::<CallToolResult>(result).map(Into::into).map_err(|_| ended())
    }
}

/// Whether the tool hands in an agent's result, after which its program is ended.
pub fn is_ending(tool: &str) -> bool {
    tool.starts_with("submit_")
}

fn listed(tool: &ToolSpec) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters,
        // Both programs then make two such calls in one reply at once, so that neither is missed.
        "annotations": {"readOnlyHint": is_ending(tool.name)},
        "_meta": {"anthropic/maxResultSizeChars": RESULT_CHARACTERS},
    })
}

/// Each record of a batch, as an object of its attributes.
fn log_records(batch: &Value) -> Vec<Value> {
    fn each<'a>(parent: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        parent[name].as_array().into_iter().flatten()
    }
    let scopes = each(batch, "resourceLogs").flat_map(|resource| each(resource, "scopeLogs"));
    let records = scopes.flat_map(|scope| each(scope, "logRecords")).map(|record| {
        let pairs = each(record, "attributes").filter_map(|pair| {
            Some((pair["key"].as_str()?, pair["value"].as_object()?.values().next()?.clone()))
        });
        pairs.collect()
    });
    records.collect()
}
