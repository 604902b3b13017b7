//! How each rule file of a repository stands, in words.

use anyhow::Result;

use super::scope::RuleScope;
use super::{ADVISED_TOKENS, GuideExtent, Rules, discovery};
use llm::estimate_tokens;
use repo::Snapshot;

/// A sentence about one rule file.
pub struct RuleFileStatus {
    /// The file, and where it applies or what is wrong with it.
    pub detail: String,
    /// Whether it reaches the model as its author would expect.
    pub is_sound: bool,
}

impl Rules {
    /// Describes every rule file and import of a snapshot, and then their faults.
    pub(in crate::review) async fn statuses(snapshot: &Snapshot) -> Result<Vec<RuleFileStatus>> {
        let mut rules = Self::default();
        let found = discovery::find(snapshot, None).await?;
        rules.add_files(snapshot, found, |scope| !matches!(scope, RuleScope::Nowhere(_))).await?;
        let has_globs =
            rules.all.iter().any(|rule| matches!(rule.scope, RuleScope::Matching { .. }));
        let files = if has_globs { snapshot.files().await? } else { Vec::new() };
        let mut statuses = Vec::new();
        for (index, rule) in rules.all.iter().enumerate() {
            let importer = rule.imported_by.as_ref().map(|path| format!(", imported by {path},"));
            let sent = rules.render(&vec![index], GuideExtent::ForReview, u64::MAX).0;
            let remark = match &rule.scope {
                RuleScope::Nowhere(_) => Some(""),
                RuleScope::Matching { .. } if !files.iter().any(|file| rule.scope.covers(file)) => {
                    Some("; no file matches")
                }
                _ if estimate_tokens(&sent) > ADVISED_TOKENS => {
                    Some("; it is so long that it will be cut")
                }
                _ => None,
            };
            let detail = format!(
                "{}{} applies to {}{}",
                rule.name(),
                importer.unwrap_or_default(),
                rule.scope.description(),
                remark.unwrap_or_default()
            );
            statuses.push(RuleFileStatus { detail, is_sound: remark.is_none() });
        }
        let faults = rules.faults.into_iter();
        statuses
            .extend(faults.map(|fault| RuleFileStatus { detail: fault.cause, is_sound: false }));
        Ok(statuses)
    }
}
