//! Keeps a server on this machine to the callers that have its token.

use anyhow::{Result, anyhow};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};

use super::is_local;
use crate::store;

/// Makes a token that cannot be guessed.
pub fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
    Ok(hex::encode(bytes))
}

/// The same routes, which refuse a request from a foreign web page or without this bearer token.
pub fn requiring_token(router: Router, token: &str) -> Router {
    router.layer(middleware::from_fn_with_state(store::digest([token.trim()]), authorize))
}

/// Digests are compared, so that the time taken says nothing of the token.
async fn authorize(State(digest): State<String>, request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_local_page = |origin: &str| origin.parse().is_ok_and(|url| is_local(&url));
    if !text(header::ORIGIN).is_none_or(is_local_page) {
        return (StatusCode::FORBIDDEN, "only pages on this machine may call").into_response();
    }
    let given = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    if !given.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer") && store::digest([token.trim()]) == digest
    }) {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, "the bearer token is missing or wrong")
            .into_response();
    }
    next.run(request).await
}
