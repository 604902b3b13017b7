//! A person's answers about the commands that run on a stage.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::Mutex;

use crate::base::config::trust;
use crate::base::policy::{Run, refusal};
use crate::base::store;
use crate::base::task::{Approval, Job};

/// For one job, in which nobody is asked twice about one of the project's tools.
pub struct Approvals {
    root: PathBuf,
    trusts_repository: bool,
    answers: Mutex<BTreeMap<String, bool>>,
}

impl Approvals {
    pub fn new(root: &Path, trusts_repository: bool) -> Self {
        Self { root: root.to_owned(), trusts_repository, answers: Mutex::default() }
    }

    /// `question` shows all that decides what the command does.
    pub async fn request(
        &self,
        job: &Job,
        run: &Run,
        question: &str,
        patience: Duration,
    ) -> Result<()> {
        if !run.identities.is_empty() {
            return self.request_tools(job, &run.identities, question, patience).await;
        }
        let identity = format!("command/{}", store::digest([question]));
        if trust::programs(&self.root)?.contains(&identity) {
            return Ok(());
        }
        match job.approve(question, "exactly this command", patience).await {
            Some(Approval::Once) => return Ok(()),
            Some(Approval::Always) => return trust::grant(&self.root, &[], [identity]),
            Some(Approval::No) => {}
            None => job.warn(
                "a command was not run, because nobody can be asked here; to let it run unasked, \
                 set `exec.shell` to `allowlist` and list it in `exec.allowlist`",
            ),
        }
        bail!(refusal("shell", "refused: this needs a person's approval, which was not given"))
    }

    async fn request_tools(
        &self,
        job: &Job,
        identities: &[String],
        question: &str,
        patience: Duration,
    ) -> Result<()> {
        let trusted = trust::programs(&self.root)?;
        let untrusted = |it: &&String| !self.trusts_repository && !trusted.contains(*it);
        let mut open: Vec<_> = identities.iter().filter(untrusted).cloned().collect();
        open.retain(|identity| self.answers.lock().get(identity) != Some(&true));
        open.sort();
        open.dedup();
        if open.is_empty() {
            return Ok(());
        }
        if !open.iter().any(|identity| self.answers.lock().contains_key(identity)) {
            let scope = "these tools with any arguments, on your code and on an agent's edits";
            let approval = job.approve(question, scope, patience).await.unwrap_or(Approval::No);
            let is_allowed = approval != Approval::No;
            self.answers.lock().extend(open.iter().map(|it| (it.clone(), is_allowed)));
            match approval {
                Approval::Once => return Ok(()),
                Approval::Always => return trust::grant(&self.root, &[], open),
                Approval::No => {}
            }
        }
        bail!(refusal("shell", "it was not approved; `secondlook trust` in a terminal allows it"))
    }
}
