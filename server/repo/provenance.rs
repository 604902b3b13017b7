//! Tells generated, vendored, minified and lock files from those that the project's authors write.

use std::sync::LazyLock;

use regex::Regex;

use crate::SkipReason;
use crate::git::Attributes;
use base::config::{ATTRIBUTES_FILE, DISMISSED_FILE};
use base::path::RepoPath;
use base::policy::is_installed;

const LOCK_FILES: &str = "bun.lock Cargo.lock composer.lock conan.lock deno.lock flake.lock \
    Gemfile.lock go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json \
    package-lock.json Package.resolved packages.lock.json pdm.lock Pipfile.lock pixi.lock \
    pnpm-lock.yaml Podfile.lock poetry.lock pubspec.lock .terraform.lock.hcl uv.lock yarn.lock";
const GENERATED_FOLDERS: &str = "__generated__ generated";
const GENERATED_ENDINGS: &str = ".css.map .Designer.cs .designer.cs .freezed.dart .g.cs .g.dart \
    .js.map .pb.cc .pb.go .pb.h _pb.js _pb.rb _pb2.py _pb2.pyi _pb2_grpc.py";
const MINIFIABLE_EXTENSIONS: &str = "cjs css js mjs";

/// Room for a licence ahead of the marker.
const HEADER_LINES: usize = 40;
const LONG_LINE: usize = 500;

/// Why the name or the text says that nobody here wrote this file. It reads no `.gitattributes`
/// and starts no process. With an empty text, the name alone decides.
pub fn by_convention(path: &RepoPath, text: &str) -> Option<SkipReason> {
    vendored(path).or_else(|| made_by_a_tool(path, text))
}

/// Like [`by_convention`], but each git attribute overrules the conventions of its own kind.
pub(crate) fn of(path: &RepoPath, attributes: Attributes, text: &str) -> Option<SkipReason> {
    let made = || match attributes.generated {
        Some(true) => made_by_a_tool(path, text).or(Some(SkipReason::Generated)),
        Some(false) => None,
        None => made_by_a_tool(path, text),
    };
    match (attributes.vendored.or(attributes.marked.then_some(true)), attributes.generated) {
        (None, None) => by_convention(path, text),
        (None, _) => vendored(path).or_else(made),
        (Some(true), _) => Some(SkipReason::Vendored),
        (Some(false), _) => made(),
    }
}

fn vendored(path: &RepoPath) -> Option<SkipReason> {
    is_installed(path).then_some(SkipReason::Vendored)
}

fn made_by_a_tool(path: &RepoPath, text: &str) -> Option<SkipReason> {
    let name = path.file_name();
    let is_minifiable = lists(MINIFIABLE_EXTENSIONS, &path.extension());
    // Outside the web, `dist` tends to hold packaging that people write.
    let is_output =
        |folder| lists(GENERATED_FOLDERS, folder) || (is_minifiable && folder == "dist");
    if lists(LOCK_FILES, name) {
        Some(SkipReason::LockFile)
    } else if is_minifiable && (name.contains(".min.") || is_minified(text)) {
        Some(SkipReason::Minified)
    } else {
        let is_generated = name.contains(".generated.")
            || [DISMISSED_FILE, ATTRIBUTES_FILE].contains(&path.as_str())
            || GENERATED_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
            || path.folders().any(is_output)
            || has_marker(&header(text));
        is_generated.then_some(SkipReason::Generated)
    }
}

/// Whether `name` is one of the words of `names`.
pub(crate) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// Source with an embedded image has a long line too, but one of data, among many short ones.
fn is_minified(text: &str) -> bool {
    let (long, short): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.len() > LONG_LINE);
    let length: usize = long.iter().map(|line| line.len()).sum();
    let punctuation =
        || long.iter().map(|line| line.matches([';', '{', '(']).count()).sum::<usize>();
    length * 10 > text.len() * 9
        && short.len() <= long.len().max(HEADER_LINES / 2)
        && punctuation() * 100 > length
}

/// The comments ahead of the first code. Further down, a marker is more likely a generator's own
/// template.
fn header(text: &str) -> String {
    const BLOCKS: [(&str, &str); 3] = [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\"")];
    const LEADERS: [&str; 8] = ["//", "#", "--", ";", "%", "<?", "\"use strict", "'use strict"];
    let mut header = String::new();
    let mut closer = None;
    for line in text.lines().take(HEADER_LINES).map(str::trim).filter(|line| !line.is_empty()) {
        let opened =
            || BLOCKS.iter().find_map(|(open, end)| Some((line.strip_prefix(open)?, *end)));
        match closer.map(|end| (line, end)).or_else(opened) {
            Some((rest, end)) => closer = (!rest.contains(end)).then_some(end),
            None if LEADERS.iter().any(|leader| line.starts_with(leader)) => {}
            None => break,
        }
        header.extend([line, "\n"]);
    }
    header
}

/// The header must say so of this file, not merely talk about generated ones.
fn has_marker(header: &str) -> bool {
    static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
        let subject = "(this )?((file|code) )?((is|was|has been) (an? )?)?";
        let start = format!("^[^a-z\n]*((warning|note|do not edit)[^a-z\n]+)?{subject}");
        Regex::new(&format!("(?m){start}(auto-?|automatically )?generated[^a-z]")).expect("valid")
    });
    let header = header.to_ascii_lowercase();
    let forbids_edits = ["do not edit", "do not modify"].iter().any(|words| header.contains(words));
    header
        .split_whitespace()
        .any(|word| word == "@generated" || word.starts_with("<auto-generated"))
        || header.starts_with("/* a bison parser, made by")
        || (forbids_edits && CLAIM.is_match(&header))
}
