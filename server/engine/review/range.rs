//! Finds the two ends of the change that a review is asked for.

use anyhow::{Context, Result};

use super::ReviewRequest;
use crate::session::Session;
use repo::{Revision, RevisionRange, Scope};

/// The ends of a local change. A branch with no named base starts from `review.base` if that is set.
pub async fn resolve(session: &Session, request: &ReviewRequest) -> Result<RevisionRange> {
    let repository = &session.repository;
    let settings_from = match &request.scope {
        None => return session.current_work().await,
        Some(Scope::Branch(None)) if request.fail_on.is_none() => Revision::WorkingTree,
        // The change could name its own last commit as the base, and so pass any gate.
        Some(scope @ Scope::Branch(None)) => Revision::Tree(scope.resolve(repository).await?.old),
        Some(scope) => return scope.resolve(repository).await,
    };
    match session.configured_base(settings_from).await {
        None => Scope::Branch(None).resolve(repository).await,
        base => Scope::Branch(base).resolve(repository).await.context("`review.base` is set"),
    }
}
