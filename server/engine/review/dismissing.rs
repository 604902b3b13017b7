//! Where dismissals are kept: the team's in the repository, and private ones in its git folder.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::review::ReviewReport;
use crate::review::dismissals::{self, Dismissal, Dismissals};
use crate::session::Session;
use base::config::{ATTRIBUTES_FILE, DISMISSED_FILE};
use base::finding::Finding;
use base::outcome::describe;
use base::path::RepoPath;
use base::store;
use base::text::Text;
use repo::{ChangeSet, Content, Snapshot};

/// The file of private dismissals, relative to secondlook's folder in the git directory.
pub(crate) const PRIVATE_FILE: &str = "state/dismissed.toml";
const LOCK_FILE: &str = "state/dismissed.lock";
const MERGE_RULE: &str = "dismissed.toml merge=union";

/// Whom a dismissal applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DismissalScope {
    /// Everyone: it is kept in a file of the repository, to be committed.
    Team,
    /// Only this clone: it is kept in the git directory.
    Private,
}

impl Session {
    /// Stores a dismissal with its reason, so that the finding is no longer shown.
    pub fn dismiss(&self, dismissal: Dismissal, reason: &str, scope: DismissalScope) -> Result<()> {
        let _lock = store::lock(&self.common_file(LOCK_FILE))?;
        let before = self.read_dismissals(scope)?;
        let after = dismissals::add(before.as_deref(), &dismissal.with_reason(reason));
        let after = after.with_context(|| self.advice(scope))?;
        self.write_dismissals(scope, before, after)
    }

    /// The stored dismissal with this id, so that it can be given a reason, or be shared, when no
    /// review reports its finding any more.
    pub fn earlier_dismissal(&self, id: &str) -> Option<Dismissal> {
        let texts = [DismissalScope::Team, DismissalScope::Private]
            .map(|scope| self.read_dismissals(scope).ok().flatten());
        let all = texts.iter().flatten().filter_map(|text| dismissals::parse(text).ok());
        all.flatten().find(|dismissal| dismissal.id == id)
    }

    /// Removes the dismissals with this id. Returns the titles of the findings that will be shown
    /// again.
    pub fn undo_dismissal(&self, id: &str) -> Result<Vec<String>> {
        let _lock = store::lock(&self.common_file(LOCK_FILE))?;
        let mut titles = Vec::new();
        for scope in [DismissalScope::Team, DismissalScope::Private] {
            let Some(before) = self.read_dismissals(scope)? else { continue };
            let (after, removed) =
                dismissals::remove(&before, id).with_context(|| self.advice(scope))?;
            if !removed.is_empty() {
                self.write_dismissals(scope, Some(before), after)?;
                titles.extend(removed.into_iter().map(|dismissal| dismissal.title));
            }
        }
        ensure!(!titles.is_empty(), "no finding `{id}` is dismissed; see {DISMISSED_FILE} for ids");
        titles.dedup();
        Ok(titles)
    }

    /// A finding that the terminal or an editor has shown, on the code as it is now if it can be.
    pub async fn reported_finding(&self, id: &str) -> Result<Finding> {
        let stored = self.last_review().stored.restore().into_iter().flatten();
        let mut reported = stored.chain(self.posted_findings().await?);
        let finding = reported.find(|finding| finding.id == id).with_context(|| {
            format!("no recent review has a finding `{id}`; run `secondlook review` for the ids")
        })?;
        Ok(self.unredacted(vec![finding]).remove(0))
    }

    /// The dismissals that apply to findings in `code`, and warnings. A file that cannot be read
    /// hides nothing. The team's come from `team` if that is given, and else from the disk.
    pub(crate) async fn dismissals(
        &self,
        team: Option<&Snapshot>,
        code: &Snapshot,
    ) -> Result<(Dismissals, Vec<String>)> {
        self.dismissals_with(Vec::new(), team, code).await
    }

    /// Like `dismissals`, but adds the stored ones to those in `all`.
    pub(crate) async fn dismissals_with(
        &self,
        mut all: Vec<Dismissal>,
        team: Option<&Snapshot>,
        code: &Snapshot,
    ) -> Result<(Dismissals, Vec<String>)> {
        let path = RepoPath::new(DISMISSED_FILE)?;
        let teams = match team {
            Some(snapshot) => snapshot.read(&path).await?.into_text(&path),
            None => self.read_dismissals(DismissalScope::Team),
        };
        let mut warnings = Vec::new();
        let private = self.read_dismissals(DismissalScope::Private);
        for (scope, text) in [(DismissalScope::Team, teams), (DismissalScope::Private, private)] {
            match text.and_then(|text| text.map_or(Ok(Vec::new()), |text| dismissals::parse(&text)))
            {
                Ok(found) => all.extend(found),
                Err(error) => warnings.push(format!(
                    "dismissed findings are shown again; {}",
                    describe(&error.context(self.advice(scope)))
                )),
            }
        }
        Ok((Dismissals::within(all, code).await?, warnings))
    }

    /// The findings that nobody has dismissed since their review.
    pub(crate) async fn undismissed(
        &self,
        code: &Snapshot,
        mut findings: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let (dismissals, _) = self.dismissals(None, code).await?;
        findings.retain(|finding| dismissals.of(finding).is_none());
        Ok(findings)
    }

    /// A note for when `report` shows findings that are dismissed on disk. A gate does not count
    /// those dismissals, and would otherwise seem to have forgotten them.
    pub(crate) async fn note_on_uncounted_dismissals(
        &self,
        code: &Snapshot,
        report: &ReviewReport,
    ) -> Result<Option<String>> {
        let open = self.undismissed(code, report.findings.clone()).await?;
        let note = "A gate counts only the dismissals that were committed before the change, and private ones.";
        Ok((open.len() < report.findings.len()).then(|| note.to_owned()))
    }

    fn read_dismissals(&self, scope: DismissalScope) -> Result<Option<Arc<Text>>> {
        let (root, path) = match scope {
            DismissalScope::Team => (self.root().to_owned(), RepoPath::new(DISMISSED_FILE)?),
            DismissalScope::Private => (self.common_file(""), RepoPath::new(PRIVATE_FILE)?),
        };
        Content::whole_on_disk(&root, &path, 0)
    }

    fn write_dismissals(
        &self,
        scope: DismissalScope,
        before: Option<Arc<Text>>,
        after: Text,
    ) -> Result<()> {
        if scope == DismissalScope::Private {
            let bytes = after.encode().with_context(|| self.advice(scope))?;
            return store::replace(&self.common_file(PRIVATE_FILE), &bytes);
        }
        let mut changes = ChangeSet::default();
        let attributes = RepoPath::new(ATTRIBUTES_FILE)?;
        // Whoever has the file without this rule has chosen so.
        if before.is_none()
            && matches!(Content::on_disk(self.root(), &attributes, 0), Content::Missing)
        {
            changes.record(
                &attributes,
                None,
                Some(Arc::new(Text::new(format!("{MERGE_RULE}\n")))),
            )?;
        }
        let path = RepoPath::new(DISMISSED_FILE)?;
        changes.record(&path, before, Some(Arc::new(after)))?;
        repo::apply_to_disk(&self.repository, &changes).map(drop)
    }

    fn advice(&self, scope: DismissalScope) -> String {
        match scope {
            DismissalScope::Team => format!("mend {DISMISSED_FILE}"),
            DismissalScope::Private => format!("mend {}", self.common_file(PRIVATE_FILE).display()),
        }
    }
}
