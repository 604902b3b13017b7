//! A package as a person or a model names it, checked so that it names nothing else.

use std::sync::LazyLock;

use regex::Regex;

use super::{PackageManager, invalid};
use base::tool_error::ToolError;

/// A name, Python's extras, and a version or range after `@`, `:` or a comparison.
static SPEC: LazyLock<Regex> = LazyLock::new(|| {
    let word = "[A-Za-z0-9][A-Za-z0-9._-]*";
    let range = "[A-Za-z0-9^~<>=!*][A-Za-z0-9^~<>=!*.,|+ -]*";
    let pattern = format!(
        r"^(@?{word}(?:/{word})?)(\[{word}(?:,{word})*\])?(?:[@:]({range})|([<>=!~]{range}))?$"
    );
    Regex::new(&pattern).expect("it is valid")
});
/// npm and pip take a word with such an ending for a file.
const ARCHIVES: [&str; 12] =
    [".tgz", ".tar", ".gz", ".bz2", ".tbz", ".xz", ".txz", ".tlz", ".lz", ".lzma", ".zip", ".whl"];
const LONGEST: usize = 300;

/// A package's name with an optional version, checked to be no option, URL or path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageSpec {
    /// The package's name, with its scope or vendor.
    pub name: String,
    extras: String,
    /// A version or a range.
    pub version: Option<String>,
}

impl PackageSpec {
    /// Parses `NAME` or `NAME@VERSION`, in any manager's spelling, and refuses all else.
    pub fn parse(text: &str) -> Result<Self, ToolError> {
        let refused = || {
            invalid(format!(
                "{text:?} is not a package; give NAME or NAME@VERSION, and no option, URL or path"
            ))
        };
        let parts = SPEC.captures(text.trim()).filter(|_| text.len() <= LONGEST);
        let parts = parts.ok_or_else(refused)?;
        let part = |group| parts.get(group).map(|found| found.as_str().to_owned());
        let spec = Self {
            name: parts[1].to_owned(),
            extras: part(2).unwrap_or_default(),
            version: part(3).or(part(4)),
        };
        let is_file = is_archive(&spec.name) || spec.version.as_deref().is_some_and(is_archive);
        if is_file { Err(refused()) } else { Ok(spec) }
    }

    /// Fails unless the name has the form that `manager` expects. npm reads `a/b` as a repository
    /// on GitHub, and pip as a path.
    pub fn check(&self, manager: PackageManager) -> Result<(), ToolError> {
        let (has_scope, has_slash) = (self.name.starts_with('@'), self.name.contains('/'));
        let (fits, form) = match manager {
            PackageManager::Npm | PackageManager::Pnpm => {
                (has_scope == has_slash, "NAME or @SCOPE/NAME")
            }
            PackageManager::Composer => (has_slash && !has_scope, "VENDOR/NAME"),
            _ => (!has_scope && !has_slash, "a plain name"),
        };
        if fits && (self.extras.is_empty() || manager.is_python()) {
            return Ok(());
        }
        let Self { name, extras, .. } = self;
        let manager = manager.name();
        Err(invalid(format!("`{name}{extras}` is no package for {manager}; give {form}")))
    }

    /// The package as one argument, in the spelling that the manager's command line wants.
    pub(super) fn word(&self, manager: PackageManager) -> String {
        let Self { name, extras, version } = self;
        let is_npm = matches!(manager, PackageManager::Npm | PackageManager::Pnpm);
        let Some(version) = version.as_ref().filter(|version| is_npm || *version != "latest")
        else {
            return format!("{name}{extras}");
        };
        let joint = match manager {
            PackageManager::Composer => ":",
            PackageManager::Uv | PackageManager::Pip
                if version.starts_with(['<', '>', '=', '!', '~']) =>
            {
                ""
            }
            PackageManager::Uv | PackageManager::Pip => "==",
            _ => "@",
        };
        format!("{name}{extras}{joint}{version}")
    }
}

/// Whether npm or pip would take this word for the name of an archive.
pub(super) fn is_archive(word: &str) -> bool {
    let word = word.trim().to_lowercase();
    ARCHIVES.iter().any(|ending| word.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(manager: PackageManager, text: &str) -> Option<String> {
        let spec = PackageSpec::parse(text).ok()?;
        spec.check(manager).ok().map(|()| spec.word(manager))
    }

    #[test]
    fn each_manager_gets_its_own_spelling() {
        for (manager, text, expected) in [
            (PackageManager::Npm, "@scope/name@^1 || ^2", "@scope/name@^1 || ^2"),
            (PackageManager::Composer, "acme/log@^3.0", "acme/log:^3.0"),
            (PackageManager::Cargo, " serde@latest ", "serde"),
            (PackageManager::Uv, "httpx[http2]>=0.27,<1", "httpx[http2]>=0.27,<1"),
            (PackageManager::Pip, "Django@5.1", "Django==5.1"),
        ] {
            assert_eq!(word(manager, text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn nothing_but_a_package_of_the_registry_gets_through() {
        let texts = "--global -e . ../a /a a/b a.tgz a@1.TGZ a.whl a@. a@file:b a@npm:b@1 \
                     a@github:b/c git+ssh://h/a a@b/c https://h/a a;b $(a) {home} a@b#c";
        for text in texts.split_whitespace().chain(["", "a b", "a\n--b", "a @ b"]) {
            for manager in [PackageManager::Npm, PackageManager::Cargo, PackageManager::Pip] {
                assert_eq!(word(manager, text), None, "{text}");
            }
        }
    }
}
