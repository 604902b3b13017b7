//! The one place that asks a person for permission, and remembers the answer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use crate::grants::Grants;
use base::config::trust;
use base::job::{Approval, Job};
use base::store;

/// What a person has allowed or refused in one repository.
///
/// "Always" is written to the trust record. Other answers last as long as the store does: a job for
/// the tools of an agent, and the life of the process for a review's analyzers.
pub struct ApprovalStore {
    root: PathBuf,
    /// Whether `--trust-repo` was given, which allows all of the project's own tools.
    trusts_repository: bool,
    /// The answers so far, keyed by a program's identity or by the question about a file.
    answers: Mutex<BTreeMap<String, bool>>,
    /// Held during a question about programs, so that a second job waits instead of asking too.
    turn: tokio::sync::Mutex<()>,
    /// Whether a person has refused to let a review start the application.
    pub refused_app_start: AtomicBool,
    /// The extra permissions that a person gave to commands.
    pub grants: Grants,
}

/// What a question is about, which decides how its answer is remembered.
#[derive(Clone, Copy)]
pub enum ApprovalTopic<'a> {
    /// A review's analyzers, by identity. Nobody is asked about one twice, and the answer can be
    /// "always".
    Analyzers(&'a [String]),
    /// The project's tools on a draft, by identity. Nobody is asked about one twice, and the answer
    /// can be "always".
    ProjectTools(&'a [String]),
    /// Any other command on a draft. Only "always" is remembered, for exactly this question.
    DraftCommand,
    /// An edit to a file. A yes is remembered.
    Edit {
        /// Whether a no is remembered too. An MCP client's no may be only its first round.
        is_refusal_final: bool,
    },
    /// Something that is asked about each time.
    Action,
    /// Something that is asked about each time, where `--yes` cannot answer for the person.
    InPerson,
}

impl ApprovalStore {
    /// A store that knows only the trust record.
    pub fn new(root: &Path, trusts_repository: bool) -> Self {
        Self {
            root: root.to_owned(),
            trusts_repository,
            answers: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            refused_app_start: AtomicBool::default(),
            grants: Grants::default(),
        }
    }

    /// Whether the program may run because the repository is trusted.
    pub fn is_trusted(&self, identity: &str) -> Result<bool> {
        Ok(self.trusts_repository || trust::programs(&self.root)?.contains(identity))
    }

    /// Whether the program may run, or `None` if that takes a question.
    pub fn answer_for(&self, identity: &str) -> Result<Option<bool>> {
        if self.is_trusted(identity)? {
            return Ok(Some(true));
        }
        Ok(self.answers.lock().get(identity).copied())
    }

    /// The identities and questions that have been answered so far.
    pub fn asked_about(&self) -> Vec<String> {
        self.answers.lock().keys().cloned().collect()
    }

    /// Puts the question to a person, unless the answer is known. No answer means no.
    pub async fn ask(
        &self,
        job: &Job,
        topic: ApprovalTopic<'_>,
        question: &str,
        timeout: Duration,
    ) -> Result<Approval> {
        match topic {
            ApprovalTopic::Analyzers(identities) => {
                let scope = "these commands, in every review";
                self.ask_about_programs(identities, async {
                    job.approve(question, scope, timeout).await.unwrap_or(Approval::No)
                })
                .await
            }
            ApprovalTopic::ProjectTools(identities) => {
                let scope = "these tools with any arguments, on your code and on an agent's edits";
                self.ask_about_programs(identities, async {
                    job.approve(question, scope, timeout).await.unwrap_or(Approval::No)
                })
                .await
            }
            ApprovalTopic::DraftCommand => self.ask_about_command(job, question, timeout).await,
            ApprovalTopic::Edit { is_refusal_final } => {
                let earlier = self.answers.lock().get(question).copied();
                let is_allowed = match earlier {
                    Some(is_allowed) if is_allowed || is_refusal_final => is_allowed,
                    _ => job.confirm(question, timeout).await,
                };
                self.answers.lock().insert(question.to_owned(), is_allowed);
                Ok(once_if(is_allowed))
            }
            ApprovalTopic::Action => Ok(once_if(job.confirm(question, timeout).await)),
            ApprovalTopic::InPerson => Ok(once_if(job.confirm_in_person(question, timeout).await)),
        }
    }

    async fn ask_about_programs(
        &self,
        identities: &[String],
        question: impl Future<Output = Approval>,
    ) -> Result<Approval> {
        let _turn = self.turn.lock().await;
        let mut open = Vec::new();
        for identity in identities {
            match self.answer_for(identity)? {
                Some(true) => {}
                Some(false) => return Ok(Approval::No),
                None => open.push(identity.clone()),
            }
        }
        if open.is_empty() {
            return Ok(Approval::Once);
        }
        let approval = question.await;
        let answers = open.iter().map(|identity| (identity.clone(), approval != Approval::No));
        self.answers.lock().extend(answers);
        if approval == Approval::Always {
            trust::grant(&self.root, &[], open)?;
        }
        Ok(approval)
    }

    async fn ask_about_command(
        &self,
        job: &Job,
        question: &str,
        timeout: Duration,
    ) -> Result<Approval> {
        let identity = format!("command/{}", store::digest([question]));
        if trust::programs(&self.root)?.contains(&identity) {
            return Ok(Approval::Always);
        }
        let Some(approval) = job.approve(question, "exactly this command", timeout).await else {
            job.warn(
                "a command was not run, because nobody can be asked here; to let it run unasked, \
                 set `exec.shell` to `allowlist` and list it in `exec.allowlist`",
            );
            return Ok(Approval::No);
        };
        if approval == Approval::Always {
            trust::grant(&self.root, &[], [identity])?;
        }
        Ok(approval)
    }
}

fn once_if(is_allowed: bool) -> Approval {
    if is_allowed { Approval::Once } else { Approval::No }
}
