//! Python's requirements, and pip's files of them.
//!
//! `pep508_rs` and `pep440_rs` read a requirement. It is cut up here first, because an upgrade must
//! know where its comparisons are, and because pip allows options on the line.

use std::ops::Range;

use pep508_rs::VerbatimUrl;

use super::spec::is_archive;
use super::version::comparison;
use base::path::{RepoPath, join};
use base::text::Text;

/// These choose where packages come from, and make pip build nothing.
const INDEX_OPTIONS: [&str; 7] = [
    "--index-url",
    "-i",
    "--extra-index-url",
    "--find-links",
    "-f",
    "--trusted-host",
    "--no-index",
];
/// Parsing a marker takes stack for each open bracket.
const LONGEST_MARKER: usize = 500;
const INCLUDES: [&str; 2] = ["-r", "--requirement"];
const CONSTRAINTS: [&str; 2] = ["-c", "--constraint"];

/// A Python requirement that names a package of an index, and no URL or path.
pub struct Requirement<'a> {
    /// The package's name.
    pub name: &'a str,
    /// The bytes of the parsed text where its comparisons are, or would be.
    pub specifiers: Range<usize>,
}

/// What one line of a file asks for.
pub enum RequirementLine {
    /// A package of an index: the whole line, without its comment.
    Requirement(String),
    /// An option that chooses where packages come from, and its value if it has one.
    Index(Vec<String>),
    /// Another file of requirements, named with `-r`.
    Include(String),
    /// A file of constraints, named with `-c`.
    Constraint(String),
    /// A path, a URL or another option, any of which can make pip run a build.
    Other(String),
}

impl<'a> Requirement<'a> {
    /// Parses one requirement. `None` for anything else, such as a URL, a path or an option.
    pub fn parse(text: &'a str) -> Option<Self> {
        let code = without_comment(text).trim_end();
        let code = code.strip_suffix('\\').unwrap_or(code);
        if !code.chars().all(|character| character == '\t' || matches!(character, ' '..='~')) {
            return None;
        }
        // pip takes a word that starts with `-` for an option, even between quotes.
        let (code, options) = code.split_at(start_of_word(code, '-'));
        let (code, marker) = code.split_at(code.find(';').unwrap_or(code.len()));
        let code = code.trim_end();
        let head = code.split(['(', '<', '>', '=', '!', '~']).next()?.trim_end();
        let name = head.split('[').next()?.trim();
        let rest = &code[head.len()..];

        let opened = rest.trim_start().trim_start_matches('(').trim_start();
        let specifiers = opened.trim_end_matches(')').trim_end();
        let are_comparisons =
            rest.is_empty() || specifiers.split(',').all(|clause| comparison(clause).is_some());
        let is_file = is_archive(name) || is_archive(specifiers);
        if is_file || !are_comparisons || !are_hashes(options) || !names_a_package(head, marker) {
            return None;
        }
        let start = code.len() - opened.len();
        Some(Self { name, specifiers: start..start + specifiers.len() })
    }
}

/// Whether a name with its extras, and the marker after it, follow PEP 508 and hold no URL or path.
fn names_a_package(head: &str, marker: &str) -> bool {
    // `pep508_rs` panics on a name or an extra that ends in punctuation, and on `~=` between strings.
    let mut words = head
        .split(|character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character));
    !words.any(|word| word.ends_with(['-', '_', '.']))
        && marker.len() <= LONGEST_MARKER
        && !marker.contains(['/', '\\', '$'])
        && format!("{head} {}", marker.replace("~=", "=="))
            .parse::<pep508_rs::Requirement<VerbatimUrl>>()
            .is_ok_and(|requirement| requirement.version_or_url.is_none())
}

/// Whether a text holds nothing but options such as `--hash=sha256:ab`.
fn are_hashes(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.chars().all(|character| character.is_alphanumeric() || character == '_')
    };
    let mut options = text.split("--hash");
    options.next() == Some("")
        && options.all(|value| {
            let parts =
                value.strip_prefix(['=', ' ']).and_then(|hash| hash.trim_end().split_once(':'));
            parts.is_some_and(|(algorithm, digest)| is_word(algorithm) && is_word(digest))
        })
}

/// A line up to the first `#` that starts a word.
fn without_comment(line: &str) -> &str {
    &line[..start_of_word(line, '#')]
}

/// Where the first word that starts with `mark` is, or else the end of the line.
fn start_of_word(line: &str, mark: char) -> usize {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    line.match_indices(mark).map(|(at, _)| at).find(starts_word).unwrap_or(line.len())
}

/// The folder whose requirements this file lists, if its name says that it lists any.
pub fn owner(file: &RepoPath) -> Option<RepoPath> {
    let (folder, name) = (file.parent()?, file.file_name().to_lowercase());
    let stem = name.strip_suffix(".txt")?;
    if folder.file_name() == "requirements" {
        return folder.parent();
    }
    (stem.starts_with("requirements") || stem.ends_with("requirements")).then_some(folder)
}

/// The files in the repository that this one takes requirements from.
pub fn included(file: &RepoPath, text: &Text) -> Vec<RepoPath> {
    let names = lines(text).into_iter().filter_map(|line| match line {
        RequirementLine::Include(name) => Some(name),
        _ => None,
    });
    names.filter_map(|name| beside(file, &name)).collect()
}

/// Resolves `name` from the folder of `file`. `None` if it lies outside the repository.
pub fn beside(file: &RepoPath, name: &str) -> Option<RepoPath> {
    RepoPath::new(join(file.parent()?.as_str(), name)?).ok()
}

/// Parses a requirements file. Comments and blank lines are dropped, and continued lines joined.
pub fn lines(text: &Text) -> Vec<RequirementLine> {
    let uncommented = text.lines().map(|line| without_comment(line).trim());
    let joined = uncommented.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    joined.lines().map(str::trim).filter(|line| !line.is_empty()).map(classify).collect()
}

fn classify(line: &str) -> RequirementLine {
    let (option, value) = line.split_once([' ', '\t', '=']).unwrap_or((line, ""));
    let value = value.trim();
    match option {
        _ if Requirement::parse(line).is_some() => RequirementLine::Requirement(line.to_owned()),
        _ if value.contains(char::is_whitespace) || value.starts_with('-') => {
            RequirementLine::Other(line.to_owned())
        }
        _ if INCLUDES.contains(&option) => RequirementLine::Include(value.to_owned()),
        _ if CONSTRAINTS.contains(&option) => RequirementLine::Constraint(value.to_owned()),
        _ if INDEX_OPTIONS.contains(&option) && value.is_empty() == (option == "--no-index") => {
            RequirementLine::Index(
                [option, value]
                    .iter()
                    .filter(|word| !word.is_empty())
                    .map(|&word| word.into())
                    .collect(),
            )
        }
        _ => RequirementLine::Other(line.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_of_an_index_is_a_requirement() {
        for (line, specifiers) in [
            ("Django", Some("")),
            ("httpx[http2] >= 0.27, <1  # why", Some(">= 0.27, <1")),
            ("six (==1.16.0) ; python_version < '3.12'", Some("==1.16.0")),
            ("six==1.16.0 --hash=sha256:ab \\", Some("==1.16.0")),
            ("six==1 --no-binary=:all:", None),
            ("six; os_name == 'a' --no-binary six", None),
            ("six; os_name == 'a' -e .", None),
            ("six; os_name == 'a --no-binary six'", None),
            ("six[a -e .]", None),
            ("six==1 --hash=sha256:ab -e .", None),
            ("six==1+a.zip", None),
            ("six seven", None),
            ("six >=1.*", Some(">=1.*")),
            ("six- >=1", None),
            ("six[a-]", None),
            ("six; 'a' ~= os_name", Some("")),
            ("six; no_such_marker == 'a'", None),
            ("six @ https://host/six.zip", None),
            ("six-1.tar.gz", None),
            ("./six", None),
            ("-e .", None),
        ] {
            assert_eq!(
                Requirement::parse(line).map(|requirement| &line[requirement.specifiers]),
                specifiers,
                "{line}"
            );
        }
    }

    #[test]
    fn any_line_is_read_without_a_panic() {
        let value = r"(python_version|python_full_version|extra|os_name|'[3.*a+! ]{0,5}')";
        let test = format!(r" ?\(?{value} ?(==|~=|<=|>|!=|===| in | not in ) ?{value}\)?");
        let head = r"[a1._ -]{1,3}(\[[a,_ -]{0,4}\])?([=<>~!@(]{1,2}[1.*a ]{0,4})?";
        let lines = proptest::string::string_regex(&format!("({head}|a);{test}( or {test})?"));
        strategies::check(2_000, lines.unwrap(), |line| {
            if let Some(requirement) = Requirement::parse(line) {
                assert!(line.trim_start().starts_with(requirement.name));
                assert!(line.get(requirement.specifiers).is_some());
            }
        });
    }

    #[test]
    fn missing_comparisons_belong_after_the_extras() {
        let requirement = Requirement::parse(" httpx [http2] ; os_name == 'a-b'").unwrap();
        assert_eq!((requirement.name, requirement.specifiers), ("httpx", 14..14));
    }
}
