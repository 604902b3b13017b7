//! Files that a change takes out of git because a build now makes them.

use anyhow::Result;

use super::definition_change::DefinitionChange;
use super::file::occurrences;
use super::resolver::old_path;
use super::sources::Sources;
use base::path::RepoPath;
use base::text::Text;
use repo::{Change, FileChange};

/// Parts of the names of files that say how to build, in lower case.
const BUILD_FILES: &str = "cmake makefile meson.build configure. build.rs build.gradle build.bazel \
    pom.xml pyproject.toml setup.py setup.cfg rakefile extconf.rb .props .targets .mk";
/// The extensions of templates and grammars, from which a file of the same name is made.
const SOURCES: &[&str] =
    &["in", "cmake", "cmakein", "meson", "y", "yy", "l", "ll", "rl", "tt", "resx"];

/// Drops the definitions of such files.
pub async fn leave_out(
    change: &Change,
    sources: &Sources,
    mut definitions: Vec<DefinitionChange>,
) -> Result<Vec<DefinitionChange>> {
    let changed = change.with_generated_files();
    let builds: Vec<_> = changed.iter().filter(|file| is_build_file(&file.path)).collect();
    let edits_ignores = changed.iter().any(|file| file.path.file_name() == ".gitignore");
    for file in changed.iter().filter(|file| file.new.is_none() || file.renamed_from.is_some()) {
        let path = old_path(file);
        let is_deleted = file.new.is_none();
        let may_be_ignored = edits_ignores || change.machine_made.iter().any(|it| it.path == *path);
        if (is_deleted && path.folders().any(|folder| folder == "dist"))
            || builds.iter().any(|build| gains_mention(build, path))
            || has_source(&sources.paths, path)
            || (may_be_ignored && change.new.has_ignore_pattern_for(path).await?)
        {
            definitions.retain(|definition| definition.old_path != *path);
        }
    }
    Ok(definitions)
}

fn is_build_file(path: &RepoPath) -> bool {
    let name = path.file_name().to_lowercase();
    BUILD_FILES.split_whitespace().any(|part| name.contains(part))
}

/// Whether a build file names a file more often than it did.
fn gains_mention(build: &FileChange, path: &RepoPath) -> bool {
    let count =
        |text: Option<&Text>| occurrences(text.map_or("", Text::as_str), path.file_name()).count();
    build.old.is_some() && count(build.new.as_deref()) > count(build.old.as_deref())
}

/// Whether a template or grammar of its name is beside a file, as `a.h.in` or `a.y` for `a.h`.
fn has_source(paths: &[RepoPath], path: &RepoPath) -> bool {
    let stem = path.as_str().rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem);
    let designed = stem.strip_suffix(".Designer");
    let stem = designed.unwrap_or(stem);
    let first = paths.partition_point(|other| other.as_str() < stem);
    let mut alike = paths[first..].iter().take_while(|other| other.as_str().starts_with(stem));
    alike.any(|other| {
        let ending = other.as_str().strip_prefix(path.as_str());
        let ending = ending.unwrap_or(&other.as_str()[stem.len()..]);
        ending.strip_prefix('.').is_some_and(|extension| {
            SOURCES.contains(&extension) && (extension == "resx") == designed.is_some()
        })
    })
}
