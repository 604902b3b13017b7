//! Explanations, and the files in which editors open the long ones.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{MODEL_SET_UP, Session};
use crate::base::store;
use crate::base::task::Job;
use crate::jobs::explain::{self, Subject};
use crate::workspace::{Base, Endpoints};

impl Session {
    pub async fn explain(&self, job: &Job, subject: &Subject) -> Result<String> {
        let setup = self.setup().await?;
        let model = setup.model().await?;
        let model = model.with_context(|| format!("this needs a model; {MODEL_SET_UP}"))?;
        let old = Endpoints::of_current_work(&self.repository).await?.old;
        let snapshot = self.snapshot(&setup.workspace, Base::WorkingTree);
        explain::run(job, &model, snapshot, old, subject).await
    }

    /// Named by its content, so that an editor never shows an earlier one from an open buffer.
    pub fn save_document(&self, markdown: &str) -> Result<PathBuf> {
        let file =
            self.own_file(&format!("cache/explanation-{}.md", &store::digest([markdown])[..8]));
        store::replace(&file, markdown.as_bytes())?;
        Ok(file)
    }
}
