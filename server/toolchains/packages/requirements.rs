//! Python's requirements, and pip's files of them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::spec::is_archive;
use base::path::{RepoPath, join};
use base::text::Text;

/// A name, extras, comparisons, and then only a marker, hashes or a comment.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let comparison = r"[<>=!~]=?=?[ \t]*[0-9][\w.*+!-]*";
    let pattern = format!(
        r#"^[ \t]*([A-Za-z0-9][\w.-]*)(?:[ \t]*\[[\w., -]*\])?[ \t]*?(?:[ \t]*\(?((?:{comparison})(?:[ \t]*,[ \t]*{comparison})*)\)?|())[ \t]*(?:;(?:[\w.<>=!~()'" \t*]|\b-\b)*)?(?:[ \t]*--hash[= ]\w+:\w+)*[ \t]*\\?(?:[ \t]#.*)?$"#
    );
    Regex::new(&pattern).expect("it is valid")
});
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
        let parts = REQUIREMENT.captures(text)?;
        let name = parts.get(1)?.as_str();
        let specifiers = parts.get(2).or(parts.get(3))?;
        let is_file = is_archive(name) || is_archive(specifiers.as_str());
        (!is_file).then(|| Self { name, specifiers: specifiers.range() })
    }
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
    let uncommented = text.lines().map(|line| {
        let comment = line
            .match_indices('#')
            .map(|(at, _)| at)
            .find(|at| line[..*at].chars().next_back().is_none_or(char::is_whitespace));
        line[..comment.unwrap_or(line.len())].trim()
    });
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
}
