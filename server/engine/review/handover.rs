//! What a verifier is handed of the code that the finder had seen, so that it need not fetch it.
//!
//! It is picked by the names that the finding holds, and is all read anew from the code. None of
//! the finder's reasoning is in it.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::cache_dependencies::{CacheDependencies, Memo};
use super::callees::{self, Callees};
use super::callers::Callers;
use super::context::ReviewContext;
use super::excerpt::{self, RecentTrees};
use super::looked_up;
use super::names::FindingNames;
use super::shown_lines::ShownLines;
use agent::dispatch::RecordedCall;
use base::finding::Finding;
use base::job::Job;
use base::path::RepoPath;
use checks::Checker;
use checks::symbols::Mention;
use llm::estimate_tokens;
use syntax::{Definition, DefinitionKind, Reference};

const CODE_TOKENS: u64 = 8_000;
const OTHER_CHANGES_TOKENS: u64 = 1_000;
const DEFINITIONS_TOKENS: u64 = 1_500;
const USERS_TOKENS: u64 = 250;
const RESULTS_TOKENS: u64 = 2_500;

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
            for (_, site) in sites {
                dependencies.add_lines(&site);
            }
        }

        shown.log(job);
        let mut results = Vec::new();
        for call in calls {
            results.push((call.clone(), validator.answer(job, call).await.to_string()));
        }
        let most = room(&text, RESULTS_TOKENS);
        text += &looked_up::for_prompt(&mut results, &names, &mut shown, most);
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
            let is_named = |scope: &&&Definition| {
                !scope.name.is_empty() && scope.kind != DefinitionKind::Constructor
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
