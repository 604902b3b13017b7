//! The findings that an editor shows, kept true while the code changes under them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use super::editor_checks::Baseline;
use super::records::unredacted;
use crate::review::ReviewReport;
use crate::review::dismissals::{Dismissals, PRIVATE_FILE};
use crate::session::Session;
use base::config::{DISMISSED_FILE, REPOSITORY_FILE};
use base::finding::{self, Finding, Proof, Related, Severity, Source};
use base::path::RepoPath;
use base::text::Text;
use checks::Checker;
use repo::git::Head;
use repo::tracking::RangeTracker;
use repo::{ChangeSet, Workspace};

/// The findings that an editor shows in one repository. Each follows its code through edits.
pub struct EditorFindings<'a> {
    pub(super) session: &'a Session,
    pub(super) cache: &'a EditorCache,
}

/// What a session keeps in memory for [`EditorFindings`].
pub(crate) struct EditorCache {
    /// The findings, and what decides which are shown.
    pub state: Mutex<EditorState>,
    /// Runs the checks, and keeps what it has parsed.
    pub checker: Checker,
    /// What the checks compare against. `None` before the first resync.
    pub baseline: tokio::sync::Mutex<Option<Baseline>>,
}

impl Default for EditorCache {
    fn default() -> Self {
        Self { state: Mutex::default(), checker: Checker::for_typing(), baseline: None.into() }
    }
}

/// All that is known of the branch that an editor shows. A switch of branch resets it.
#[derive(Default)]
pub(crate) struct EditorState {
    /// HEAD as of the last resync.
    pub head: Option<Head>,
    /// The findings of reviews, against the texts that were reviewed.
    pub reviewed: BTreeMap<RepoPath, Vec<Finding>>,
    /// The findings of the last run of the checks.
    pub checked: BTreeMap<RepoPath, Vec<Finding>>,
    /// The findings of the last run of the checks that look across files.
    pub broken: BTreeMap<RepoPath, Vec<Finding>>,
    /// The findings of the last run of each tool that the user called.
    pub from_tools: BTreeMap<String, Vec<Finding>>,
    /// The dismissals as of the last resync.
    pub dismissals: Arc<Dismissals>,
    /// Tells a deleted file from one that was never saved.
    seen_on_disk: BTreeSet<RepoPath>,
    fixes: Vec<AppliedFix>,
    /// The settings as of the last resync.
    pub settings: SettingsSummary,
}

/// What the settings allowed when they were last read.
#[derive(Clone, Default)]
pub struct SettingsSummary {
    /// The workspace under those settings. `None` before they are first read.
    pub(crate) workspace: Option<Arc<Workspace>>,
    /// Whether a model is configured.
    pub has_model: bool,
    /// That model's name or else its provider's, if the settings give one.
    pub model_name: Option<String>,
    /// Whether some settings are withheld until the repository is trusted.
    pub awaits_trust: bool,
    /// How long after a save a review starts, if one does.
    pub on_save: Option<Duration>,
    /// The mildest findings that are shown. `None` before the settings are first read.
    pub(super) min_severity: Option<Severity>,
}

/// A fix that this editor has applied, followed so that its own undo brings the findings back.
struct AppliedFix {
    /// The id of its entry in the undo history.
    id: String,
    changes: ChangeSet,
    /// The paths and ids of the findings that it fixed. They are hidden while the fix is in place,
    /// since a fix need not touch the flagged code.
    findings: Vec<(RepoPath, String)>,
    in_place: bool,
}

impl SettingsSummary {
    /// Whether the settings keep this file from models.
    pub fn is_protected(&self, path: &RepoPath) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.policy.is_protected(path))
    }
}

impl<'a> EditorFindings<'a> {
    /// The findings of this session's editor.
    pub(crate) fn new(session: &'a Session) -> Self {
        Self { session, cache: &session.editor }
    }

    /// What the settings allowed at the last resync.
    pub fn settings(&self) -> SettingsSummary {
        self.cache.state.lock().settings.clone()
    }

    /// The file's findings on its text as it is now. It starts no process.
    pub fn findings_in(&self, path: &RepoPath) -> Vec<Finding> {
        let mut state = self.cache.state.lock();
        if path.under(self.session.root()).exists() {
            state.seen_on_disk.insert(path.clone());
        } else if state.seen_on_disk.contains(path) {
            return Vec::new();
        }
        let [mut checked, broken, mut reviewed] = [&state.checked, &state.broken, &state.reviewed]
            .map(|by_path| by_path.get(path).cloned().unwrap_or_default());
        checked.extend(broken);
        for finding in
            state.from_tools.values().flatten().filter(|finding| finding.site.path == *path)
        {
            if reviewed.iter().all(|known| known.id != finding.id) {
                reviewed.push(finding.clone());
            }
        }
        if checked.is_empty() && reviewed.is_empty() {
            return Vec::new();
        }
        let fixed = self.fixed_ids(&mut state.fixes, path);
        let dismissals = Arc::clone(&state.dismissals);
        let least = state.settings.min_severity;
        let is_protected = state.settings.is_protected(path);
        drop(state);

        // A finding's text is stored and shared, so one in a protected file keeps its masked text.
        let now = if is_protected {
            checked.first().map(|finding| Arc::clone(&finding.site.text))
        } else {
            self.session.current_text(path).ok().flatten()
        };
        let now = now.unwrap_or_else(|| Arc::new(Text::new("")));
        // A check's finding from a review of other text says nothing about this text.
        let is_unchanged = |Related { site, .. }: &Related| {
            let now = self.session.current_text(&site.path).ok().flatten();
            now.as_deref().map_or("", Text::as_str) == site.text.as_str()
        };
        let still_counts = |finding: &&Finding| {
            (!finding.source.is_check()
                || checks::is_about_history(finding)
                || (finding.site.text.as_str() == now.as_str()
                    && !finding.site.is_whole_file()
                    && finding.related.iter().all(is_unchanged)))
                && !fixed.contains(&finding.id)
                && !checked.iter().any(|known| known.id == finding.id)
        };
        let mut tracker = RangeTracker::new(Arc::clone(&now));
        let all = checked.iter().chain(reviewed.iter().filter(still_counts));
        let mut findings: Vec<_> = all.filter_map(|finding| tracker.finding(finding)).collect();
        findings
            .retain(|finding| Some(finding.severity) >= least && dismissals.of(finding).is_none());
        finding::sort(&mut findings);
        findings.sort_by_key(|finding| !finding.is_proven());
        findings
    }

    /// The finding with this id, if it is shown.
    pub fn finding(&self, id: &str) -> Option<Finding> {
        let path = {
            let state = self.cache.state.lock();
            let mut all = [&state.checked, &state.broken, &state.reviewed]
                .into_iter()
                .flat_map(BTreeMap::values)
                .chain(state.from_tools.values())
                .flatten();
            all.find(|finding| finding.id == id)?.site.path.clone()
        };
        self.findings_in(&path).into_iter().find(|finding| finding.id == id)
    }

    /// The files that a review or a tool has said something about.
    pub fn reviewed_paths(&self) -> Vec<RepoPath> {
        let state = self.cache.state.lock();
        let from_tools = state.from_tools.values().flatten().map(|finding| &finding.site.path);
        Vec::from_iter(state.reviewed.keys().chain(from_tools).cloned().collect::<BTreeSet<_>>())
    }

    /// The files whose findings may come or go when this one changes.
    pub fn affected_by(&self, path: &RepoPath) -> Vec<RepoPath> {
        let state = self.cache.state.lock();
        let fixes = state.fixes.iter().filter(|fix| fix.changes.files().contains_key(path));
        let hidden = fixes.flat_map(|fix| &fix.findings).map(|(path, _)| path.clone());
        let relies_on_it =
            |finding: &&Finding| finding.related.iter().any(|related| related.site.path == *path);
        let dependent = state.reviewed.values().flatten().filter(relies_on_it);
        hidden
            .chain(dependent.map(|finding| finding.site.path.clone()))
            .chain([path.clone()])
            .collect()
    }

    /// Adds a finding, in place of an earlier one on the same code.
    pub fn show(&self, mut finding: Finding) {
        let mut state = self.cache.state.lock();
        self.take_note(&mut state, &finding);
        let findings = state.reviewed.entry(finding.site.path.clone()).or_default();
        finding.inherit_proof(findings);
        findings.retain(|known| known.id != finding.id);
        findings.push(finding);
    }

    /// Gives the finding with this id its proof or, with none, stops showing it.
    pub(crate) fn set_proof(&self, id: &str, proof: Option<&Proof>) {
        for findings in self.cache.state.lock().reviewed.values_mut() {
            findings.retain(|finding| finding.id != id || proof.is_some());
            for finding in findings.iter_mut().filter(|finding| finding.id == id) {
                finding.provenance.proof = proof.cloned().map(Box::new);
            }
        }
    }

    /// Shows a tool's findings, in place of those of its last run.
    pub(crate) fn show_from_tool(&self, tool: &str, findings: Vec<Finding>) {
        let mut state = self.cache.state.lock();
        for finding in &findings {
            self.take_note(&mut state, finding);
        }
        state.from_tools.insert(tool.to_owned(), findings);
    }

    /// The findings that are shown for failed tests.
    pub(crate) fn failed_tests(&self) -> Vec<Finding> {
        let mut all: Vec<_> =
            self.cache.state.lock().from_tools.values().flatten().cloned().collect();
        all.retain(|it| matches!(it.source, Source::Tests(_)) && self.finding(&it.id).is_some());
        all
    }

    fn take_note(&self, state: &mut EditorState, finding: &Finding) {
        if finding.site.path.under(self.session.root()).exists() {
            state.seen_on_disk.insert(finding.site.path.clone());
        }
        for AppliedFix { changes, findings, .. } in &mut state.fixes {
            // It was made after the fix, so it stands although the fix is in place.
            findings.retain(|(path, id)| {
                let before = changes.files().get(path).and_then(|edit| edit.before.as_ref());
                *id != finding.id || before == Some(&finding.site.text)
            });
        }
    }

    /// Shows a review's findings. A finished review replaces what was said about the code it
    /// covered; any other only adds.
    pub fn show_report(&self, report: &ReviewReport) {
        // One that is reported again is replaced below, where it hands on its proof.
        let again: BTreeSet<_> = report.findings.iter().map(|it| (&it.site.path, &it.id)).collect();
        self.cache.state.lock().reviewed.retain(|path, findings| {
            findings.retain(|it| again.contains(&(path, &it.id)) || !report.supersedes(it));
            !findings.is_empty()
        });
        report.findings.iter().cloned().for_each(|finding| self.show(finding));
    }

    /// Forgets what reviews and tools have found on this branch, here and in the store.
    pub async fn clear_reviews(&self) -> Result<()> {
        self.cache.state.lock().reviewed.clear();
        self.cache.state.lock().from_tools.clear();
        self.session.findings.clear_branch().await
    }

    /// The file that stores the findings of the branch that is shown, once that is known.
    pub fn store_file(&self) -> Option<PathBuf> {
        self.cache.state.lock().head.as_ref().map(|head| self.session.findings.branch_file(head))
    }

    /// The files besides [`Self::store_file`] through which other programs change what is shown.
    pub fn shared_files(&self) -> Vec<PathBuf> {
        let own = [REPOSITORY_FILE, DISMISSED_FILE].map(|name| self.session.root().join(name));
        own.into_iter().chain([self.session.common_file(PRIVATE_FILE)]).collect()
    }

    /// Shows what is stored in place of what is shown, if another program has written since.
    pub(super) fn follow_store(&self, head: &Head, shows_nothing: bool) {
        let (branch, is_news) = self.session.findings.read_for_editor(head);
        if !is_news && !shows_nothing {
            return;
        }
        let mut findings = branch.findings();
        // A fix made here is followed keystroke by keystroke, so that undo brings its finding back.
        findings.retain(|finding| {
            !branch.marks.is_fixed(self.session, &finding.id) || self.has_fix_for(finding)
        });
        self.show_only(unredacted(self.session, findings));
    }

    /// Shows the stored findings that are open again. One that was fixed before this editor started
    /// is not in its memory.
    pub(crate) fn reread_store(&self) {
        let head = self.cache.state.lock().head.clone();
        head.inspect(|head| self.follow_store(head, true));
    }

    fn show_only(&self, findings: Vec<Finding>) {
        let mut state = self.cache.state.lock();
        state.reviewed.clear();
        for finding in findings {
            if !finding.site.text.as_str().is_empty() {
                state.seen_on_disk.insert(finding.site.path.clone());
            }
            state.reviewed.entry(finding.site.path.clone()).or_default().push(finding);
        }
    }

    /// The changed files whose findings point at this one, and may no longer hold.
    pub fn causes_relying_on(&self, path: &RepoPath) -> Vec<RepoPath> {
        let state = self.cache.state.lock();
        let findings = state.reviewed.values().flatten();
        let relying = findings.filter(|finding| finding.sites().any(|site| site.path == *path));
        let causes = relying.filter_map(|finding| finding.provenance.cause.clone());
        causes.filter(|cause| cause.under(self.session.root()).exists()).collect()
    }

    /// Whether a fix made in this editor hides the finding.
    pub fn is_fixed(&self, finding: &Finding) -> bool {
        let fixed = self.fixed_ids(&mut self.cache.state.lock().fixes, &finding.site.path);
        fixed.contains(&finding.id) && self.finding(&finding.id).is_none()
    }

    fn has_fix_for(&self, finding: &Finding) -> bool {
        let state = self.cache.state.lock();
        state.fixes.iter().flat_map(|fix| &fix.findings).any(|(_, id)| *id == finding.id)
    }

    /// Hides the findings that an editor's fix has fixed, for as long as the fix is in place.
    pub(crate) fn hide_fixed(&self, id: &str, changes: ChangeSet, resolved: &[Finding]) {
        const MOST_FOLLOWED: usize = 20;
        let findings = resolved
            .iter()
            .map(|finding| (finding.site.path.clone(), finding.id.clone()))
            .collect();
        let fixes = &mut self.cache.state.lock().fixes;
        fixes.push(AppliedFix { id: id.to_owned(), changes, findings, in_place: true });
        fixes.drain(..fixes.len().saturating_sub(MOST_FOLLOWED));
    }

    /// Stops following a fix that has been undone.
    pub(crate) fn forget_fix(&self, id: &str) {
        self.cache.state.lock().fixes.retain(|fix| fix.id != id);
    }

    fn fixed_ids(&self, fixes: &mut [AppliedFix], path: &RepoPath) -> Vec<String> {
        let mut ids = Vec::new();
        for fix in fixes {
            if fix.findings.iter().any(|(file, _)| file == path) && self.is_in_place(fix) {
                ids.extend(fix.findings.iter().map(|(_, id)| id.clone()));
            }
        }
        ids
    }

    /// Whether the files read as the fix left them. Text that is neither the old nor the new leaves
    /// the answer as it was.
    fn is_in_place(&self, fix: &mut AppliedFix) -> bool {
        let reads_as = |path: &RepoPath, expected: &Option<Arc<Text>>| {
            let nothing = Arc::new(Text::new(""));
            let now = self.session.current_text(path).ok().flatten();
            let [expected, now] = [expected, &now].map(|text| text.as_ref().unwrap_or(&nothing));
            expected.line_count() == now.line_count() && expected.lines().eq(now.lines())
        };
        let files = fix.changes.files();
        if files.iter().all(|(path, edit)| reads_as(path, &edit.after)) {
            fix.in_place = true;
        } else if files.iter().all(|(path, edit)| reads_as(path, &edit.before)) {
            fix.in_place = false;
        }
        fix.in_place
    }
}
