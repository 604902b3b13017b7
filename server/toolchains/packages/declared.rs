//! The direct dependencies that a project takes from a registry, and where its manifests say so.

use std::ops::Range;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;
use toml_edit::{Document, Item};

use super::requirements::Requirement;
use super::{PackageManager, PackageSpec, Project, Version, invalid};
use base::path::RepoPath;
use base::text::Text;

const CARGO_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// One mention of a direct dependency in a manifest. A package may have several.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The package's name in the registry.
    pub name: String,
    /// The versions that it allows.
    pub requirement: String,
    /// The manifest that mentions it.
    pub file: RepoPath,
    /// The bytes of `file` that hold `requirement`.
    pub range: Range<usize>,
    /// What the code calls it, which Cargo lets a manifest choose.
    pub alias: String,
}

/// The alias and name of each dependency in a manifest, and the byte range of its requirement.
type Mentions = Vec<(String, String, Range<usize>)>;

impl Project {
    /// The direct dependencies that the manifests take from a registry.
    pub fn dependencies(&self) -> Result<Vec<Dependency>> {
        let mut all = Vec::new();
        for (file, text) in &self.manifests {
            let mentions = match (self.manager, file.file_name()) {
                (PackageManager::Composer, _) => in_json(text, &["require", "require-dev"]),
                (PackageManager::Npm | PackageManager::Pnpm, _) => {
                    in_json(text, &["dependencies", "devDependencies", "optionalDependencies"])
                }
                (PackageManager::Cargo, _) => in_cargo(text),
                (_, "pyproject.toml") => in_pyproject(self.manager, text),
                _ => Ok(in_requirements(text)),
            };
            let mentions = mentions.map_err(|cause| invalid(format!("mend {file}: {cause}")))?;
            all.extend(mentions.into_iter().map(|(alias, name, range)| {
                let requirement = text.as_str()[range.clone()].to_owned();
                Dependency { name, requirement, file: file.clone(), range, alias }
            }));
        }
        all.retain(|dependency| !self.members.contains(&dependency.name));
        // The names go into commands. This also drops what Composer calls `php` and `ext-json`.
        all.retain(|dependency| {
            PackageSpec::parse(&dependency.name)
                .is_ok_and(|spec| spec.name == dependency.name && spec.check(self.manager).is_ok())
        });
        Ok(all)
    }

    /// Whether a Python requirement has a marker, such as `; sys_platform == "win32"`.
    pub(super) fn is_conditional(&self, dependency: &Dependency) -> bool {
        self.manifests.iter().filter(|(file, _)| *file == dependency.file).any(|(_, text)| {
            let rest = &text.as_str()[dependency.range.end..];
            rest.trim_start_matches([' ', '\t', ')']).starts_with(';')
        })
    }

    /// The manifests' mentions of the package `name`.
    pub fn mentions_of(&self, name: &str) -> Result<Vec<Dependency>> {
        let mut all = self.dependencies()?;
        all.retain(|dependency| self.manager.equates(&dependency.name, name));
        Ok(all)
    }
}

impl Dependency {
    /// The requirement for `target`, which may be as short as `2`, in the style of the present one.
    /// With `is_limit`, it must not allow a later series.
    pub fn raised(&self, manager: PackageManager, target: &str, is_limit: bool) -> String {
        let old = self.requirement.trim();
        let is_single = !old.contains([',', '|', '*', 'x']) && old.split_whitespace().count() < 3;
        let number = old.find(|character: char| character.is_ascii_digit()).filter(|_| is_single);
        let operator = number.map(|at| old[..at].trim());
        let is_short = is_limit && target.matches('.').count() < 2;
        if !manager.is_python() {
            return match operator {
                Some(kept @ ("^" | "~")) => format!("{kept}{target}"),
                Some("") if manager == PackageManager::Cargo => target.to_owned(),
                Some(kept @ ("" | "=" | "v")) if !is_short => format!("{kept}{target}"),
                _ => format!("^{target}"),
            };
        }
        match (operator, Version::parse(target)) {
            (Some("=="), _) if is_short => format!("=={target}.*"),
            (Some("=="), _) => format!("=={target}"),
            (_, Some(version)) if is_limit || old.contains(['<', '~', '*']) => {
                format!(">={target},<{}", version.next_series())
            }
            _ => format!(">={target}"),
        }
    }
}

fn in_json(text: &Text, sections: &[&str]) -> Result<Mentions> {
    let manifest: Value = serde_json::from_str(text.as_str())?;
    let mut mentions = Mentions::new();
    let spans = spans_of(text.as_str(), sections)?;
    for (name, requirement) in
        sections.iter().filter_map(|section| manifest[section].as_object()).flatten()
    {
        // A colon or a slash makes it a path, a repository or an alias. A catalog is pnpm's list of
        // ordinary requirements.
        let is_usual = |value: &&str| value.starts_with("catalog:") || !value.contains([':', '/']);
        let Some(requirement) = requirement.as_str().filter(is_usual) else { continue };
        let key = regex::escape(name).replace('/', r"\\?/");
        let entry = Regex::new(&format!(r#""{key}"\s*:\s*"({})""#, regex::escape(requirement)))?;
        for found in entry.captures_iter(text.as_str()).filter_map(|captures| captures.get(1)) {
            if spans.iter().any(|span| span.contains(&found.start()))
                && !mentions.iter().any(|(_, _, known)| *known == found.range())
            {
                mentions.push((name.clone(), name.clone(), found.range()));
            }
        }
    }
    Ok(mentions)
}

/// Where these top-level objects are. `peerDependencies` or `overrides` may repeat their entries.
fn spans_of(json: &str, sections: &[&str]) -> Result<Vec<Range<usize>>> {
    let mut spans = Vec::new();
    let mut depth = 0_usize;
    let mut key = "";
    let mut start = 0;
    for token in Regex::new(r#""(?:[^"\\]|\\.)*"|[{}]"#)?.find_iter(json) {
        match token.as_str() {
            "{" => depth += 1,
            "}" => {
                depth = depth.saturating_sub(1);
                spans.extend((depth == 1 && sections.contains(&key)).then(|| start..token.end()));
            }
            string if depth == 1 => (key, start) = (string.trim_matches('"'), token.end()),
            _ => {}
        }
    }
    Ok(spans)
}

fn in_cargo(text: &Text) -> Result<Mentions> {
    let manifest = Document::parse(text.as_str())?;
    let top = manifest.as_item();
    let targets = entries(top.get("target")).map(|(_, target)| target);
    let owners = [top].into_iter().chain(top.get("workspace")).chain(targets);
    let tables = owners.flat_map(|owner| CARGO_TABLES.map(|name| owner.get(name)));
    let mentions = tables.flat_map(entries).filter_map(|(alias, entry)| {
        let is_local = entry.get("path").or(entry.get("git")).is_some();
        let version = if entry.is_str() { entry } else { entry.get("version")? };
        let name = entry.get("package").and_then(Item::as_str).unwrap_or(alias);
        let range = unquoted(text, version.as_value()?).filter(|_| !is_local)?;
        Some((alias.to_owned(), name.to_owned(), range))
    });
    Ok(mentions.collect())
}

fn in_pyproject(manager: PackageManager, text: &Text) -> Result<Mentions> {
    let manifest = Document::parse(text.as_str())?;
    let at = |keys: &[&str]| keys.iter().try_fold(manifest.as_item(), |item, key| item.get(key));
    let groups = [at(&["project", "optional-dependencies"]), at(&["dependency-groups"])];
    let lists = [at(&["project", "dependencies"]), at(&["tool", "uv", "dev-dependencies"])];
    let lists = lists
        .into_iter()
        .flatten()
        .chain(groups.into_iter().flat_map(entries).map(|group| group.1));
    let is_local = |name: &str| {
        let mut sources = entries(at(&["tool", "uv", "sources"]));
        let own = at(&["project", "name"]).and_then(Item::as_str).unwrap_or_default();
        manager.equates(own, name)
            || sources
                .any(|(key, source)| manager.equates(key, name) && source.get("index").is_none())
    };
    let mentions = lists.filter_map(Item::as_array).flatten().filter_map(|value| {
        let range = unquoted(text, value)?;
        // A marker may hold escaped quotes.
        let before_marker = text.as_str()[range.clone()].split(';').next()?;
        mention(before_marker, range.start).filter(|(_, name, _)| !is_local(name))
    });
    Ok(mentions.collect())
}

fn in_requirements(text: &Text) -> Mentions {
    let lines =
        (0..text.line_count()).map(|line| (text.line(line), text.span(line..line + 1).start));
    lines.filter_map(|(line, start)| mention(line, start)).collect()
}

fn mention(requirement: &str, start: usize) -> Option<(String, String, Range<usize>)> {
    let Requirement { name, specifiers } = Requirement::parse(requirement)?;
    Some((name.to_owned(), name.to_owned(), start + specifiers.start..start + specifiers.end))
}

fn entries(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    table.and_then(Item::as_table_like).into_iter().flat_map(toml_edit::TableLike::iter)
}

fn unquoted(text: &Text, string: &toml_edit::Value) -> Option<Range<usize>> {
    let span = string.span().filter(|_| string.is_str())?;
    let written = &text.as_str()[span.clone()];
    let quotes = if written.starts_with("'''") || written.starts_with("\"\"\"") { 3 } else { 1 };
    Some(span.start + quotes..span.end - quotes)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// The manifest with each of its requirements raised to 2.1.0.
    fn raised(manager: PackageManager, name: &str, text: &str) -> String {
        let text = Arc::new(Text::new(text));
        let folder = RepoPath::default();
        let manifests = vec![(RepoPath::new(name).unwrap(), Arc::clone(&text))];
        let project = Project {
            manager,
            top: folder.clone(),
            folder,
            manifests,
            lock: None,
            members: Vec::new(),
        };
        let mut all = project.dependencies().unwrap();
        all.sort_by_key(|dependency| dependency.range.start);
        let new: Vec<_> =
            all.iter().map(|dependency| dependency.raised(manager, "2.1.0", false)).collect();
        let edits =
            all.iter().zip(&new).map(|(dependency, new)| (dependency.range.clone(), new.as_str()));
        text.edited(edits).as_str().to_owned()
    }

    #[test]
    fn a_requirement_keeps_its_style_and_what_is_no_registrys_is_left_alone() {
        for (manager, name, before, after) in [
            (
                PackageManager::Npm,
                "package.json",
                r#"{"dependencies": {"a": "~1.0.0", "b" : "1.0.0", "c": "file:c", "d": "1.x"}}"#,
                r#"{"dependencies": {"a": "~2.1.0", "b" : "2.1.0", "c": "file:c", "d": "^2.1.0"}}"#,
            ),
            (
                PackageManager::Npm,
                "package.json",
                r#"{"x": {"dependencies": {"a": "^1"}, "y": "\"}"}, "devDependencies": {"a": "^1"}, "peerDependencies": {"a": "^1"}}"#,
                r#"{"x": {"dependencies": {"a": "^1"}, "y": "\"}"}, "devDependencies": {"a": "^2.1.0"}, "peerDependencies": {"a": "^1"}}"#,
            ),
            (
                PackageManager::Composer,
                "composer.json",
                r#"{"require": {"php": "^8", "a\/b": "^1 || ^0.9"}}"#,
                r#"{"require": {"php": "^8", "a\/b": "^2.1.0"}}"#,
            ),
            (
                PackageManager::Cargo,
                "Cargo.toml",
                "[workspace.dependencies]\r\na = '1'\r\nb = { version = \"1\", path = 'b' }\r\n[target.'cfg(unix)'.dependencies.c]\r\nversion = \"=1.0.0\"\r\n",
                "[workspace.dependencies]\r\na = '2.1.0'\r\nb = { version = \"1\", path = 'b' }\r\n[target.'cfg(unix)'.dependencies.c]\r\nversion = \"=2.1.0\"\r\n",
            ),
            (
                PackageManager::Uv,
                "pyproject.toml",
                "project.dependencies = [\"a[x]>=1,<2; os_name == \\\"nt\\\"\", 'b']\ntool.uv.sources.b.path = 'b'\n",
                "project.dependencies = [\"a[x]>=2.1.0,<3; os_name == \\\"nt\\\"\", 'b']\ntool.uv.sources.b.path = 'b'\n",
            ),
            (
                PackageManager::Pip,
                "requirements.txt",
                "# a\r\nA == 1.0  # why\r\n-e .\r\nb # any\r\nc",
                "# a\r\nA ==2.1.0  # why\r\n-e .\r\nb>=2.1.0 # any\r\nc>=2.1.0",
            ),
        ] {
            assert_eq!(raised(manager, name, before), after);
        }
    }
}
