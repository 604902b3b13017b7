//! Whether a program may run on a repository's code: by trust, or because a person said yes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use crate::base::config::trust;
use crate::base::path::RepoPath;
use crate::base::task::Job;

pub struct Permissions {
    root: PathBuf,
    trusts_all: bool,
    /// By identity. Nobody is asked about the same program twice.
    answers: Mutex<BTreeMap<String, bool>>,
    /// Held during a question, so that a second job waits for the answer instead of asking too.
    turn: tokio::sync::Mutex<()>,
}

/// A command that is about to run.
pub struct Proposal {
    /// What trust and answers are remembered by.
    pub identity: String,
    pub folder: RepoPath,
    pub command: String,
}

/// Both are sets of identities.
#[derive(Default)]
pub struct Answer {
    pub allowed: BTreeSet<String>,
    pub just_refused: BTreeSet<String>,
}

impl Permissions {
    pub fn new(root: &Path, trusts_all: bool) -> Self {
        let (answers, turn) = Default::default();
        Self { root: root.to_owned(), trusts_all, answers, turn }
    }

    pub fn is_trusted(&self, identity: &str) -> Result<bool> {
        Ok(self.trusts_all || trust::programs(&self.root)?.contains(identity))
    }

    pub fn asked_about(&self) -> Vec<String> {
        self.answers.lock().keys().cloned().collect()
    }

    /// Asks at most one question, about all that is neither trusted nor answered.
    pub async fn request(
        &self,
        job: &Job,
        proposals: &[Proposal],
        patience: Duration,
    ) -> Result<Answer> {
        let _turn = self.turn.lock().await;
        let (mut answer, mut open, mut listing) =
            (Answer::default(), BTreeSet::new(), String::new());
        for Proposal { identity, folder, command } in proposals {
            let earlier = self.answers.lock().get(identity).copied();
            if earlier == Some(true) || self.is_trusted(identity)? {
                answer.allowed.insert(identity.clone());
            } else if earlier.is_none() {
                open.insert(identity.clone());
                let place = command_line([folder.as_str()]);
                let place = if folder.as_str().is_empty() {
                    String::new()
                } else {
                    format!("in {place}: ")
                };
                listing += &format!("  {place}{command}\n");
            }
        }
        if open.is_empty() {
            return Ok(answer);
        }
        let root = self.root.display();
        let question = format!("These commands can run code from {root}:\n{listing}Run them?");
        let is_allowed = job.confirm(&question, patience).await;
        self.answers.lock().extend(open.iter().map(|identity| (identity.clone(), is_allowed)));
        if is_allowed { &mut answer.allowed } else { &mut answer.just_refused }.extend(open);
        Ok(answer)
    }
}

/// A command for a person to read. A file's name cannot pass for two arguments, or for a new line.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "-_./=:@+,{}".contains(it);
    let shown = words.into_iter().map(|word| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("{word:?}")
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}
