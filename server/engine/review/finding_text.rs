//! How alike two findings read. Only clear cases are decided here; the verifier judges the rest.

use std::collections::BTreeSet;

use base::finding::{Finding, Span};
use base::text::clip;

const COMMON_WORDS: &str = "about after all also always and any are because been before but call \
    called calls can cannot change code could does each every for from function gets has have \
    here how instead into its line longer may method new not now one only other out same should \
    since some than that the their them then there these they this too use used uses value was \
    were what when where which while will with without would";
/// As much of a message as is stored with a dismissal.
pub const MESSAGE_CHARACTERS: usize = 400;
const STEM_LETTERS: usize = 6;
const LINES_AROUND: usize = 3;

pub type Stems = BTreeSet<String>;

#[derive(Clone, Copy)]
pub struct FindingText<'a> {
    pub category: &'a str,
    pub title: &'a str,
    pub message: &'a str,
}

impl<'a> FindingText<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        Self { category: &finding.category, title: &finding.title, message: &finding.message }
    }

    /// For two findings on the same code: whether they surely are one.
    pub fn repeats(self, other: Self) -> bool {
        let [own, others] = [self, other].map(|it| stems(&clip(it.message, MESSAGE_CHARACTERS)));
        pieces(self.title).eq(pieces(other.title))
            && (own == others || cosine(&own, &others) >= 0.5)
    }

    /// For two findings on the code at `site`: the best guess, for when no model has said. Names
    /// from that code count for nothing, since any two findings on it share them.
    pub fn seems_to_repeat(self, other: Self, site: &Span) -> bool {
        let lines = site.lines();
        let around = site.text.span(lines.start.saturating_sub(LINES_AROUND)..lines.end);
        let names = stems(&site.text.as_str()[around]);
        let shared = cosine(&(&self.stems() - &names), &(&other.stems() - &names));
        self.repeats(other) || shared >= if self.category == other.category { 0.3 } else { 0.6 }
    }

    pub fn likeness(self, other: Self) -> f64 {
        cosine(&self.stems(), &other.stems())
    }

    pub fn stems(self) -> Stems {
        stems(&format!("{} {}", self.title, self.message))
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase)
}

fn stems(text: &str) -> Stems {
    let is_telling =
        |word: &String| word.len() > 2 && !COMMON_WORDS.split(' ').any(|it| it == word);
    let stem = |word: String| {
        let endings = ["ing", "ed", "es", "s", "e"].into_iter();
        let bare = endings.filter_map(|ending| word.strip_suffix(ending)).find(|it| it.len() > 2);
        let mut letters: Vec<_> = bare.unwrap_or(&word).chars().collect();
        // "skipped" has lost its ending but not its second p.
        letters.dedup();
        letters.into_iter().take(STEM_LETTERS).collect()
    };
    pieces(text).filter(is_telling).map(stem).collect()
}

/// From 0, with no word in common, to 1.
pub fn cosine(one: &Stems, other: &Stems) -> f64 {
    one.intersection(other).count() as f64 / ((one.len() * other.len()).max(1) as f64).sqrt()
}
