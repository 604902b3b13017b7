//! The fresh agent that tries to refute one finding.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::agent_guide::GuideExtent;
use super::cache_dependencies::CacheDependencies;
use super::context::{AgentSpec, Prompts, ReviewContext, file_list};
use super::handover::Handover;
use super::intent::is_about_intent;
use super::raw_finding::or_empty;
use super::rules::RuleSet;
use super::verifier_input::{DuplicateOf, VerifierInput, reasons};
use agent::dispatch::{RecordedCall, schema_for};
use base::finding::{Finding, Severity};
use base::job::{Event, Job};
use base::secrets::redact;
use base::store;
use base::text::{clip, one_line};
use checks::Checker;
use llm::{Model, ModelError, ToolSpec};

const PROMPTS: Prompts =
    Prompts { system: include_str!("verifier.md"), on_rules: include_str!("verifier_rules.md") };
const ON_INTENT: &str = "This finding says that the change differs from that intent. Keep it if that \
                         is so, also if the old code was the same, the author chose it, or it is \
                         about a test or a document. Leave its severity as it is.\n\n";
const RULES_TOKENS: u64 = 8_000;
const REPORT_CHARACTERS: usize = 2_000;

/// Checks findings, with a fresh agent for each.
pub struct Verifier<'a> {
    context: &'a ReviewContext<'a>,
    agent_spec: AgentSpec<'a>,
    handover: Handover<'a>,
}

/// What a verifier decided about one finding. This is what is cached.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VerifierResult {
    /// Whether the finding is right, and should be reported.
    pub keep: bool,
    /// The verifier's reason, on one line.
    pub reason: String,
    /// The finding or dismissal that it repeats, if any.
    pub same_as: Option<DuplicateOf>,
    /// The severity that it should have, if the verifier gave one.
    pub severity: Option<Severity>,
    /// Whether its suggested fix should be dropped.
    pub bad_fix: bool,
    /// Digests of the dismissals that the verifier was shown.
    dismissals: Vec<String>,
    dependencies: CacheDependencies,
}

// The arguments of `submit_verdict`. Only `keep` is needed, so the rest is no reason to ask again.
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
    /// The result for when no verifier runs: the finding is kept, and a duplicate is guessed.
    pub fn by_wording(input: &VerifierInput<'_>) -> Self {
        Self { keep: true, same_as: input.likely_duplicate(), ..Self::default() }
    }
}

impl<'a> Verifier<'a> {
    /// A verifier that runs on `model`. `checker` has the outlines that were made already.
    pub fn new(context: &'a ReviewContext<'a>, model: &'a Model, checker: Checker) -> Self {
        let ending = ToolSpec {
            name: "submit_verdict",
            description: "Ends the check of the finding.",
            parameters: schema_for::<SubmittedVerdict>(),
        };
        let agent_spec = context.agent_spec(model, PROMPTS, ending);
        Self { context, agent_spec, handover: Handover::new(context, checker) }
    }

    /// The cached result for a finding, if it still holds.
    pub async fn cached_result(
        &self,
        job: &Job,
        input: &VerifierInput<'_>,
    ) -> Option<VerifierResult> {
        let result: VerifierResult = self.context.cache.get(&self.key(&input.finding).await)?;
        let holds = self.still_fits(&result, input)
            && self.context.validator.confirms(job, &result.dependencies).await;
        holds.then(|| VerifierResult {
            same_as: result.same_as.filter(|_| !input.is_recheck),
            ..result
        })
    }

    /// Verifies one finding, unless the cache has a result that still holds. `finder_calls` are the
    /// tool calls that led to it. If the task overflows the model's context, it tries again with
    /// less code.
    pub async fn verify(
        &self,
        job: &Job,
        input: &VerifierInput<'_>,
        finder_calls: &[RecordedCall],
    ) -> Result<VerifierResult> {
        if let Some(result) = self.cached_result(job, input).await {
            return Ok(result);
        }
        let context = self.context;
        let finding = &input.finding;
        job.emit(Event::Activity(format!("verifying {}", finding.site.location())));
        let mut room = self.room(self.agent_spec.model.input_tokens_limit());
        let code_within =
            |room| Box::pin(self.handover.for_finding(job, finding, finder_calls, room));
        let mut common = self.common(job, finding, room);
        let (mut code, mut dependencies) = code_within(room).await?;
        let mut precedents = context.dismissals.similar_to(&input.finding);
        precedents
            .retain(|similar| !input.dismissed.iter().any(|known| std::ptr::eq(*known, *similar)));
        // The finding comes last, so that those on the same code start alike.
        let rest = [
            context.prior_prompt.for_verifier(&[&finding.site.path]),
            context.map(&self.agent_spec, &[&finding.site.path]),
            input.known(),
            reasons(&precedents),
            self.intent(finding),
            format!("<finding>\n{}{}</finding>\n", report(finding), lines(finding)),
        ]
        .concat();
        let (verdict, calls): (SubmittedVerdict, _) = loop {
            let task = format!("{code}\n{rest}");
            let error = match context.ask(job, &self.agent_spec, &common, &task).await {
                Ok((submitted, calls)) => break (submitted.result, calls),
                Err(error) => error,
            };
            // A server's context may be smaller than the settings say; only a refusal shows it.
            let Some(ModelError::ContextOverflow { context_tokens, .. }) = error.downcast_ref()
            else {
                return Err(error);
            };
            let stated = context_tokens.map_or(u64::MAX, |tokens| self.room(tokens * 3 / 4));
            room = (room / 3).min(stated);
            let before = common.len() + code.len();
            common = self.common(job, finding, room);
            (code, dependencies) = code_within(room).await?;
            if room == 0 || common.len() + code.len() >= before {
                return Err(error);
            }
        };
        dependencies.add(CacheDependencies::of_calls(&calls));
        let result = VerifierResult {
            keep: verdict.keep,
            reason: one_line(&redact(&verdict.reason)),
            same_as: verdict
                .same_as
                .map_or_else(|| input.likely_duplicate(), |number| input.duplicate(number)),
            severity: verdict.severity,
            bad_fix: verdict.bad_fix == Some(true),
            dismissals: input
                .dismissed
                .iter()
                .chain(&precedents)
                .map(|dismissal| dismissal.digest())
                .collect(),
            dependencies,
        };
        context.cache.put(job, &self.key(finding).await, &result);
        Ok(result)
    }

    /// The cache key for a finding's result. Other findings and dismissals are left out of it, so
    /// that they come and go at no cost.
    async fn key(&self, finding: &Finding) -> String {
        let ReviewContext { prompt_context, validator, versions, .. } = self.context;
        let rules = prompt_context.rules.digest(&self.rules(finding));
        let mut parts =
            vec![self.agent_spec.digest.clone(), rules, report(finding), self.intent(finding)];
        parts.push(format!("{:?}", finding.site.lines()));
        parts.extend(finding.fix.iter().map(|edit| short(&edit.replacement)));
        let paths: Vec<_> = finding.sites().map(|site| &site.path).collect();
        for path in paths.into_iter().chain(&finding.provenance.cause) {
            parts.extend(versions.get(path).map(|version| version.old.clone()));
            parts.push(validator.file_digest(path).await);
            parts.extend([self.context.prior_prompt.about(path), self.context.map_digest(path)]);
        }
        store::digest(parts.iter().map(String::as_str))
    }

    /// The intent, for a finding that rests on it. No other verifier sees it, so it cannot talk one
    /// out of a fault.
    fn intent(&self, finding: &Finding) -> String {
        let intent =
            self.context.prompt_context.intent.as_ref().filter(|_| is_about_intent(finding));
        let room = self.room(self.agent_spec.model.input_tokens_limit()) * 2;
        let quoted = intent.map(|intent| intent.quoted(usize::try_from(room).unwrap_or_default()));
        quoted.map(|quoted| quoted + ON_INTENT).unwrap_or_default()
    }

    fn rules(&self, finding: &Finding) -> RuleSet {
        self.context
            .prompt_context
            .rules
            .for_file(finding.provenance.cause.as_ref().unwrap_or(&finding.site.path))
    }

    /// Whether a cached result can be used. A new dismissal on the same code has to be considered.
    /// A finding that was dropped with one in view must not stay dropped once that is undone, or
    /// under a gate that does not count it.
    fn still_fits(&self, result: &VerifierResult, input: &VerifierInput<'_>) -> bool {
        let stands = |digest: &String| self.context.dismissals.with_digest(digest).is_some();
        // With no duplicate left to name, a finding that was kept needs no second check.
        (!input.is_recheck || (result.keep && input.neighbours.is_empty()))
            && input
                .dismissed
                .iter()
                .all(|dismissal| result.dismissals.contains(&dismissal.digest()))
            && (result.keep || result.dismissals.iter().all(stands))
    }

    /// The tokens for code. The rules get half as many, and the rest is for reads.
    fn room(&self, input_tokens: u64) -> u64 {
        (input_tokens.saturating_sub(self.agent_spec.preamble_tokens) / 3).min(RULES_TOKENS * 2)
    }

    /// The start of the task, which is the same for all findings under the same rules. A guide for
    /// agents matters beyond what it says of reviews only to a finding that cites a rule.
    fn common(&self, job: &Job, finding: &Finding, room: u64) -> String {
        let context = self.context;
        let paths: Vec<_> = context.change.files.iter().map(|file| &file.path).collect();
        let extent = match finding.provenance.rule {
            Some(_) => GuideExtent::ForReview,
            None => GuideExtent::AboutReviews,
        };
        format!(
            "Check this finding.\n\n{}{}The change's files ({}), which git_diff shows: {}\n\n{}",
            context.focus(),
            context.commits(),
            paths.len(),
            file_list(&paths),
            context.rules(job, &self.agent_spec, &self.rules(finding), extent, room / 2)
        )
    }
}

fn report(finding: &Finding) -> String {
    let Finding { severity, category, title, site, .. } = finding;
    let severity = severity.name();
    let place = site.location();
    let message = short(&finding.explanation());
    let mut text = format!("{severity} {category} at {place}: {title}\n{message}\n");
    for related in &finding.related {
        text += &format!("See {}: {}\n", related.site.location(), short(&related.message));
    }
    text
}

/// The flagged lines, and the same with the suggested fix. They are whole lines, or the first would
/// seem to have lost its indentation.
fn lines(finding: &Finding) -> String {
    let site = finding.site.redacted();
    let mut text = String::new();
    if !site.is_whole_file() {
        let lines = &site.text.as_str()[site.text.span(site.lines())];
        text += &format!("Flagged lines:\n{}\n", short(lines));
    }
    for edit in &finding.fix {
        let site = edit.site.redacted();
        let code = site.text.as_str();
        let lines = site.text.span(site.lines());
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
