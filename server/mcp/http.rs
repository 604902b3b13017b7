//! Streamable HTTP, for this machine alone and only with a token.

use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::message_buffer::{MessageBuffer, OversizedMessage};
use super::server::McpServer;
use crate::mcp::options::HttpOptions;
use base::http::loopback::{random_token, requiring_token};
use base::secrets;

/// The URL path at which the server answers.
pub const PATH: &str = "/mcp";

/// Serves on a loopback address. It prints the URL to stderr, with the token if it made one up.
pub async fn serve(
    server: Arc<McpServer>,
    options: HttpOptions,
    message_bytes: usize,
) -> Result<()> {
    let HttpOptions { host, port, token } = options;
    let address = if host.eq_ignore_ascii_case("localhost") { "127.0.0.1" } else { &host };
    let address = address.parse().ok().filter(IpAddr::is_loopback).with_context(|| {
        format!("`{host}` is not a loopback address; to serve another machine, forward the port, such as with ssh")
    })?;
    let made_up = token.is_none().then(random_token).transpose()?;
    let token = token.or(made_up.clone()).unwrap_or_default();
    ensure!(!token.trim().is_empty(), "the token is empty; give one, or none to have one made up");
    secrets::remember(token.trim());
    let listener = TcpListener::bind((address, port)).await;
    let listener = listener
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let mut notice = format!("listening on http://{}{PATH}\n", listener.local_addr()?);
    notice.extend(made_up.map(|token| format!("Authorization: Bearer {token}\n")));
    drop(std::io::stderr().write_all(notice.as_bytes()));

    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(["localhost".to_owned(), address.to_string()])
        .with_max_request_body_bytes(message_bytes);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(Arc::clone(&server)), sessions, config);
    let bound = middleware::from_fn_with_state(message_bytes, limit_size);
    let router = axum::Router::new().route_service(PATH, service).layer(bound);
    Ok(axum::serve(listener, requiring_token(router, &token)).await?)
}

/// Refuses an oversized message. A body over the limit is still received to its end, since a client
/// that is cut off while it sends sees a broken pipe and no answer.
async fn limit_size(State(limit): State<usize>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let mut chunks = body.into_data_stream();
    let mut message = MessageBuffer::new(limit);
    while let Some(chunk) = chunks.next().await {
        let Ok(chunk) = chunk else { return StatusCode::BAD_REQUEST.into_response() };
        message.push(&chunk);
    }
    match message.finish() {
        Ok(body) => next.run(Request::from_parts(head, Body::from(body))).await,
        Err(OversizedMessage { response, .. }) => {
            let json = [(header::CONTENT_TYPE, "application/json")];
            (StatusCode::PAYLOAD_TOO_LARGE, json, response.to_string()).into_response()
        }
    }
}
