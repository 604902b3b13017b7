//! The fresh agent that tries to refute one finding.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::cache_dependencies::CacheDependencies;
use super::context::{AgentSpec, Prompts, ReviewContext};
use super::raw_finding::or_empty;
use super::rules::RuleSet;
use super::verifier_input::{DuplicateOf, VerifierInput, reasons};
use super::{excerpt, finder};
use agent::dispatch::schema_for;
use base::finding::{Finding, Severity};
use base::job::{Event, Job};
use base::secrets::redact;
use base::store;
use base::text::{clip, one_line};
use llm::{Model, ModelError, ToolSpec};

const PROMPTS: Prompts =
    Prompts { system: include_str!("verifier.md"), on_rules: include_str!("verifier_rules.md") };
const CODE_TOKENS: u64 = 8_000;
const RULES_TOKENS: u64 = 8_000;
const REPORT_CHARACTERS: usize = 2_000;

pub struct Verifier<'a> {
    bench: &'a ReviewContext<'a>,
    role: AgentSpec<'a>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VerifierResult {
    pub keep: bool,
    pub reason: String,
    pub same_as: Option<DuplicateOf>,
    pub severity: Option<Severity>,
    pub bad_fix: bool,
    /// Digests of the dismissals that the verifier was shown.
    dismissals: Vec<String>,
    grounds: CacheDependencies,
}

// Only `keep` is needed, so the rest is no reason to ask again.
#[derive(Deserialize, JsonSchema)]
struct SubmittedVerdict {
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    reason: String,
    keep: bool,
    // `None` only if the model left it out.
    #[serde(default, deserialize_with = "or_zero")]
    #[schemars(!default, with = "usize")]
    same_as: Option<usize>,
    #[serde(default, deserialize_with = "if_readable")]
    #[schemars(with = "Option<String>", extend("enum" = ["critical", "warning", "suggestion"]))]
    severity: Option<Severity>,
    #[serde(default, deserialize_with = "if_readable")]
    bad_fix: Option<bool>,
}

impl VerifierResult {
    /// For when no verifier runs.
    pub fn by_wording(case: &VerifierInput<'_>) -> Self {
        Self { keep: true, same_as: case.likely_twin(), ..Self::default() }
    }
}

impl<'a> Verifier<'a> {
    pub fn new(bench: &'a ReviewContext<'a>, model: &'a Model) -> Self {
        let ending = ToolSpec {
            name: "submit_verdict",
            description: "Ends the check of the finding.",
            parameters: schema_for::<SubmittedVerdict>(),
        };
        Self { bench, role: bench.role(model, PROMPTS, ending) }
    }

    pub async fn judge(&self, job: &Job, case: &VerifierInput<'_>) -> Result<VerifierResult> {
        let bench = self.bench;
        let key = self.key(&case.finding).await;
        if let Some(ruling) =
            bench.cache.get::<VerifierResult>(&key).filter(|it| self.still_fits(it, case))
            && bench.witness.confirms(job, &ruling.grounds).await
        {
            return Ok(VerifierResult {
                same_as: ruling.same_as.filter(|_| !case.is_retrial),
                ..ruling
            });
        }

        job.emit(Event::Activity(format!("verifying {}", case.finding.site.location())));
        let mut room = self.room(self.role.model.input_tokens_limit());
        let mut evidence = self.evidence(job, &case.finding, room);
        let mut precedents = bench.dismissals.similar_to(&case.finding);
        precedents.retain(|it| !case.dismissed.iter().any(|known| std::ptr::eq(*known, *it)));
        let context = [
            self.changed_files(),
            bench.commits(),
            bench.recap.for_verifier(&[&case.finding.site.path]),
            bench.map(&self.role, &[&case.finding.site.path]),
            case.known(),
            reasons(&precedents),
        ]
        .concat();
        let (verdict, calls): (SubmittedVerdict, _) = loop {
            let task = format!("Check this finding.\n\n{evidence}{context}");
            let error = match bench.ask(job, &self.role, &task).await {
                Ok(answer) => break answer,
                Err(error) => error,
            };
            // A server's context may be smaller than the settings say; it tells only by refusing.
            let Some(ModelError::ContextOverflow { context_tokens, .. }) = error.downcast_ref()
            else {
                return Err(error);
            };
            let stated = context_tokens.map_or(u64::MAX, |tokens| self.room(tokens * 3 / 4));
            room = (room / 3).min(stated);
            let shorter = self.evidence(job, &case.finding, room);
            if room == 0 || shorter.len() >= evidence.len() {
                return Err(error);
            }
            evidence = shorter;
        };
        let ruling = VerifierResult {
            keep: verdict.keep,
            reason: one_line(&redact(&verdict.reason)),
            same_as: verdict.same_as.map_or_else(|| case.likely_twin(), |number| case.twin(number)),
            severity: verdict.severity,
            bad_fix: verdict.bad_fix == Some(true),
            dismissals: case.dismissed.iter().chain(&precedents).map(|it| it.digest()).collect(),
            grounds: CacheDependencies::of_calls(&calls),
        };
        bench.cache.put(job, &key, &ruling);
        Ok(ruling)
    }

    /// Other findings and dismissals are left out of it, so that they come and go at no cost.
    async fn key(&self, finding: &Finding) -> String {
        let ReviewContext { brief, witness, occasions, .. } = self.bench;
        let rules = brief.rules.render(&self.rules(finding), u64::MAX).0;
        let mut parts = vec![self.role.digest.clone(), rules, report(finding)];
        parts.push(format!("{:?}", finding.site.lines()));
        parts.extend(finding.fix.iter().map(|edit| short(&edit.replacement)));
        let paths: Vec<_> = finding.sites().map(|site| &site.path).collect();
        for path in paths.into_iter().chain(&finding.backing.cause) {
            parts.extend(occasions.get(path).map(|occasion| occasion.old.clone()));
            parts.push(witness.file_digest(path).await);
            parts.extend([self.bench.recap.about(path), self.bench.map_digest(path)]);
        }
        store::digest(parts.iter().map(String::as_str))
    }

    fn rules(&self, finding: &Finding) -> RuleSet {
        self.bench
            .brief
            .rules
            .for_file(finding.backing.cause.as_ref().unwrap_or(&finding.site.path))
    }

    /// A new dismissal on the same code has to be judged. A finding that was dropped with one in
    /// view must not stay dropped once that is undone, or under a gate that does not count it.
    fn still_fits(&self, ruling: &VerifierResult, case: &VerifierInput<'_>) -> bool {
        let stands = |digest: &String| self.bench.dismissals.with_digest(digest).is_some();
        // With no twin left to name, a finding that was kept needs no second trial.
        (!case.is_retrial || (ruling.keep && case.neighbours.is_empty()))
            && case.dismissed.iter().all(|it| ruling.dismissals.contains(&it.digest()))
            && (ruling.keep || ruling.dismissals.iter().all(stands))
    }

    /// The tokens for code. The rules get half as many, and the rest is for reads.
    fn room(&self, input_tokens: u64) -> u64 {
        (input_tokens.saturating_sub(self.role.preamble_tokens) / 3).min(RULES_TOKENS * 2)
    }

    fn evidence(&self, job: &Job, finding: &Finding, room: u64) -> String {
        let guidance = self.bench.guidance(job, &self.role, &self.rules(finding), room / 2);
        let code = excerpt::of(self.bench.change, finding, room.min(CODE_TOKENS));
        format!("{guidance}<finding>\n{}{}</finding>\n\n{code}", report(finding), lines(finding))
    }

    fn changed_files(&self) -> String {
        let paths: Vec<_> = self.bench.change.files.iter().map(|file| &file.path).collect();
        let names = finder::names(&paths);
        format!("\nThe change's files ({}), which git_diff shows: {names}\n\n", paths.len())
    }
}

fn report(finding: &Finding) -> String {
    let Finding { severity, category, title, site, .. } = finding;
    let (severity, place, message) =
        (severity.name(), site.location(), short(&finding.explanation()));
    let mut text = format!("{severity} {category} at {place}: {title}\n{message}\n");
    for related in &finding.related {
        text += &format!("See {}: {}\n", related.site.location(), short(&related.message));
    }
    text
}

/// Whole lines, or the first would seem to have lost its indentation.
fn lines(finding: &Finding) -> String {
    let (site, mut text) = (finding.site.redacted(), String::new());
    if !site.is_whole_file() {
        let lines = &site.text.as_str()[site.text.span(site.lines())];
        text += &format!("Flagged lines:\n{}\n", short(lines));
    }
    for edit in &finding.fix {
        let site = edit.site.redacted();
        let (code, lines) = (site.text.as_str(), site.text.span(site.lines()));
        let fixed = [
            &code[lines.start..site.range.start],
            &edit.replacement,
            &code[site.range.end..lines.end],
        ];
        text += &format!("With the suggested fix:\n{}\n", short(&fixed.concat()));
    }
    text
}

fn short(text: &str) -> String {
    clip(text.replace("\r\n", "\n").trim_end(), REPORT_CHARACTERS).into_owned()
}

fn or_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    Ok(if_readable(deserializer)?.or(Some(0)))
}

fn if_readable<'de, D: Deserializer<'de>, T: std::str::FromStr>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(Value::deserialize(deserializer)?.to_string().trim_matches('"').parse().ok())
}
