//! Fixes findings one at a time, for a person who decides about each.

use anyhow::Result;

use super::command::{FixReport, FixRequest, recorded, write};
use crate::findings::{self, Standing};
use crate::history::Recorder;
use crate::session::Session;
use base::finding::Finding;
use base::job::Job;

/// A series of fixes, which share one review's budget.
pub struct FixWalk<'a> {
    session: &'a Session,
    /// The job for all that is done on the way.
    pub job: Job,
    /// The ids of the findings to go through, the gravest first unless they were named.
    pub ids: Vec<String>,
    with_test: bool,
}

/// The tested fix of one finding, not yet written.
pub struct DraftFix {
    /// The edits and what was run on them, or why there are none.
    pub report: FixReport,
    recorder: Recorder,
}

impl<'a> FixWalk<'a> {
    /// Starts on the findings that `request` names or, with none, on all that are open.
    pub async fn start(session: &'a Session, job: &Job, request: &FixRequest) -> Result<Self> {
        let config = session.job_config().await?.config;
        let mut ids = Vec::new();
        for typed in &request.ids {
            ids.push(findings::reported(session, typed).await?.id);
        }
        if ids.is_empty() {
            let stored = findings::on_branch(session).await?.into_iter();
            let open = stored.filter(|stored| stored.standing == Standing::Open);
            ids.extend(open.map(|stored| stored.finding.id));
        }
        let job = job.child(config.settings.limits.review_budget_limit());
        Ok(Self { session, job, ids, with_test: request.with_test })
    }

    /// Makes and tests the fix for a finding, and writes nothing.
    pub async fn draft(&self, finding: &Finding) -> DraftFix {
        let request = FixRequest {
            ids: vec![finding.id.clone()],
            with_test: self.with_test,
            dry_run: true,
            has_person: true,
            ..FixRequest::default()
        };
        let recorder = Recorder::start(&self.job);
        DraftFix { report: recorded(self.session, &recorder, request).await, recorder }
    }

    /// Writes a fix, as one change that can be undone.
    pub async fn apply(&self, draft: &mut DraftFix) -> Result<()> {
        let limits = self.session.job_config().await?.config.settings.limits;
        write(self.session, &self.job, &limits, None, &mut draft.report).await?;
        draft.recorder.save(self.session, draft.report.history_entry(true));
        Ok(())
    }
}
