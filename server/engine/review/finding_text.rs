//! How alike two findings read. Only clear cases are decided here; the verifier decides the rest.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::unspaced;
use base::finding::{Finding, Span};
use base::text::{clip, one_line, pattern};

const COMMON_WORDS: &str = "about after all also always and any are because been before but call \
    called calls can cannot change code could does each every for from function gets has have \
    here how instead into its line longer may method new not now one only other out same should \
    since some than that the their them then there these they this too use used uses value was \
    were what when where which while will with without would";
/// How much of a message is stored with a dismissal, and so can be compared.
pub const MESSAGE_CHARACTERS: usize = 400;
const STEM_LETTERS: usize = 6;
const LINES_AROUND: usize = 3;

/// A sentence with the space after it. In Thai, that space is all that ends one.
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r".+?(\. |[。！？] ?|\p{Thai} |$)"));

/// The stems of a text's words, without the common ones.
pub type Stems = BTreeSet<String>;

/// The words of a finding or a dismissal, for comparing it with another.
#[derive(Clone, Copy)]
pub struct FindingText<'a> {
    /// The kind of fault, such as `bug`.
    pub category: &'a str,
    /// The one-line summary.
    pub title: &'a str,
    /// The explanation.
    pub message: &'a str,
}

impl<'a> FindingText<'a> {
    /// Borrows the words of a finding.
    pub fn of(finding: &'a Finding) -> Self {
        Self { category: &finding.category, title: &finding.title, message: &finding.message }
    }

    /// Whether two findings on the same code surely are one.
    pub fn repeats(self, other: Self) -> bool {
        let are_alike = || {
            let [own, others] =
                [self, other].map(|text| stems(&clip(text.message, MESSAGE_CHARACTERS)));
            own == others || cosine(&own, &others) >= 0.5
        };
        let [own, others] = [self, other].map(|text| unspaced::spaced_out(text.title));
        pieces(&own).eq(pieces(&others)) && (self.message == other.message || are_alike())
    }

    /// Guesses whether two findings on the code at `site` are one, for when no model has said.
    /// Names from that code count for nothing, since any two findings on it share them.
    pub fn seems_to_repeat(self, other: Self, site: &Span) -> bool {
        let lines = site.lines();
        let around = site.text.span(lines.start.saturating_sub(LINES_AROUND)..lines.end);
        let names = stems(&site.text.as_str()[around]);
        let shared = cosine(&(&self.stems() - &names), &(&other.stems() - &names));
        let least = match (self.category == other.category, unspaced::occurs_in(self.title)) {
            (false, _) => 0.6,
            // The code's names are translated there, so they stay in. Two faults with one effect
            // then read alike, and only their titles tell them apart.
            (true, true) if !(self.title_is_in(other) && other.title_is_in(self)) => 0.5,
            (true, _) => 0.3,
        };
        self.repeats(other) || shared >= least
    }

    /// Whether over a third of the title's stems are among the other's words.
    fn title_is_in(self, other: Self) -> bool {
        let title = stems(self.title);
        title.intersection(&other.stems()).count() * 3 > title.len()
    }

    /// The title, and as many whole sentences of the message as fit in `characters`, on one line.
    pub fn summary(self, characters: usize) -> String {
        let mut summary =
            format!("{}.", clip(one_line(self.title).trim_end_matches(['.', '。']), characters));
        for sentence in SENTENCE.find_iter(&one_line(self.message)).map(|found| found.as_str()) {
            if summary.chars().count() + sentence.chars().count() > characters {
                break;
            }
            summary += &format!(" {}", sentence.trim_end());
        }
        summary
    }

    /// The stems of the title and the message.
    pub fn stems(self) -> Stems {
        stems(&format!("{} {}", self.title, self.message))
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|piece| !piece.is_empty())
        .map(str::to_lowercase)
}

fn stems(text: &str) -> Stems {
    let is_telling =
        |word: &String| word.len() > 2 && !COMMON_WORDS.split(' ').any(|common| common == word);
    let stem = |word: String| {
        let endings = ["ing", "ed", "es", "s", "e"].into_iter();
        let bare =
            endings.filter_map(|ending| word.strip_suffix(ending)).find(|bare| bare.len() > 2);
        let mut letters: Vec<_> = bare.unwrap_or(&word).chars().collect();
        // "skipped" has lost its ending but not its second p.
        letters.dedup();
        letters.into_iter().take(STEM_LETTERS).collect()
    };
    let spaced = unspaced::removed_from(text);
    pieces(&spaced).filter(is_telling).map(stem).chain(unspaced::stems(text)).collect()
}

/// The cosine similarity of two sets of stems: from 0, with no word in common, to 1.
pub fn cosine(one: &Stems, other: &Stems) -> f64 {
    one.intersection(other).count() as f64 / ((one.len() * other.len()).max(1) as f64).sqrt()
}
