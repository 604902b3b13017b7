//! Which of a project's files configure an analyzer.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::table::{Analyzer, BUILT_IN};
use base::path::{RepoPath, join};
use repo::{Content, Snapshot};

/// Files in which tools of all kinds keep a section.
const SHARED_FILES: [&str; 5] =
    ["pyproject.toml", "setup.cfg", "tox.ini", ".editorconfig", "package.json"];
/// These mostly name source files, which are to be analyzed as they are now.
const MANIFESTS: [&str; 3] = ["Cargo.toml", "go.mod", "package.json"];
/// What a configuration or a script may load, besides files with no extension.
const LOADABLE_EXTENSIONS: &str = "bash cfg cjs conf cts dist ini js json jsonc mjs mts neon php pl \
    py rb sh toml ts txt xml yaml yml";
/// What an import may leave out.
const IMPLIED_ENDINGS: [&str; 9] =
    ["", ".js", ".cjs", ".mjs", ".ts", ".json", ".py", "/index.js", "/index.ts"];

/// A word that may be a path, after the keyword or the interpreter that loads it, if there is one.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let loader = r"\b(?:import|require|from|extends?|plugins|source|exec|python[0-9.]*|node|php|ruby|bash|sh)\b";
    Regex::new(&format!(r#"({loader}["'\s:=(\[]+)?([\w@./-]+)"#)).expect("the pattern is valid")
});

/// The files of `base` that configure the analyzer, and those that they load, at any depth.
pub async fn in_base(analyzer: &Analyzer, base: &Snapshot) -> Result<BTreeSet<RepoPath>> {
    let files = base.tracked_paths().await?;
    let mut found: BTreeSet<_> =
        files.iter().filter(|path| is_named_for(analyzer, path)).cloned().collect();
    found.extend(named_by_command(analyzer).filter(|path| files.contains(path)));

    let mut unread = Vec::from_iter(found.clone());
    while !unread.is_empty() {
        let mut loaded = Vec::new();
        for (path, content) in unread.iter().zip(base.read_all(&unread).await?) {
            match content {
                Content::Text(text) if !MANIFESTS.contains(&path.file_name()) => {
                    loaded.extend(loaded_by(analyzer, path, text.as_str(), &files));
                }
                Content::Symlink => loaded.extend(base.link_target(path).await?),
                _ => {}
            }
        }
        loaded.retain(|path| found.insert(path.clone()));
        unread = loaded;
    }
    Ok(found)
}

/// Whether the analyzer would read a file of this name as configuration, if it were there.
pub fn is_named_for(analyzer: &Analyzer, path: &RepoPath) -> bool {
    let is_for = |built_in: &Analyzer| {
        built_in.configuration.matches(path.as_str())
            || built_in.markers.iter().any(|(name, _)| *name == path.file_name())
    };
    // A change could bring its own program, which is found before the one on PATH.
    let is_in_program_folder = matches!(path.folders().next(), Some("bin" | ".bin" | "Scripts"));
    if is_in_program_folder && path.file_name().split('.').next() == Some(&analyzer.command[0]) {
        return true;
    }
    if !analyzer.markers.is_empty() {
        return is_for(analyzer);
    }
    // Of a custom analyzer only the command is known. Tools name their files after themselves.
    let name = path.file_name().to_lowercase();
    let is_setting = !analyzer.files.matches(path.as_str())
        || name.starts_with('.')
        || name.contains(".config.");
    SHARED_FILES.contains(&name.as_str())
        || tool_names(analyzer).any(|tool| {
            let is_own =
                |part: &str| part.trim_start_matches('.').to_lowercase().starts_with(&tool);
            (is_setting && is_own(&name))
                || path.folders().any(|folder| folder.starts_with('.') && is_own(folder))
                || BUILT_IN.iter().any(|built_in| built_in.name == tool && is_for(built_in))
        })
}

/// The analyzer's name, and the first word of each program in its command: `golangci` for
/// `golangci-lint`, and `flake8` for `python -m flake8`.
fn tool_names(analyzer: &Analyzer) -> impl Iterator<Item = String> {
    const LAUNCHERS: &str = "npx pnpm yarn bunx uvx uv poetry pipx bundle exec run python python3 node php ruby bash sh env";
    let is_launcher =
        |word: &&str| word.starts_with('-') || LAUNCHERS.split(' ').any(|known| known == *word);
    let mut words = analyzer.command.iter().filter_map(|word| word.rsplit('/').next());
    let program = words.find(|word| !is_launcher(word));
    let names = [analyzer.name.as_str()].into_iter().chain(program);
    let names = names.filter_map(|name| name.split(['-', '.']).next());
    names.filter(|name| name.len() >= 3).map(str::to_lowercase)
}

/// The script that a custom analyzer runs, and the other files in its command that it does not
/// analyze.
fn named_by_command(analyzer: &Analyzer) -> impl Iterator<Item = RepoPath> {
    let mut previous = "";
    let words = analyzer.command.iter().enumerate().flat_map(move |(place, argument)| {
        let is_loaded =
            place < 2 || argument.contains('=') || previous.starts_with('-') || previous == "run";
        previous = argument;
        // The argument may be a line for a shell, or `--config=FILE`.
        argument.split([' ', '=', ';', '"', '\'']).map(move |word| (word, is_loaded))
    });
    words.filter_map(|(word, is_loaded)| {
        RepoPath::new(word).ok().filter(|path| is_loaded || !analyzer.files.matches(path.as_str()))
    })
}

/// The files that a configuration file or a script mentions. One of the kind that is analyzed
/// counts only if it is imported or run, since a configuration also lists the files that a rule is
/// for.
fn loaded_by(
    analyzer: &Analyzer,
    file: &RepoPath,
    text: &str,
    files: &BTreeSet<RepoPath>,
) -> Vec<RepoPath> {
    let folder = file.parent().unwrap_or_default();
    let mut loaded = Vec::new();
    for mention in MENTION.captures_iter(text) {
        let is_imported = mention.get(1).is_some();
        let endings = if is_imported { &IMPLIED_ENDINGS[..] } else { &IMPLIED_ENDINGS[..1] };
        for (start, ending) in [folder.as_str(), ""]
            .into_iter()
            .flat_map(|start| endings.iter().map(move |ending| (start, ending)))
        {
            let path = join(start, &format!("{}{ending}", &mention[2]));
            let Some(path) = path.and_then(|path| files.get(&RepoPath::new(path).ok()?)) else {
                continue;
            };
            let extension = path.extension();
            let is_loadable = extension.is_empty()
                || path.file_name().starts_with('.')
                || LOADABLE_EXTENSIONS.split_whitespace().any(|known| known == extension);
            if is_loadable && (is_imported || !analyzer.files.matches(path.as_str())) {
                loaded.push(path.clone());
            }
        }
    }
    loaded
}
