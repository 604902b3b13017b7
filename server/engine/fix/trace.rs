//! The places of a stack trace that are in this repository, wherever the code was deployed.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use base::finding::Span;
use base::incident::UNTRUSTED;
use base::path::RepoPath;
use base::policy::{Access, DEPENDENCY_FOLDERS, Decision};
use repo::Snapshot;

const MOST_PLACES: usize = 8;
/// Matches the paths of a language runtime's own files, which may be named like the project's.
static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^node:|/(dist-packages|gems|lib/python[\d.]*|lib/ruby|rustc|pkg/mod)/")
        .expect("it is valid")
});

/// Matches the path and line of a frame: `a.py", line 3`, `a.php(3)`, `a.php on line 3`, `a.cs:line
/// 3` and `a.js:3:7`.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"((?:node:)?[^\s:"'()]+(?: [^\s:"'()]+)*?\.\w+)(?:\\?", line | on line |:line |[:(])(\d+)"#)
        .expect("it is valid")
});

/// The places in the repository that a stack trace names, innermost first, up to a limit.
pub async fn places(snapshot: &Snapshot, trace: &str) -> Result<Vec<Span>> {
    let mut frames: Vec<_> = FRAME.captures_iter(trace).map(|found| found.extract().1).collect();
    let Some([first, _]) = frames.first() else { return Ok(Vec::new()) };
    // Python puts the innermost last. An incident has it first in every language.
    if Path::new(first).extension().is_some_and(|extension| extension == "py")
        && !trace.starts_with(UNTRUSTED)
    {
        frames.reverse();
    }
    let files = snapshot.files().await?;
    let mut sites = Vec::<Span>::new();
    for [written, line] in frames {
        let written = written.replace('\\', "/");
        let own = || own_file_for(snapshot, &written, &files);
        let Some(path) = file_for(&written, &files).or_else(own) else { continue };
        let Some(text) = snapshot.read(path).await?.text().cloned() else { continue };
        // The file may have changed since it was deployed.
        let line = line.parse().ok().filter(|line| (1..=text.line_count()).contains(line));
        let site = match line {
            Some(line) => Span { path: path.clone(), range: text.code_span(line - 1), text },
            None => Span::whole_file(path.clone(), text),
        };
        if !sites.iter().any(|known| known.location() == site.location()) {
            sites.push(site);
        }
        if sites.len() == MOST_PLACES {
            break;
        }
    }
    Ok(sites)
}

/// The file with the whole path `written`, if a folder of it is only named like a dependency's.
fn own_file_for<'a>(
    snapshot: &Snapshot,
    written: &str,
    files: &'a [RepoPath],
) -> Option<&'a RepoPath> {
    let is_meant = |file: &&RepoPath| {
        written
            .strip_suffix(file.as_str())
            .is_some_and(|start| start.is_empty() || start.ends_with(['/', ' ']))
            && file.folders().any(|folder| DEPENDENCY_FOLDERS.contains(&folder))
    };
    let file = files.iter().filter(is_meant).max_by_key(|file| file.as_str().len())?;
    let decision = snapshot.workspace().policy.decide(&Access::Write(file.clone()));
    (!matches!(decision, Decision::Deny(_))).then_some(file)
}

/// The one file whose path ends most like `written`. Either may have folders in front that the
/// other lacks.
fn file_for<'a>(written: &str, files: &'a [RepoPath]) -> Option<&'a RepoPath> {
    let is_foreign =
        DEPENDENCY_FOLDERS.iter().any(|folder| written.split('/').any(|part| part == *folder))
            || RUNTIME.is_match(written);
    if is_foreign {
        return None;
    }
    let likeness = |file: &RepoPath| {
        let pairs = written.rsplit('/').zip(file.as_str().rsplit('/'));
        // Words such as `at` come before a relative path.
        let is_same = |(part, own): &(&str, &str)| {
            part.strip_suffix(own).is_some_and(|before| before.is_empty() || before.ends_with(' '))
        };
        let shared = pairs.take_while(is_same).count();
        let is_whole = shared == file.as_str().split('/').count();
        (shared > 1 || is_whole || (shared == 1 && !written.contains('/')))
            .then_some((shared, is_whole))
    };
    let mut alike: Vec<_> = files.iter().filter_map(|file| Some((likeness(file)?, file))).collect();
    alike.sort_unstable();
    let (best, file) = alike.pop()?;
    alike.last().is_none_or(|(next, _)| *next < best).then_some(file)
}
