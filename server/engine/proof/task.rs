//! What the agents of a proof are told of the finding, its code and the project's tests.

use anyhow::Result;

use super::sides::{Side, Sides};
use base::finding::Finding;
use base::path::RepoPath;
use base::secrets::{Redacted, redact};
use base::text::clip;
use llm::Model;
use repo::{FileChange, listing};
use toolchains::test_runners::TestStyle;

const REPORT_CHARACTERS: usize = 3_000;
const CODE_CHARACTERS: u64 = 12_000;
const EXAMPLE_CHARACTERS: usize = 2_000;
const LINES_AROUND_FINDING: usize = 25;
const LINES_AROUND_CHANGE: usize = 5;
const FILES_NAMED: usize = 30;

/// The finding, its code with the change marked, and the names of the changed files.
pub fn finding_and_code(sides: &Sides, finding: &Finding, model: &Model) -> String {
    let Finding { title, site, .. } = finding;
    let mut report = format!("{}: {title}\n{}", site.location(), finding.explanation());
    for related in &finding.related {
        report += &format!("\nSee {}: {}", related.site.location(), related.message);
    }
    let mut text = quoted("finding", &clip(&redact(&report), REPORT_CHARACTERS));
    let mut room = usize::try_from(model.input_tokens_limit().min(CODE_CHARACTERS)).unwrap_or(0);
    for path in paths_of(finding) {
        let code = listing_of(sides, finding, path, room);
        room = room.saturating_sub(code.len());
        text += &code;
    }
    let names = sides.files.iter().take(FILES_NAMED).map(|file| file.path.as_str());
    let names = names.collect::<Vec<_>>().join(", ");
    text + &format!(
        "\nThe change's files ({}), which git_diff shows: {names}\n\n",
        sides.files.len()
    )
}

/// How the test will be run, and the start of one of the project's own.
pub async fn how_to_test(sides: &Sides, style: &TestStyle) -> Result<String> {
    let extension = &style.script_extension;
    let mut text = match style.runner {
        Some("cargo") => "Cargo runs the test. Write a new file in the crate's `tests`. To reach \
            private code, or a crate with no library, give the source file as `path`, and as \
            `content` only a `#[cfg(test)] mod` with a new name, which is put at the file's end."
            .to_owned(),
        Some("go") => "`go test` runs the test.".to_owned(),
        Some(runner) => format!(
            "`{runner}` runs the test. Only if that cannot start, write a plain .{extension} script."
        ),
        None => format!(
            "This project has no test runner that is known here. Write a plain .{extension} script \
             that exits with 0 if the code behaves, and otherwise prints what is wrong and exits \
             with 1. It starts in the package's folder, and may write in $TMPDIR."
        ),
    } + "\n\n";
    if let Some(path) = &style.example
        && let Some(example) = sides.code(Side::Change).read(path).await?.text()
    {
        let shown = Redacted::of(example).text;
        text += &format!("The start of {path}, one of the project's tests:\n");
        text += &quoted("example", &clip(shown.as_str(), EXAMPLE_CHARACTERS));
    }
    Ok(text)
}

/// The files that a finding is about, its own first.
pub fn paths_of(finding: &Finding) -> Vec<&RepoPath> {
    let mut paths = Vec::new();
    for path in finding.sites().map(|site| &site.path).chain(&finding.provenance.cause) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The text inside a tag that it cannot end.
pub fn quoted(tag: &str, text: &str) -> String {
    let text = text.trim_end().replace(&format!("</{tag}"), &format!("<\\/{tag}"));
    format!("<{tag}>\n{text}\n</{tag}>\n\n")
}

/// The flagged lines with all of the file's changes or, if that has no room, with those near them.
fn listing_of(sides: &Sides, finding: &Finding, path: &RepoPath, room: usize) -> String {
    let sites: Vec<_> = finding.sites().filter(|site| site.path == *path).collect();
    let changed = sides.files.iter().find(|file| file.path == *path).cloned();
    let file = changed.unwrap_or_else(|| {
        let text = sites.first().map(|site| site.text.clone());
        let (old, new) = (text.clone(), text);
        FileChange { path: path.clone(), renamed_from: None, old, new, hunks: Vec::new() }
    });
    let flagged = sites.iter().filter(|site| !site.is_whole_file()).map(|site| site.lines());
    let flagged: Vec<_> = flagged
        .map(|it| it.start.saturating_sub(LINES_AROUND_FINDING)..it.end + LINES_AROUND_FINDING)
        .collect();
    let all = [flagged.clone(), listing::surroundings(&file, LINES_AROUND_CHANGE)].concat();
    let mut rows = listing::rows(&file, &all);
    if rows.iter().map(|row| row.text.len()).sum::<usize>() > room && !flagged.is_empty() {
        rows.retain(|row| flagged.iter().any(|lines| lines.contains(&row.line)));
    }
    let mut left = Some(room);
    let rows = rows.iter().map(listing::ListingRow::shortened).take_while(|row| {
        left = left.and_then(|left| left.checked_sub(row.text.len()));
        left.is_some()
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { String::new() } else { listing::render(&listing::heading(&file), &rows) }
}
