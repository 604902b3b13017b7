//! The parts of a guide such as `AGENTS.md` that can bear on a review.
//!
//! Such a file is written for any agent, and much of it tells how to build, test and commit. Only
//! what is recognised as that, or as a tour of other code, is left out. Whatever speaks of reviews
//! is always kept.

use std::sync::LazyLock;

use regex::Regex;

use base::path::RepoPath;
use base::text::{Text, pattern};
use llm::estimate_tokens;

/// A file up to this size is sent whole.
const SHORT_TOKENS: u64 = 400;

static ABOUT_REVIEWS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(review(s|ers?|ing|ed)?|findings?|false (positives?|alarms?)|nit(pick)?s?|secondlook|intentional(ly)?|deliberate(ly)?|by design|on purpose|(not|n't|never) (be )?(report|flag|warn|complain)\w*)\b",
    )
});
static RULES_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(rules?|conventions?|style|guidelines?|polic(y|ies)|standards?|security|invariants?|compatib\w*|gotchas?|pitfalls?)\b",
    )
});
static WORKFLOW_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(commands?|runbooks?|set ?up|install(ing|ation)?|prerequisites|getting started|quick ?start|building|running|releas(es?|ing)|publishing|deploying|commits?|committing|pull requests?|PRs?|git|branch(es|ing)?|CI|continuous integration|(development|contribution|agent) workflows?|troubleshooting|validation (commands|routing|issues)|debugging|triag(e|ing)|benchmarking|commenting|pushing|resources)\b|^\W*(build|development|testing|tests)\W*$",
    )
});
static TOUR_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(overview|architecture|layout|structure|map|directories|folders|tech stack|organi[sz]ation)\b",
    )
});
static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(must|never|always|should|shall|do not|don't|may not|may only|avoid|prefer|ensure|make sure|requires?|needs? (to|an?)|ha(s|ve) to|forbidden|not allowed)\b|^\W*(keep|no|only|every|use|add|update|treat|preserve)\b",
    )
});
/// A demand on how an agent works, which no code can break.
static CHORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(re-?)?run(ning)?\W+(the |all |any )*(full )?(tests?|suite|lint\w*|format\w*|it|this|them)\b|\brun `|\b(rebase|force.push|commit (messages?|subjects?)|PR (titles?|descriptions?))\b|`(git|gh|npm|npx|pnpm|yarn|cargo|make|uv|pip|tox|bundle|rake|go|mvn|dotnet|composer|docker)[ `]",
    )
});
static SHELL_FENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\s*(```|~~~)+\s*(sh|bash|zsh|shell|console|powershell|pwsh|cmd)\b")
});
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(#{1,6})\s+(.*)"));
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([-*+]|\d+[.)])\s"));

/// How much of a long guide an agent gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuideExtent {
    /// All of it.
    Whole,
    /// What a change to these files could break or be judged by.
    ForReview,
    /// Only what it says about reviews, and about what is meant to be so.
    AboutReviews,
}

/// What a section is about, as its heading and those above it say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Reviews,
    Workflow,
    Tour,
    Other,
}

/// Whether each line of a guide is sent for a review of `files`.
pub fn kept_lines(text: &Text, extent: GuideExtent, files: &[RepoPath]) -> Vec<bool> {
    if extent == GuideExtent::Whole || estimate_tokens(text.as_str()) <= SHORT_TOKENS {
        return vec![true; text.line_count()];
    }
    let mut kept = vec![false; text.line_count()];
    // The headings above the current line: the level, line and topic of each.
    let mut headings: Vec<(usize, usize, Topic)> = Vec::new();
    // The paragraph that ends in a colon before a list or an example, and whether it is kept.
    let mut lead_in: Option<(std::ops::Range<usize>, bool)> = None;
    let mut line = 0;
    while line < text.line_count() {
        let first = text.line(line);
        let lines = line..passage_end(text, line);
        line = lines.end;
        if let Some(heading) = HEADING.captures(first) {
            let level = heading[1].len();
            headings.retain(|(outer, ..)| *outer < level);
            let outer = headings.last().map_or(Topic::Other, |(.., topic)| *topic);
            // The title names the whole file, not its first section.
            let is_title = level == 1 && lines.start == 0 && !ABOUT_REVIEWS.is_match(first);
            let topic = if is_title { Topic::Other } else { topic_of(&heading[2], outer) };
            headings.push((level, lines.start, topic));
            lead_in = None;
        } else if !first.trim().is_empty() {
            let passage = &text.as_str()[text.span(lines.clone())];
            let topic = headings.last().map_or(Topic::Other, |(.., topic)| *topic);
            let is_part = ITEM.is_match(first) || is_fence(first);
            lead_in = lead_in.filter(|_| is_part);
            let follows_kept = lead_in.as_ref().is_some_and(|(_, is_rule)| *is_rule);
            let is_kept = bears_on_review(passage, topic, extent, files)
                || (follows_kept && !SHELL_FENCE.is_match(first));
            if is_kept {
                kept[lines.clone()].fill(true);
                kept[lead_in.as_ref().map_or(0..0, |(lines, _)| lines.clone())].fill(true);
                for (_, line, _) in &headings {
                    kept[*line] = true;
                }
            }
            if !is_part && passage.trim_end().trim_end_matches('*').ends_with(':') {
                let is_rule = ABOUT_REVIEWS.is_match(passage) || DEMAND.is_match(passage);
                lead_in = Some((lines, is_kept && is_rule));
            }
        }
    }
    kept
}

/// The titles of the sections of which something is left out.
pub fn shortened_sections<'a>(text: &'a Text, kept: &[bool]) -> Vec<&'a str> {
    let (mut titles, mut title, mut line) = (Vec::new(), "its start", 0);
    while line < text.line_count() {
        match HEADING.captures(text.line(line)).and_then(|heading| heading.get(2)) {
            Some(heading) => title = heading.as_str(),
            None if !kept[line] && !text.line(line).trim().is_empty() => titles.push(title),
            None => {}
        }
        line = passage_end(text, line);
    }
    titles.dedup();
    titles
}

fn topic_of(heading: &str, outer: Topic) -> Topic {
    if outer == Topic::Reviews || ABOUT_REVIEWS.is_match(heading) {
        Topic::Reviews
    } else if RULES_HEADING.is_match(heading) {
        Topic::Other
    } else if outer != Topic::Other {
        outer
    } else if WORKFLOW_HEADING.is_match(heading) {
        Topic::Workflow
    } else if TOUR_HEADING.is_match(heading) {
        Topic::Tour
    } else {
        Topic::Other
    }
}

fn bears_on_review(passage: &str, topic: Topic, extent: GuideExtent, files: &[RepoPath]) -> bool {
    if topic == Topic::Reviews || (!is_fence(passage) && ABOUT_REVIEWS.is_match(passage)) {
        return true;
    }
    if extent == GuideExtent::AboutReviews || SHELL_FENCE.is_match(passage) {
        return false;
    }
    let is_demand = |sentence: &str| DEMAND.is_match(sentence) && !CHORE.is_match(sentence);
    let has_demand = !is_fence(passage) && passage.split(". ").any(is_demand);
    match topic {
        Topic::Workflow => has_demand,
        Topic::Tour => {
            has_demand || (!is_fence(passage) && files.iter().any(|it| names(passage, it)))
        }
        Topic::Reviews | Topic::Other => true,
    }
}

/// Whether a passage names a file, or the folder that it is in.
fn names(passage: &str, file: &RepoPath) -> bool {
    let folder = file.parent().unwrap_or_default();
    let is_folder = |(at, name): (usize, &str)| {
        !passage[at + name.len()..].starts_with(|letter: char| letter.is_alphanumeric())
    };
    passage.contains(file.file_name())
        || (!folder.as_str().is_empty()
            && passage.match_indices(&format!("{folder}/")).any(is_folder))
}

/// The line after the heading, paragraph, item of a list or block of code that starts at `start`.
fn passage_end(text: &Text, start: usize) -> usize {
    let first = text.line(start);
    let mut rest = start + 1..text.line_count();
    let end = if is_fence(first) {
        rest.find(|&line| is_fence(text.line(line))).map(|line| line + 1)
    } else if first.trim().is_empty() || HEADING.is_match(first) {
        Some(start + 1)
    } else {
        rest.find(|&line| {
            let line = text.line(line);
            line.trim().is_empty()
                || is_fence(line)
                || HEADING.is_match(line)
                || ITEM.is_match(line)
        })
    };
    end.unwrap_or(text.line_count())
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}
