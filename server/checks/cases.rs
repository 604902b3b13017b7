//! The cases of broken uses, run on this crate alone, so that an edit here is tried in seconds.
//! The end-to-end suite runs them through the program, with their fixes.

use std::sync::Arc;

use anyhow::Result;
use support::cases::{Case, check_each};

use crate::Checker;
use base::config::{DisabledChecks, Settings};
use base::finding::{self, Finding};
use base::path::Globs;
use base::policy::Policy;
use repo::git::{GitCache, Repository};
use repo::{Buffers, Change, Revision, Snapshot, Workspace};

async fn findings(case: &Case) -> Result<Vec<Finding>> {
    let settings = Settings::default();
    let workspace = Arc::new(Workspace {
        repository: Repository::discover(&case.project.root).await?,
        policy: Policy::new(&settings)?,
        limits: settings.limits,
        disabled_checks: DisabledChecks::new(&[])?,
        renamed: GitCache::default(),
    });
    let snapshot = Snapshot::new(&workspace, Revision::WorkingTree, Buffers::new());
    let change = Change::since("HEAD", snapshot, &[], &Globs::default()).await?;
    let checker = Checker::default();
    let mut findings = checker.within_files(&change).await?;
    findings.extend(checker.across_files(&change, None).await?);
    finding::sort(&mut findings);
    Ok(findings)
}

macro_rules! test_each_file {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            check_each(concat!(stringify!($name), ".txt"), |case| {
                let found = runtime.block_on(findings(case)).unwrap();
                case.compare(&found.iter().map(Finding::to_json).collect::<Vec<_>>())
            });
        }
    )+};
}

test_each_file!(compiled, ecmascript, embedded, lookalikes, php, python, ruby);
