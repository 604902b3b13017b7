//! Checks that need no model. They report only what the change introduced.

mod conflict_markers;
mod credentials;
mod syntax;

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::base::finding::{self, Finding, Severity, Site};
use crate::base::path::RepoPath;
use crate::base::text::Text;
use crate::workspace::{Change, FileChange};

/// What a check says about one place.
struct Alarm {
    range: Range<usize>,
    severity: Severity,
    title: String,
    message: String,
}

pub async fn run(change: &Change) -> Result<Vec<Finding>> {
    let files = change.files.clone();
    let check_all = move || files.par_iter().flat_map_iter(check_file).collect::<Vec<_>>();
    let mut findings = tokio::task::spawn_blocking(check_all).await?;
    findings.extend(change.exposed.iter().map(|path| {
        let unread = Arc::new(Text::new(""));
        credentials::exposed_file().into_finding(path, &unread, "protected-file", "security")
    }));
    let switches = &change.new.workspace().switches;
    findings.retain(|it| {
        switches.allows_somewhere(&it.source) && switches.allows(&it.source, &it.site.path)
    });
    finding::identify(&mut findings);
    Ok(findings)
}

fn check_file(file: &FileChange) -> Vec<Finding> {
    let Some(text) = file.new.as_ref().filter(|_| !file.hunks.is_empty()) else {
        return Vec::new();
    };
    let conflicts = conflict_markers::check(file, text);
    // A conflict breaks the syntax too, and one report is enough.
    let syntax = if conflicts.is_empty() { syntax::check(file, text) } else { Vec::new() };
    let checks = [
        ("credentials", "security", credentials::check(file, text)),
        ("conflict-markers", "bug", conflicts),
        ("syntax", "bug", syntax),
    ];
    let findings = checks.into_iter().flat_map(|(name, category, alarms)| {
        alarms.into_iter().map(move |alarm| alarm.into_finding(&file.path, text, name, category))
    });
    findings.collect()
}

impl Alarm {
    fn into_finding(
        self,
        path: &RepoPath,
        text: &Arc<Text>,
        check: &str,
        category: &str,
    ) -> Finding {
        Finding {
            id: String::new(),
            site: Site { path: path.clone(), text: Arc::clone(text), range: self.range },
            severity: self.severity,
            category: category.to_owned(),
            source: format!("check/{check}"),
            title: self.title,
            message: self.message,
            related: Vec::new(),
            fix: Vec::new(),
        }
    }
}

/// Test data is often broken or made up on purpose.
fn is_test_data(path: &RepoPath) -> bool {
    let names = ["fixtures", "fixture", "testdata", "snapshots", "corpus", "baselines"];
    let folders: Vec<_> =
        path.folders().map(|it| it.replace(['_', '-'], "").to_lowercase()).collect();
    let has = |names: &[&str]| folders.iter().any(|folder| names.contains(&folder.as_str()));
    has(&names) || (has(&["test", "tests"]) && has(&["resources", "data", "cases"]))
}
