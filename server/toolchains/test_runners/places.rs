//! Where in the repository a test failed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::TestStatus;
use super::formats::ParsedTest;
use super::report::Test;
use base::path::{RepoPath, canonical};
use base::policy::{Access, Decision};
use base::secrets::redact;
use base::text::clip;
use exec::TaskOutput;
use repo::{Content, Snapshot};

const MESSAGE_CHARACTERS: usize = 1_500;
const SOURCE_BYTES: usize = 1 << 20;
const PLACES_TRIED: usize = 50;

static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)([^:"\n]*\.\w+)(?::|", line )(\d+)"#).expect("the pattern is valid")
});

/// Locates parsed tests in the repository, and redacts them. `folder` is where their runner ran.
pub fn place_all(
    snapshot: &Snapshot,
    output: &TaskOutput,
    folder: &RepoPath,
    cases: impl Iterator<Item = ParsedTest>,
) -> Vec<Test> {
    let root = &output.root;
    let unsaved = snapshot.unsaved();
    let folder = folder.under(root);
    // Cargo names files from its workspace, which may be above the package.
    let look_up = |written: &str| {
        let mut above = folder.ancestors().take_while(|ancestor| ancestor.starts_with(root));
        above.find_map(|ancestor| {
            let path = RepoPath::within(root, &canonical(&ancestor.join(written))).ok()?;
            let is_dependency = matches!(
                snapshot.workspace().policy.decide(&Access::Write(path.clone())),
                Decision::Deny(_)
            );
            (!is_dependency && (path.under(root).is_file() || unsaved.contains(&path)))
                .then_some(path)
        })
    };
    let known = RefCell::new(HashMap::<String, Option<RepoPath>>::new());
    let resolve = |written: &str| {
        known.borrow_mut().entry(written.to_owned()).or_insert_with(|| look_up(written)).clone()
    };
    cases.map(|case| place(output, &resolve, case)).collect()
}

/// A failure gets the first place of its trace in the test's own file, or else the first in the
/// project's code.
fn place(
    output: &TaskOutput,
    resolve: &impl Fn(&str) -> Option<RepoPath>,
    case: ParsedTest,
) -> Test {
    let ParsedTest { name, status, file, message, trace, is_whole_file } = case;
    let root = &output.root;
    let mut test = Test {
        name: redact(&name),
        status,
        origin: None,
        file: None,
        line: None,
        message: String::new(),
        is_whole_file,
        blocked_by: None,
    };
    test.file = file.and_then(|file| resolve(file.split("::").next().unwrap_or_default()));
    test.origin.clone_from(&test.file);
    if let Some(file) = test.file.as_ref().filter(|_| name.is_empty()) {
        test.name = file.to_string();
    }
    if status != TestStatus::Failed {
        return test;
    }
    // The rest of a trace quotes the test's source, which may mention anything.
    let origin = trace.lines().last().unwrap_or_default();
    test.blocked_by = output.restrictions.explain(&format!("{message}\n{origin}"));
    let places = PLACE.captures_iter(&trace).take(PLACES_TRIED).filter_map(|found| {
        let (_, [before, line]) = found.extract();
        // A path may hold spaces, so each word before the line number may be its first.
        let starts =
            std::iter::once(0).chain(before.match_indices([' ', '\t', '(']).map(|(at, _)| at + 1));
        let mut paths = starts.filter_map(|at| {
            resolve(&before[at..])
                .or_else(|| resolve(&percent_decode_str(&before[at..]).decode_utf8_lossy()))
        });
        Some((paths.next()?, line.parse().ok()?))
    });
    let places: Vec<(RepoPath, usize)> = places.collect();
    if let Some((path, line)) =
        places.iter().find(|(path, _)| Some(path) == test.file.as_ref()).or(places.first())
    {
        test.file = Some(path.clone());
        test.line = Some(*line);
    }
    // A test's own server refuses connections if it could not read its key.
    if let Some(file) = test.file.as_ref().filter(|_| test.blocked_by.is_some())
        && let Some(source) = Content::on_disk(root, file, SOURCE_BYTES).text()
        && let Some(hidden) = output.restrictions.hidden_file_in(source.as_str())
        && test.blocked_by.as_ref() != Some(&hidden)
    {
        test.blocked_by = test.blocked_by.map(|other| format!("{hidden}; or else {other}"));
    }
    let message = anstream::adapter::strip_str(&message)
        .to_string()
        .replace(&format!("{}/", root.display()), "");
    test.message = clip(redact(&message).trim(), MESSAGE_CHARACTERS).into_owned();
    test
}
