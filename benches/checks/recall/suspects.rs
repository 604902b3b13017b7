//! A quick look at a commit's patch, so that few files have to be parsed.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::scratch::{Commit, Scratch};
use crate::source::{CONSTRUCTORS, Language};

/// A line that may begin a definition. It errs towards yes, since the parser has the last word.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\b(?:def|function|fn|func)\*?\s+(?:self\.|\([^)]*\)\s*|&)?(\w+)",
        r"\b(?:class|module|interface|trait|enum|type|struct|define)\s+(\w+)",
        r"^(?:export |pub\S* )?(?:const|let|var|static)\s+(\w+)",
        r"^(?:[\w.]+\.)?(\w+)\s*(?::[^=]+)?=",
        r"^[\w\s]*?\b([A-Z]\w+)\s*(?::[^=]+)?=",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// The same for languages in which no keyword announces a method.
static BARE_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^\s*(?:[\w<>\[\]*&:,?]+\s+)*[*&]*(?:\w+::)?(\w+)(?:<.*>)?\((?:.*[{,)]|.*\):.*)?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What the patch shows of one file's old text.
#[derive(Default)]
pub struct Excerpt {
    /// The names of the definitions whose first lines may have changed.
    headers: HashSet<String>,
    pub words: HashSet<String>,
}

impl Excerpt {
    /// Whether the file may have changed a definition that `user` had near its own changes.
    pub fn may_break(&self, user: &Self) -> bool {
        let mut names = self.headers.iter();
        names.any(|name| user.words.contains(name) || CONSTRUCTORS.contains(&name.as_str()))
    }
}

pub fn excerpts(
    scratch: &Scratch,
    commit: &Commit,
    paths: &[&str],
) -> Result<HashMap<String, Excerpt>> {
    let diff = ["-c", "core.quotePath=false", "--literal-pathspecs", "diff-tree", "-p", "-U10"];
    let output = scratch.git(&[&diff[..], &[&commit.parent, &commit.id, "--"], paths].concat())?;
    let files = output.split("\ndiff --git ").filter_map(|file| {
        let (path, hunks) = file.split_once("\n--- a/")?.1.split_once('\n')?;
        let path = path.trim_end_matches('\t');
        Some((path.to_owned(), excerpt(Language::of(path)?, hunks)))
    });
    Ok(files.collect())
}

fn excerpt(language: Language, hunks: &str) -> Excerpt {
    use Language::{Go, Php, Python, Ruby, Rust};
    let has_keywords = matches!(language, Python | Php | Ruby | Go | Rust);
    let header = |line: &str| {
        let found = HEADER.captures(line);
        let found = found.or_else(|| BARE_HEADER.captures(line).filter(|_| !has_keywords))?;
        found.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned())
    };
    let mut excerpt = Excerpt::default();
    // Unchanged lines that opened a parenthesis, which may be a parameter list still going on.
    let mut open = Vec::new();
    for (mark, line) in hunks.lines().skip(1).filter_map(|line| line.split_at_checked(1)) {
        match (mark, line.matches('(').count().cmp(&line.matches(')').count())) {
            ("-" | "+", _) => excerpt.headers.extend(open.drain(..).filter_map(header)),
            ("@", _) => open.clear(),
            (_, std::cmp::Ordering::Greater) => open.push(line),
            (_, std::cmp::Ordering::Less) => drop(open.pop()),
            _ => {}
        }
        if mark == "-" {
            excerpt.headers.extend(header(line));
        }
        if mark != "+" {
            excerpt.words.extend(words(line).map(str::to_owned));
        }
    }
    excerpt
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}
