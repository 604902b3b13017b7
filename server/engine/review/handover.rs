//! What a verifier is handed of the code that the finder had seen, so that it need not fetch it.
//!
//! It is picked by the names that the finding holds, and is all read anew from the code. None of
//! the finder's reasoning is in it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::cache_dependencies::{CacheDependencies, Memo, has_code};
use super::callees::{self, Callees};
use super::callers::Callers;
use super::context::ReviewContext;
use super::excerpt::{self, RecentTrees};
use super::names::FindingNames;
use super::shown_lines::ShownLines;
use agent::dispatch::RecordedCall;
use base::finding::Finding;
use base::job::Job;
use base::path::RepoPath;
use checks::Checker;
use checks::symbols::Mention;
use llm::estimate_tokens;
use syntax::Reference;

const CODE_TOKENS: u64 = 8_000;
const OTHER_CHANGES_TOKENS: u64 = 1_000;
const DEFINITIONS_TOKENS: u64 = 1_500;
const USERS_TOKENS: u64 = 500;
const RESULTS_TOKENS: u64 = 3_500;
/// A result that has none of the finding's names is handed over only while all of those take less
/// than this.
const UNRELATED_TOKENS: u64 = 700;
/// Of a longer result, only the parts around the finding's names are handed over.
const WHOLE_RESULT_TOKENS: u64 = 1_000;
const ROWS_AROUND: usize = 3;
const BLOCK_ROWS: usize = 60;

/// Gathers the code for the verifiers of one review.
pub struct Handover<'a> {
    context: &'a ReviewContext<'a>,
    checker: Checker,
    trees: RecentTrees,
    /// The uses of each file's changed definitions. A file may have many findings.
    callers: Memo<RepoPath, Option<Arc<Callers>>>,
}

impl<'a> Handover<'a> {
    /// `checker` has the outlines that were made already.
    pub fn new(context: &'a ReviewContext<'a>, checker: Checker) -> Self {
        Self { context, checker, trees: RecentTrees::default(), callers: Memo::new() }
    }

    /// The code that bears on a finding, in at most `tokens`, and what a verdict on it then relies
    /// on besides the finding's own files. `calls` are the finder's.
    pub async fn for_finding(
        &self,
        job: &Job,
        finding: &Finding,
        calls: &[RecordedCall],
        tokens: u64,
    ) -> Result<(String, CacheDependencies)> {
        let ReviewContext { change, validator, .. } = self.context;
        let mut names = FindingNames::of(finding);
        let (scopes, mentions) = self.surroundings(finding, &names);
        names.0.extend(scopes);
        let mut shown = ShownLines::default();
        let mut dependencies = CacheDependencies::default();
        let most = tokens.min(CODE_TOKENS);
        let mut text = excerpt::of(change, &self.trees, finding, &names, &mut shown, most);
        let room = |text: &str, most: u64| tokens.saturating_sub(estimate_tokens(text)).min(most);

        let most = room(&text, OTHER_CHANGES_TOKENS);
        for (path, listing) in excerpt::other_changes(change, finding, &names, &mut shown, most) {
            text += &listing;
            validator.add_file(&mut dependencies, path).await;
        }

        let callees = Callees::of(&change.new, &self.checker, mentions).await?;
        let paths: Vec<_> = finding.sites().map(|site| &site.path).collect();
        let most = room(&text, DEFINITIONS_TOKENS);
        let (definitions, used) = callees.for_prompt(&paths, &mut shown, most);
        text += &definitions;
        for definition in used {
            validator.add_used(&mut dependencies, definition).await;
        }

        let cause = finding.provenance.cause.as_ref().unwrap_or(&finding.site.path);
        let search = async {
            Callers::of(change, &self.checker, |path| path == cause).await.ok().map(Arc::new)
        };
        if let Some(callers) = self.callers.get(cause, search).await {
            let most = room(&text, USERS_TOKENS);
            let is_wanted = |label: &str| names.count_in(label) > 0;
            let (users, sites) = callers.for_prompt(&[cause], is_wanted, &mut shown, most);
            text += &users;
            sites.into_iter().for_each(|(_, site)| dependencies.add_lines(&site));
        }

        let mut results = Vec::new();
        for call in calls {
            results.push((call.clone(), validator.answer(job, call).await.to_string()));
        }
        let most = room(&text, RESULTS_TOKENS);
        text += &looked_up(&mut results, &names, &mut shown, most);
        dependencies.add(CacheDependencies::of_calls(&results));
        Ok((text, dependencies))
    }

    /// The names of the functions that hold the finding's lines, and the names to look up: those on
    /// these lines, and then those that the finding's words hold.
    fn surroundings(&self, finding: &Finding, names: &FindingNames) -> (Vec<String>, Vec<Mention>) {
        let (mut scopes, mut mentions) = (Vec::new(), Vec::new());
        for site in finding.sites().filter(|site| !site.is_whole_file()) {
            let Some(parsed) = self.trees.of(&site.path, &site.text) else { continue };
            let flagged = site.text.span(site.lines());
            let outline = parsed.outline_of(std::slice::from_ref(&flagged));
            let start = site.text.code_span(site.lines().start).start;
            let around =
                outline.outwards(outline.scope_at(start)).map(|it| &outline.definitions[it]);
            let around: Vec<_> = around.collect();
            let function = around.iter().rfind(|scope| scope.kind.is_function());
            // A constructor is called by the name of its class.
            let is_named = |scope: &&&syntax::Definition| {
                !scope.name.is_empty() && scope.kind != syntax::DefinitionKind::Constructor
            };
            scopes.extend(around.iter().find(is_named).map(|scope| scope.name.clone()));
            let whole = function.map_or(flagged.clone(), |function| function.range.clone());
            let outline = parsed.outline_of(std::slice::from_ref(&whole));
            let is_flagged = |reference: &Reference| flagged.contains(&reference.range.start);
            let is_named = |it: &Reference| names.0.contains(&site.text.as_str()[it.range.clone()]);
            mentions.extend(callees::mentions(&site.path, &site.text, &outline, is_flagged));
            mentions.extend(callees::mentions(&site.path, &site.text, &outline, is_named));
        }
        let site = &finding.site;
        let named = names.0.iter().cloned();
        mentions.extend(named.map(|name| Mention {
            path: site.path.clone(),
            offset: site.range.start,
            name,
        }));
        let mut seen = HashSet::new();
        mentions.retain(|mention| seen.insert(mention.name.clone()));
        (scopes, mentions)
    }
}

/// The finder's tool results for a prompt, those with most of the finding's names first. Leaves in
/// `results` those that it holds.
fn looked_up(
    results: &mut Vec<(RecordedCall, String)>,
    names: &FindingNames,
    shown: &mut ShownLines,
    mut tokens: u64,
) -> String {
    // What was asked for by one of the names bears on the finding even if nothing was found.
    let bearing = |(call, result): &(RecordedCall, String)| {
        (names.count_in(&call.arguments.to_string()), names.count_in(result))
    };
    results.sort_by_cached_key(|result| Reverse(bearing(result)));
    let mut prompt = String::new();
    let mut unrelated_left = UNRELATED_TOKENS;
    let mut seen = HashSet::new();
    results.retain(|entry| {
        let (call, result) = entry;
        let is_related = bearing(entry) != (0, 0);
        if !seen.insert((call.name.clone(), call.arguments.to_string()))
            || !(is_related || has_code(result))
        {
            return false;
        }
        let file = call.arguments["path"].as_str().filter(|_| call.name == "read_file");
        let file = file.and_then(|path| RepoPath::new(path).ok());
        let rows: Vec<_> = result.lines().collect();
        let line_of = |row: &str| row.split(' ').next()?.parse::<usize>().ok()?.checked_sub(1);
        let is_new = |row: &&str| {
            file.as_ref().is_none_or(|file| line_of(row).is_some_and(|it| !shown.has(file, it)))
        };
        let mut kept: Vec<_> = rows.iter().map(is_new).collect();
        if estimate_tokens(&joined(&rows, &kept)) > WHOLE_RESULT_TOKENS.min(tokens) {
            kept = near_names(&rows, &kept, names);
        }
        let arguments = call.arguments.to_string().replace('<', "\\u003c");
        let block = format!(
            "<looked_up {} {arguments}>\n{}</looked_up>\n",
            call.name,
            joined(&rows, &kept)
        );
        let size = estimate_tokens(&block);
        if !kept.contains(&true) || size > tokens || (!is_related && size > unrelated_left) {
            return false;
        }
        tokens -= size;
        unrelated_left -= if is_related { 0 } else { size };
        prompt += &block;
        if let Some(file) = &file {
            let rows = rows.iter().zip(&kept).filter(|(_, is_kept)| **is_kept);
            shown.add(file, rows.filter_map(|(row, _)| line_of(row)));
        }
        true
    });
    prompt
}

/// Which of the `wanted` rows hold one of the names, are near such a row, are in the block that it
/// opens, or open a block that it is in.
fn near_names(rows: &[&str], wanted: &[bool], names: &FindingNames) -> Vec<bool> {
    let depths: Vec<_> = rows.iter().map(|row| indentation(row)).collect();
    let mut kept = vec![false; rows.len()];
    for row in (0..rows.len()).filter(|&row| wanted[row] && names.count_in(rows[row]) > 0) {
        let is_inside = |other: &usize| {
            depths[*other].is_none_or(|depth| Some(depth) > depths[row])
                || rows[*other]
                    .trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ')
                    .starts_with(')')
        };
        let block = (row + 1..rows.len()).take(BLOCK_ROWS).take_while(is_inside).count();
        kept[row.saturating_sub(ROWS_AROUND)..(row + 1 + block.max(ROWS_AROUND)).min(rows.len())]
            .fill(true);
        let mut depth = depths[row];
        for above in (0..row).rev() {
            if depths[above].is_some() && depths[above] < depth {
                (kept[above], depth) = (true, depths[above]);
            }
        }
    }
    kept.iter().zip(wanted).map(|(kept, wanted)| *kept && *wanted).collect()
}

/// The indentation of the code in a numbered row. `None` for a blank line.
fn indentation(row: &str) -> Option<usize> {
    let code = row.trim_start_matches(|letter: char| letter.is_ascii_digit());
    Some(code.len() - code.trim_start().len()).filter(|_| !code.trim().is_empty())
}

/// The rows that are kept, with `…` for each run of the others.
fn joined(rows: &[&str], kept: &[bool]) -> String {
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        if kept[index] {
            text += &format!("{}\n", row.trim_end());
        } else if index == 0 || kept[index - 1] {
            text += "…\n";
        }
    }
    text
}
