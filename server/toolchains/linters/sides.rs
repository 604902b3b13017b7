//! The code before and after a change, each in a checkout in which analyzers run.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use tokio::sync::OnceCell;

use super::base_config::Replacements;
use super::cache::CacheSlot;
use super::invocation::AnalyzerRun;
use super::placing::{self, LocatedDiagnostic};
use super::{AnalyzedChange, AnalyzerContext};
use base::job::Event;
use exec::Checkout;
use repo::{Buffers, Revision, Snapshot};

/// Both sides of a change. The old one is copied only once it is needed.
pub struct Sides<'a> {
    context: &'a AnalyzerContext<'a>,
    subject: &'a AnalyzedChange<'a>,
    /// The code after the change.
    pub new: Side<'a>,
    old: OnceCell<Result<Side<'a>>>,
}

/// One version of the code.
pub struct Side<'a> {
    context: &'a AnalyzerContext<'a>,
    /// The copy that analyzers run in.
    pub checkout: Checkout,
    snapshot: Snapshot,
    is_old: bool,
    /// The digests of the code and of its surroundings, from before any analyzer ran.
    digests: (String, String),
}

impl<'a> Sides<'a> {
    /// Copies the new code, with some files replaced. `programs` are those that will run.
    pub async fn new(
        context: &'a AnalyzerContext<'a>,
        subject: &'a AnalyzedChange<'a>,
        replacements: &Replacements,
        programs: Vec<PathBuf>,
    ) -> Result<Self> {
        context.job.emit(Event::Activity("copying the code for the analyzers".to_owned()));
        let new = &subject.change.new;
        let checkout = Checkout::of(context.runner, new, &subject.in_memory()).await?;
        let checkout = checkout.with_contents(replacements, subject.old).await?;
        let new = Side::new(context, checkout, new.with_contents(replacements), programs).await?;
        Ok(Self { context, subject, new, old: OnceCell::new() })
    }

    /// The old code, in a second checkout, so that a quick analyzer need not wait for a slow one.
    pub async fn old(&self) -> Result<&Side<'a>> {
        let Self { context, subject, .. } = *self;
        let copy = || async {
            let in_memory = subject.in_memory();
            let checkout =
                Checkout::before(context.runner, &subject.change.new, &in_memory, subject.old)
                    .await?;
            Side::old(context, subject, checkout, self.new.digests.1.clone()).await
        };
        self.old.get_or_init(copy).await.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The old code in the new code's checkout, for an analyzer whose build output is tied to that.
    pub async fn rewind(self) -> Result<Side<'a>> {
        let checkout = self.new.checkout.rewind(self.subject.old).await?;
        Side::old(self.context, self.subject, checkout, self.new.digests.1).await
    }
}

impl<'a> Side<'a> {
    /// The code of `snapshot`, which `checkout` holds. `programs` are those that will run.
    pub async fn new(
        context: &'a AnalyzerContext<'a>,
        checkout: Checkout,
        snapshot: Snapshot,
        programs: Vec<PathBuf>,
    ) -> Result<Self> {
        let digests = tokio::try_join!(
            checkout.digest_of_code(),
            checkout.digest_of_surroundings(context.runner, programs)
        )?;
        Ok(Self { context, checkout, snapshot, is_old: false, digests })
    }

    async fn old(
        context: &'a AnalyzerContext<'a>,
        subject: &AnalyzedChange<'_>,
        checkout: Checkout,
        surroundings: String,
    ) -> Result<Self> {
        let tree = Revision::Tree(subject.old.to_owned());
        let snapshot = Snapshot::new(subject.change.new.workspace(), tree, Buffers::new());
        let digests = (checkout.digest_of_code().await?, surroundings);
        Ok(Self { context, checkout, snapshot, is_old: true, digests })
    }

    /// Whether the run's result for this code is stored.
    pub fn has_result(&self, run: &AnalyzerRun) -> bool {
        self.slot(run).load().is_some()
    }

    /// What the run reports on this code. It is made only if its result is not stored.
    pub async fn diagnostics(&self, run: &AnalyzerRun) -> Result<Vec<LocatedDiagnostic>> {
        let Self { context, checkout, snapshot, .. } = self;
        let slot = self.slot(run);
        // No key can hold all that a command may read, so a gate always looks at the new code itself.
        let stored = (self.is_old || !context.is_gate).then(|| slot.load()).flatten();
        let is_stored = stored.is_some();
        let diagnostics = if let Some(stored) = stored {
            stored
        } else {
            let side = if self.is_old { " on the old code" } else { "" };
            context.job.emit(Event::Activity(format!("running {}{side}", run.label())));
            run.execute(context.runner, checkout, snapshot.workspace().limits.analyzer_seconds)
                .await?
        };
        let placed = placing::place(
            run,
            checkout.root(),
            |path| checkout.holds(path),
            snapshot,
            diagnostics,
        )
        .await?;
        if !is_stored {
            slot.save(&placed);
        }
        Ok(placed)
    }

    fn slot(&self, run: &AnalyzerRun) -> CacheSlot<'a> {
        CacheSlot::new(self.context.store, run, &self.digests.0, &self.digests.1)
    }
}
