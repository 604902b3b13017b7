//! The fresh agent that tries to refute one finding.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::bench::{Bench, Prompts, Role, tagged};
use super::claim::or_empty;
use super::dismissals::Dismissal;
use super::grounds::Grounds;
use super::wording::Wording;
use super::{excerpt, finder};
use crate::base::finding::{Edit, Finding, Severity};
use crate::base::secrets::redact;
use crate::base::store;
use crate::base::task::{Event, Job};
use crate::base::text::{clip, one_line};
use crate::gate::schema_for;
use crate::services::model::{Model, ModelError, ToolSpec};

const PROMPTS: Prompts =
    Prompts { system: include_str!("verifier.md"), on_rules: include_str!("verifier_rules.md") };
const CODE_TOKENS: u64 = 8_000;
const RULES_TOKENS: u64 = 8_000;
const REPORT_CHARACTERS: usize = 2_000;
const KNOWN_CHARACTERS: usize = 400;

pub struct Verifier<'a> {
    bench: &'a Bench<'a>,
    role: Role<'a>,
}

/// One finding, and the others that it may be the same as.
pub struct Case<'a> {
    pub finding: Finding,
    pub neighbours: Vec<Finding>,
    /// Dismissals on the same code.
    pub dismissed: Vec<&'a Dismissal>,
    /// A cached ruling has proved useless.
    pub is_retrial: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ruling {
    pub keep: bool,
    pub reason: String,
    pub same_as: Option<Twin>,
    pub severity: Option<Severity>,
    pub bad_fix: bool,
    /// Digests of the dismissals that the verifier was shown.
    dismissals: Vec<String>,
    grounds: Grounds,
}

/// By its digest.
#[derive(Clone, Serialize, Deserialize)]
pub enum Twin {
    Finding(String),
    Dismissal(String),
}

// Only `keep` is needed, so the rest is no reason to ask again.
#[derive(Deserialize, JsonSchema)]
struct Verdict {
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default, with = "String")]
    reason: String,
    keep: bool,
    #[serde(default, deserialize_with = "if_readable")]
    same_as: Option<usize>,
    #[serde(default, deserialize_with = "if_readable")]
    #[schemars(with = "Option<String>", extend("enum" = ["critical", "warning", "suggestion"]))]
    severity: Option<Severity>,
    #[serde(default, deserialize_with = "if_readable")]
    bad_fix: Option<bool>,
}

impl<'a> Verifier<'a> {
    pub fn new(bench: &'a Bench<'a>, model: &'a Model) -> Self {
        let ending = ToolSpec {
            name: "submit_verdict",
            description: "Ends the check of the finding.",
            parameters: schema_for::<Verdict>(),
        };
        Self { bench, role: bench.role(model, PROMPTS, ending) }
    }

    pub async fn judge(&self, job: &Job, case: &Case<'_>) -> Result<Ruling> {
        let bench = self.bench;
        let mut room = self.room(self.role.model.input_tokens_limit());
        let mut evidence = self.evidence(job, &case.finding, room);
        // Other findings and dismissals are left out of the key: they come and go at no cost.
        let key = store::digest([self.role.digest.as_str(), &evidence]);
        if let Some(ruling) = bench.cache.get::<Ruling>(&key).filter(|it| self.still_fits(it, case))
            && bench.witness.confirms(job, &ruling.grounds).await
        {
            return Ok(ruling);
        }

        job.emit(Event::Activity(format!("verifying {}", case.finding.site.location())));
        let mut precedents = bench.dismissals.similar_to(&case.finding);
        precedents.retain(|it| !case.dismissed.iter().any(|known| std::ptr::eq(*known, *it)));
        let context =
            [self.changed_files(), bench.commits(), case.known(), reasons(&precedents)].concat();
        let (verdict, calls): (Verdict, _) = loop {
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
        let ruling = Ruling {
            keep: verdict.keep,
            reason: one_line(&redact(&verdict.reason)),
            same_as: verdict.same_as.map_or_else(|| case.likely_twin(), |number| case.twin(number)),
            severity: verdict.severity,
            bad_fix: verdict.bad_fix == Some(true),
            dismissals: case.dismissed.iter().chain(&precedents).map(|it| it.digest()).collect(),
            grounds: Grounds::of_calls(&calls),
        };
        bench.cache.put(job, &key, &ruling);
        Ok(ruling)
    }

    /// A new dismissal on the same code has to be judged. A finding that was dropped with one in
    /// view must not stay dropped once that is undone, or under a gate that does not count it.
    fn still_fits(&self, ruling: &Ruling, case: &Case<'_>) -> bool {
        let stands = |digest: &String| self.bench.dismissals.with_digest(digest).is_some();
        !case.is_retrial
            && case.dismissed.iter().all(|it| ruling.dismissals.contains(&it.digest()))
            && (ruling.keep || ruling.dismissals.iter().all(stands))
    }

    /// The tokens for code. The rules get half as many, and the rest is for reads.
    fn room(&self, input_tokens: u64) -> u64 {
        (input_tokens.saturating_sub(self.role.preamble_tokens) / 3).min(RULES_TOKENS * 2)
    }

    fn evidence(&self, job: &Job, finding: &Finding, room: u64) -> String {
        let Bench { change, brief, .. } = self.bench;
        let rules =
            brief.rules.for_file(finding.backing.cause.as_ref().unwrap_or(&finding.site.path));
        let guidance = self.bench.guidance(job, &self.role, &rules, room / 2);
        format!(
            "{guidance}{}{}",
            report(finding),
            excerpt::of(change, finding, room.min(CODE_TOKENS))
        )
    }

    fn changed_files(&self) -> String {
        let paths: Vec<_> = self.bench.change.files.iter().map(|file| &file.path).collect();
        let names = finder::names(&paths);
        format!("\nThe change's files ({}), which git_diff shows: {names}\n\n", paths.len())
    }
}

impl Case<'_> {
    /// For when no verifier runs.
    pub fn ruling_by_wording(&self) -> Ruling {
        Ruling { keep: true, same_as: self.likely_twin(), ..Ruling::default() }
    }

    fn likely_twin(&self) -> Option<Twin> {
        let Finding { site, .. } = &self.finding;
        let seems_same = |other| Wording::of(&self.finding).seems_to_repeat(other, site);
        let dismissed = self.dismissed.iter().map(|it| seems_same(it.wording()));
        let found =
            self.neighbours.iter().map(|it| it.site.meets(site) && seems_same(Wording::of(it)));
        self.twin(dismissed.chain(found).position(|is_same| is_same)? + 1)
    }

    fn twin(&self, number: usize) -> Option<Twin> {
        let dismissed = self.dismissed.iter().map(|it| Twin::Dismissal(it.digest()));
        let found = self.neighbours.iter().map(|it| Twin::Finding(digest(it)));
        dismissed.chain(found).nth(number.checked_sub(1)?)
    }

    fn known(&self) -> String {
        let dismissed = self.dismissed.iter().map(|it| {
            format!("Dismissed by the author, on this code: {}{}", told(it.wording()), why(it))
        });
        let found = self
            .neighbours
            .iter()
            .map(|it| format!("Reported at {}: {}", it.site.location(), told(Wording::of(it))));
        let rows = dismissed.chain(found).zip(1..).map(|(row, number)| format!("{number}. {row}"));
        tagged("known", rows)
    }
}

/// Tells one finding from the others of this review and of the next.
pub fn digest(finding: &Finding) -> String {
    store::digest([finding.site.location().as_str(), &finding.source, &finding.title])
}

fn report(finding: &Finding) -> String {
    let Finding { severity, category, title, .. } = finding;
    let site = finding.site.redacted();
    let short = |text: &str| clip(&text.replace("\r\n", "\n"), REPORT_CHARACTERS).into_owned();
    let mut text = format!(
        "{} {category} at {}: {title}\n{}\n",
        severity.name(),
        site.location(),
        short(&finding.explanation())
    );
    for related in &finding.related {
        text += &format!("See {}: {}\n", related.site.location(), short(&related.message));
    }
    if !site.is_whole_file() {
        let lines = &site.text.as_str()[site.text.span(site.lines())];
        text += &format!("Flagged lines:\n{}\n", short(lines.trim_end()));
    }
    // Whole lines, or the first would seem to have lost its indentation.
    for Edit { site, replacement } in &finding.fix {
        let (code, lines) = (site.text.as_str(), site.text.span(site.lines()));
        let fixed =
            [&code[lines.start..site.range.start], replacement, &code[site.range.end..lines.end]];
        text +=
            &format!("With the suggested fix:\n{}\n", short(redact(&fixed.concat()).trim_end()));
    }
    format!("<finding>\n{text}</finding>\n\n")
}

fn reasons(precedents: &[&Dismissal]) -> String {
    let rows =
        precedents.iter().map(|it| format!("- In {}: {}{}", it.path, told(it.wording()), why(it)));
    tagged("dismissed_elsewhere", rows)
}

fn told(wording: Wording<'_>) -> String {
    clip(&one_line(&format!("{}. {}", wording.title, wording.message)), KNOWN_CHARACTERS)
        .into_owned()
}

fn why(dismissal: &Dismissal) -> String {
    match dismissal.reason.as_str() {
        "" => String::new(),
        reason => format!(" The author's reason: {}", clip(&one_line(reason), KNOWN_CHARACTERS)),
    }
}

fn if_readable<'de, D: Deserializer<'de>, T: std::str::FromStr>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(Value::deserialize(deserializer)?.to_string().trim_matches('"').parse().ok())
}
