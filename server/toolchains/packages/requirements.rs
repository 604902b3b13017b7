//! Python's requirements, and pip's files of them.
//!
//! `pep440_rs` reads the comparisons. The parts around them are split here, because an upgrade must
//! know their positions, and because pip allows options on the line, which PEP 508 does not know.

use std::ops::Range;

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
        let (code, hashes) = code.split_at(code.find("--hash").unwrap_or(code.len()));
        let (code, marker) = code.split_once(';').unwrap_or((code, ""));
        let code = code.trim_end();
        let (name, rest) = name_and_rest(code.trim_start())?;

        let opened = rest.trim_start().trim_start_matches('(').trim_start();
        let specifiers = opened.trim_end_matches(')').trim_end();
        let are_comparisons =
            rest.is_empty() || specifiers.split(',').all(|clause| comparison(clause).is_some());
        let is_file = is_archive(name) || is_archive(specifiers);
        if is_file || !are_comparisons || !is_plain_marker(marker) || !are_hashes(hashes) {
            return None;
        }
        let start = code.len() - opened.len();
        Some(Self { name, specifiers: start..start + specifiers.len() })
    }
}

/// Splits a requirement into its name, and what follows the name and the extras.
fn name_and_rest(code: &str) -> Option<(&str, &str)> {
    let is_of_name = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let rest = code.trim_start_matches(is_of_name);
    let name = code.strip_suffix(rest).filter(|name| name.starts_with(char::is_alphanumeric))?;
    let Some(opened) = rest.trim_start().strip_prefix('[') else { return Some((name, rest)) };
    let (extras, rest) = opened.split_once(']')?;
    let is_extra = |extra: &str| !extra.starts_with('-') && extra.chars().all(is_of_name);
    extras.split([',', ' ']).all(is_extra).then_some((name, rest))
}

/// Whether a marker holds no path and no option. pip takes a word that starts with `-` for an
/// option even between quotes, where PEP 508 allows it.
fn is_plain_marker(marker: &str) -> bool {
    let is_of_word = |character: char| character.is_alphanumeric() || character == '_';
    let is_allowed = |character| is_of_word(character) || ".<>=!~()'\"* \t-".contains(character);
    let joins_words = |(at, _): (usize, &str)| {
        marker[..at].ends_with(is_of_word) && marker[at + 1..].starts_with(is_of_word)
    };
    marker.chars().all(is_allowed) && marker.match_indices('-').all(joins_words)
}

/// Whether a text holds nothing but options such as `--hash=sha256:ab`.
fn are_hashes(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.chars().all(|character| character.is_alphanumeric() || character == '_')
    };
    text.split("--hash").skip(1).all(|value| {
        let parts = value.strip_prefix(['=', ' ']).and_then(|hash| hash.trim_end().split_once(':'));
        parts.is_some_and(|(algorithm, digest)| is_word(algorithm) && is_word(digest))
    })
}

/// A line up to the first `#` that starts a word.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let comment = line.match_indices('#').map(|(at, _)| at).find(starts_word);
    &line[..comment.unwrap_or(line.len())]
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
            ("six- >=1.*", Some(">=1.*")),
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
    fn missing_comparisons_belong_after_the_extras() {
        let requirement = Requirement::parse(" httpx [http2] ; os_name == 'a-b'").unwrap();
        assert_eq!((requirement.name, requirement.specifiers), ("httpx", 14..14));
    }
}
