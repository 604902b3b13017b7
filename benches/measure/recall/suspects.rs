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
pub struct Excerpt {
    /// The names of the definitions whose first lines may have changed.
    headers: HashSet<String>,
    /// The words on the lines that changed, or that open a parenthesis around a change.
    pub words: HashSet<String>,
}

impl Excerpt {
    /// Whether the file may have changed a definition whose use `user` changed.
    pub fn may_break(&self, user: &Self) -> bool {
        !self.headers.is_disjoint(&user.words)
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
    let mut excerpts: HashMap<_, _> = files.collect();
    for (path, Excerpt { headers, .. }) in &mut excerpts {
        // Callers name the class, which the patch need not show.
        if CONSTRUCTORS.iter().any(|name| headers.contains(*name)) {
            let text = scratch.git(&["cat-file", "blob", &format!("{}:{path}", commit.parent)])?;
            headers.extend(text.split("class ").filter_map(|it| words(it).next().map(Into::into)));
        }
    }
    Ok(excerpts)
}

fn excerpt(language: Language, hunks: &str) -> Excerpt {
    use Language::{Go, Php, Python, Ruby, Rust};
    let has_keywords = matches!(language, Python | Php | Ruby | Go | Rust);
    let header = |line: &str| {
        let found = HEADER.captures(line);
        let found = found.or_else(|| BARE_HEADER.captures(line).filter(|_| !has_keywords))?;
        found.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned())
    };
    let mut changed = Vec::new();
    // Unchanged lines that opened a parenthesis, which may be a list that a later line changes.
    let mut open = Vec::new();
    for (mark, line) in hunks.lines().skip(1).filter_map(|line| line.split_at_checked(1)) {
        match (mark, line.matches('(').count().cmp(&line.matches(')').count())) {
            ("-", _) => changed.extend(open.drain(..).chain([line])),
            ("+", _) => changed.append(&mut open),
            ("@", _) => open.clear(),
            (_, std::cmp::Ordering::Greater) => open.push(line),
            (_, std::cmp::Ordering::Less) => drop(open.pop()),
            _ => {}
        }
    }
    Excerpt {
        headers: changed.iter().copied().filter_map(header).collect(),
        words: changed.into_iter().flat_map(words).map(str::to_owned).collect(),
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}
