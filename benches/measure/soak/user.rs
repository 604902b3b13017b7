//! What the person at the editor does, and a count of what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde_json::json;

use super::editor::Editor;
use super::{repository, script, typist};
use crate::scratch::Scratch;

const OPEN_FILES: usize = 3;
const BRANCHES: usize = 3;
const CHANGED: &str = "changed ";
const UNDONE: &str = "undid the fix";
const CANCELLED: &str = "cancelled; nothing";
/// Typing may rightly stop a fix, by changing its lines.
const FIX_ENDINGS: [&str; 5] =
    [CHANGED, CANCELLED, "not fixed", "the fix was not applied", "That is all"];

/// A run in which one of these never happened has not tested it.
pub const DEEDS: [&str; 12] = [
    "reviews with findings",
    "suggested fixes",
    "agent fixes",
    "undone fixes",
    "cancelled reviews",
    "cancelled fixes",
    "commands",
    "cancelled commands",
    "branch switches",
    "reviews ended by a switch",
    "saves",
    "files closed and opened",
];

pub struct User<'a> {
    scratch: &'a Scratch,
    pub editor: Editor,
    random: Rng,
    pub edits: usize,
    pub tally: BTreeMap<&'static str, usize>,
    /// What is left of a shuffled list of all that there is to do.
    plans: Vec<fn(&mut Self) -> Result<()>>,
    names_used: usize,
}

impl<'a> User<'a> {
    pub fn new(scratch: &'a Scratch, mut editor: Editor, seed: u64) -> Result<Self> {
        scratch.git(&["switch", "--quiet", "--create", "work-0"])?;
        for module in 0..OPEN_FILES {
            editor.open(&repository::path_of(module), &repository::text_of(module))?;
        }
        let (edits, tally, plans, names_used) = Default::default();
        Ok(Self { scratch, editor, random: Rng::with_seed(seed), edits, tally, plans, names_used })
    }

    /// Types for a while, and then does one other thing.
    pub fn work(&mut self) -> Result<()> {
        for _ in 0..5 {
            self.type_some(50)?;
            self.pause(30)?;
        }
        if self.plans.is_empty() {
            self.plans = vec![
                Self::review,
                Self::apply_suggestion,
                Self::fix_by_agent,
                Self::cancel_review,
                Self::cancel_fix,
                Self::run_commands,
                Self::switch_branch,
                Self::switch_in_review,
                Self::save,
                Self::change_files,
                Self::write_a_draft,
            ];
            self.random.shuffle(&mut self.plans);
        }
        self.plans.pop().map_or(Ok(()), |plan| plan(self))?;
        self.editor.wait_for_diagnostics()?;
        self.editor.forget_messages();
        Ok(())
    }

    pub fn open_paths(&self) -> Vec<String> {
        self.editor.documents.keys().cloned().collect()
    }

    /// Up to three edits share a message, as those of several cursors do.
    fn type_some(&mut self, edits: usize) -> Result<()> {
        let (path, goal) = (self.any_open_path()?, self.edits + edits);
        while self.edits < goal {
            let count = if self.random.u8(..10) == 0 { 3 } else { 1 };
            self.editor.change(&path, |it| {
                let edit = |_| typist::edit(&mut self.random, &mut it.buffer, &mut it.cursor);
                (0..count).map(edit).collect()
            })?;
            self.edits += count;
        }
        Ok(())
    }

    fn review(&mut self) -> Result<()> {
        let review = self.start_review()?;
        self.type_some(20)?;
        self.end_review(review, None)
    }

    fn cancel_review(&mut self) -> Result<()> {
        let review = self.start_review()?;
        self.type_some(20)?;
        self.pause(120)?;
        self.editor.command("cancel", &json!({}))?;
        self.end_review(review, Some("cancelled reviews"))
    }

    fn switch_in_review(&mut self) -> Result<()> {
        self.commit()?;
        let review = self.start_review()?;
        self.pause(120)?;
        self.switch()?;
        self.end_review(review, Some("reviews ended by a switch"))
    }

    fn start_review(&mut self) -> Result<u64> {
        for path in self.open_paths() {
            let line = script::faulty_line(self.new_name());
            self.editor.change(&path, |it| {
                let at = it.buffer.clamp(self.random.usize(..it.buffer.line_count()), 0);
                vec![it.buffer.replace(at..at, &line)]
            })?;
        }
        self.editor.command("review", &json!({"wait": true}))
    }

    /// `if_cancelled` is `None` where nothing should have cancelled it.
    fn end_review(&mut self, id: u64, if_cancelled: Option<&'static str>) -> Result<()> {
        let report = &self.editor.response(id)?["result"];
        let mut findings = report["findings"].as_array().into_iter().flatten();
        match (report["error"].as_str(), if_cancelled) {
            (None, _) if findings.any(|it| it["source"] == "model") => {
                self.note("reviews with findings");
            }
            (None, Some(_)) if report["ok"] == true => {}
            (Some("cancelled"), Some(deed)) => self.note(deed),
            _ => bail!("the review gave {report}"),
        }
        Ok(())
    }

    fn apply_suggestion(&mut self) -> Result<()> {
        self.fix("applyFix", "suggested fixes")
    }

    fn fix_by_agent(&mut self) -> Result<()> {
        self.fix("fix", "agent fixes")
    }

    /// Half of the fixes run beside a review, and half are undone.
    fn fix(&mut self, command: &str, deed: &'static str) -> Result<()> {
        let Some((path, old, new)) = self.start_fix(command)? else { return Ok(()) };
        let review = self.random.bool().then(|| self.start_review()).transpose()?;
        self.pause(60)?;
        self.type_some(10)?;
        let is_fixed = self.end_edit(&FIX_ENDINGS, CHANGED)? == CHANGED;
        self.note(if is_fixed { deed } else { "fixes refused" });
        review.map_or(Ok(()), |review| self.end_review(review, None))?;
        if is_fixed && self.random.bool() {
            self.type_some(10)?;
            self.editor.expected = Some((path, new, old));
            self.editor.command("undoFix", &json!({}))?;
            let ending = self.end_edit(&[UNDONE, "the fix was not undone"], UNDONE)?;
            self.note(if ending == UNDONE { "undone fixes" } else { "undos refused" });
        }
        Ok(())
    }

    fn cancel_fix(&mut self) -> Result<()> {
        if self.start_fix("fix")?.is_some() {
            self.pause(150)?;
            self.editor.command("cancel", &json!({}))?;
            match self.end_edit(&FIX_ENDINGS, CHANGED)? {
                CANCELLED => self.note("cancelled fixes"),
                CHANGED => self.note("agent fixes"),
                _ => self.note("fixes refused"),
            }
        }
        Ok(())
    }

    /// Returns the edit that should come of it.
    fn start_fix(&mut self, command: &str) -> Result<Option<(String, String, String)>> {
        self.review()?;
        self.editor.wait_for_diagnostics()?;
        let findings: Vec<_> = self.editor.documents.values().flat_map(|it| &it.findings).collect();
        let Some((id, fault)) = self.random.choice(findings) else { return Ok(None) };
        let (argument, edit) =
            (json!({"id": id}), (fault.path.clone(), fault.code.clone(), fault.mended()));
        self.editor.expected = Some(edit.clone());
        let request = self.editor.command(command, &argument)?;
        let response = self.editor.response(request)?;
        ensure!(response.get("error").is_none(), "{command} on a finding in view gave {response}");
        Ok(Some(edit))
    }

    fn end_edit(&mut self, endings: &[&'static str], success: &str) -> Result<&'static str> {
        let ending = self.editor.told(endings)?;
        let was_applied = self.editor.expected.take().is_none();
        ensure!(was_applied == (ending == success), "`{ending}…` is not what happened");
        Ok(ending)
    }

    /// One ends by itself and leaves a child behind, and one is cancelled.
    fn run_commands(&mut self) -> Result<()> {
        let call = |line| json!({"name": "exec_command", "arguments": {"cmd": line, "yield_time_ms": 30_000}});
        self.editor.command("tool", &call("sleep 600 >/dev/null 2>&1 &"))?;
        self.editor.told(&["exit code 0"])?;
        self.note("commands");
        let earlier = self.editor.jobs_begun;
        self.editor.command("tool", &call("sleep 600"))?;
        self.editor.wait_for("progress", |it| (it.jobs_begun > earlier).then_some(()))?;
        self.pause(300)?;
        self.editor.command("cancel", &json!({}))?;
        self.editor.told(&[CANCELLED])?;
        self.note("cancelled commands");
        Ok(())
    }

    fn switch_branch(&mut self) -> Result<()> {
        self.commit()?;
        self.switch()
    }

    fn commit(&mut self) -> Result<()> {
        self.open_paths().iter().try_for_each(|path| self.editor.save(path))?;
        repository::commit(self.scratch)
    }

    /// Now and then a branch starts afresh, so that there is always code that parses.
    fn switch(&mut self) -> Result<()> {
        let count = self.tally.get("branch switches").map_or(1, |count| count + 1);
        let branch = format!("work-{}", count % BRANCHES);
        if count < BRANCHES || self.random.bool() {
            self.scratch.git(&["switch", "--quiet", "--force-create", &branch, "main"])?;
        } else {
            self.scratch.git(&["switch", "--quiet", &branch])?;
        }
        self.note("branch switches");
        self.open_paths().iter().try_for_each(|path| self.editor.reload(path))
    }

    fn save(&mut self) -> Result<()> {
        let path = self.any_open_path()?;
        self.note("saves");
        self.editor.save(&path)
    }

    fn change_files(&mut self) -> Result<()> {
        let (old, mut closed) =
            (self.any_open_path()?, (0..repository::MODULES).collect::<Vec<_>>());
        closed.retain(|it| !self.editor.documents.contains_key(&repository::path_of(*it)));
        let new = repository::path_of(self.random.choice(closed).context("all are open")?);
        self.editor.close(&old)?;
        self.note("files closed and opened");
        self.editor.open(&new, &std::fs::read_to_string(self.scratch.root.join(&new))?)
    }

    /// It is never saved and its name never returns, so whatever is kept for it is a leak.
    fn write_a_draft(&mut self) -> Result<()> {
        let path = format!("draft_{}.py", self.new_name());
        self.editor.open(&path, &repository::text_of(0))?;
        self.review()?;
        self.note("files closed and opened");
        self.editor.close(&path)
    }

    fn pause(&mut self, most_milliseconds: u64) -> Result<()> {
        self.editor.listen(Duration::from_millis(self.random.u64(..most_milliseconds)))
    }

    fn any_open_path(&mut self) -> Result<String> {
        let paths = self.open_paths();
        self.random.choice(paths).context("no file is open")
    }

    fn new_name(&mut self) -> usize {
        self.names_used += 1;
        self.names_used
    }

    fn note(&mut self, deed: &'static str) {
        *self.tally.entry(deed).or_default() += 1;
    }
}
