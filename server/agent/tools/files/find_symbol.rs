//! The `find_symbol` tool, which shows a name's definitions and uses.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{invalid, paths, search_text};
use crate::dispatch::{Audience, Caller, Tool, ToolContext, ToolOutput};
use base::finding::Span;
use base::path::RepoPath;
use base::policy::Access;
use base::text::{clip, count};
use checks::symbols::{self, Lookup};
use repo::listing;

/// The arguments of a call to `find_symbol`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindSymbol {
    /// Such as `total`, or `Cart.total` for one class's.
    name: String,
    /// A folder or file to list uses from; the root by default.
    #[serde(default)]
    path: String,
    /// Uses to list for each definition.
    #[schemars(range(min = 1, max = 1_000))]
    max_results: Option<usize>,
}

const USUAL_MAX_RESULTS: usize = 20;
const MOST_DEFINITIONS: usize = 20;
/// The most lines of one definition.
const BODY_LINES: usize = 200;
/// The most lines that an agent is shown of all the definitions together.
const LINES_IN_ALL: usize = 260;
const LINE_CHARACTERS: usize = 240;

/// The definitions of a name, with their uses.
#[derive(Serialize)]
struct FindSymbolResult<'a> {
    definitions: Vec<SymbolDefinition<'a>>,
    /// Places with the same name, which may mean something else.
    unresolved: Vec<SymbolUse>,
    truncated: bool,
}

/// One definition. Lines count from 1, and the last is included.
#[derive(Serialize)]
struct SymbolDefinition<'a> {
    name: &'a str,
    path: RepoPath,
    line: usize,
    end_line: usize,
    /// Its first [`BODY_LINES`] lines.
    code: String,
    uses: Vec<SymbolUse>,
}

/// One place where the name occurs.
#[derive(Serialize)]
struct SymbolUse {
    path: RepoPath,
    line: usize,
    column: usize,
    preview: String,
}

#[async_trait]
impl Tool for FindSymbol {
    const NAME: &'static str = "find_symbol";
    const DESCRIPTION: &'static str =
        "Shows the code of a function, class or constant and lists its uses, following imports.";
    const AUDIENCE: Audience = Audience::Everyone;
    const NOT_FOR_REVIEWERS: &'static [&'static str] = &["max_results"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        ensure!(self.name.contains(char::is_alphanumeric), invalid("`name` must be a name"));
        let folder = paths::locate(context, &self.path).await?;
        let mut lookup =
            symbols::look_up(&context.snapshot, self.name.clone(), folder.clone()).await?;
        // A call may spell the name with a package or a variable, which is no part of it.
        if lookup.definitions.is_empty()
            && let Some((_, last)) = self.name.rsplit_once(['.', ':'])
            && !last.is_empty()
        {
            lookup = symbols::look_up(&context.snapshot, last.to_owned(), folder.clone()).await?;
        }
        let most = self.max_results.unwrap_or(USUAL_MAX_RESULTS);
        Ok(match context.caller {
            Caller::Agent => {
                let mut text = agent_text(&lookup, &folder, most);
                if lookup.definitions.iter().all(|definition| definition.uses.is_empty()) {
                    let mut files = context.snapshot.files().await?;
                    files.retain(repo::is_program);
                    let (_, warning) = search_text::scan(context, files, |_| None::<()>).await?;
                    text.extend(warning.map(|warning| format!("[{warning}]\n")));
                }
                ToolOutput::text(text)
            }
            Caller::Client => ToolOutput::new("", json!(client_result(&lookup, most))),
        })
    }
}

fn agent_text(lookup: &Lookup, folder: &RepoPath, most: usize) -> String {
    let list = |spans: &[Span]| {
        let rest = spans.len().saturating_sub(most);
        let shown = spans.iter().take(most).map(|span| format!("  {}\n", span.preview()));
        shown.chain((rest > 0).then(|| format!("  [{rest} more]\n"))).collect::<String>()
    };
    let mut output = String::new();
    let mut definitions: Vec<_> = lookup.definitions.iter().collect();
    definitions.sort_by_key(|definition| {
        let path = &definition.site.path;
        (path.below(folder).is_none(), checks::is_test(path))
    });
    let mut lines_left = LINES_IN_ALL;
    for definition in definitions.into_iter().take(MOST_DEFINITIONS) {
        let Span { path, text, range } = definition.site.redacted();
        let lines = text.line_of(range.start)..definition.last_line;
        output += &format!("{} at {path}:{}-{}\n", definition.name, lines.start + 1, lines.end);
        // The code saves a second call. Half of it would not.
        let wanted = lines.len().min(BODY_LINES);
        let room = if wanted <= lines_left { wanted } else { 1 };
        lines_left = lines_left.saturating_sub(room);
        for row in listing::numbered(&text, lines.clone()).take(room) {
            output += &format!("{}\n", clip(row.trim_end(), LINE_CHARACTERS));
        }
        if lines.len() > room {
            output += &format!("[the next line is {}]\n", lines.start + room + 1);
        }
        if !definition.uses.is_empty() {
            output += &format!("Used at:\n{}", list(&definition.uses));
        }
    }
    // Not said of each definition, since a call may reach any that overrides the one it names.
    let is_unused = lookup.unresolved.is_empty()
        && lookup.definitions.iter().all(|definition| definition.uses.is_empty());
    match lookup.definitions.len() {
        0 => {
            output += "No definition was found; search_text also finds names in other languages, strings and macros.\n";
        }
        all if all > MOST_DEFINITIONS => {
            output += &format!("[{all} definitions in all; name a class]\n");
        }
        _ if is_unused => output += "No use was found.\n",
        _ => {}
    }
    let (likely, unrelated): (Vec<_>, Vec<_>) =
        lookup.unresolved.iter().cloned().partition(|site| may_be_use(lookup, site));
    if !likely.is_empty() {
        output += &format!("The same name, which may mean something else:\n{}", list(&likely));
    }
    if !unrelated.is_empty() {
        let places = count(unrelated.len(), "more place");
        output +=
            &format!("[{places} with the name and no sign of these; search_text finds all]\n");
    }
    if lookup.files_left_out > 0 {
        output +=
            &format!("[{} more files hold the name; narrow the path]\n", lookup.files_left_out);
    }
    output
}

/// Whether a place that could not be resolved is worth listing. A name of several words is seldom
/// something else's.
fn may_be_use(lookup: &Lookup, site: &Span) -> bool {
    lookup.definitions.is_empty()
        || lookup.definitions.iter().any(|definition| {
            let mut names = definition.name.rsplit('.');
            symbols::is_distinctive(names.next().unwrap_or_default())
                || symbols::may_refer_to(site, &definition.site.path, names.next())
        })
}

fn client_result(lookup: &Lookup, most: usize) -> FindSymbolResult<'_> {
    let list = |spans: &[Span]| {
        let described = spans.iter().take(most).map(|span| {
            let Span { path, text, range } = span.redacted();
            let place = text.position(range.start);
            let preview = clip(text.line(place.line - 1), LINE_CHARACTERS);
            SymbolUse {
                path,
                line: place.line,
                column: place.column,
                preview: preview.into_owned(),
            }
        });
        described.collect::<Vec<_>>()
    };
    let definitions = lookup.definitions.iter().take(MOST_DEFINITIONS).map(|definition| {
        let Span { path, text, range } = definition.site.redacted();
        let lines = text.line_of(range.start)..definition.last_line;
        let code =
            lines.clone().take(BODY_LINES).map(|line| clip(text.line(line), LINE_CHARACTERS));
        SymbolDefinition {
            name: &definition.name,
            path,
            line: lines.start + 1,
            end_line: lines.end,
            code: code.collect::<Vec<_>>().join("\n"),
            uses: list(&definition.uses),
        }
    });
    let mut lists =
        lookup.definitions.iter().map(|definition| &definition.uses).chain([&lookup.unresolved]);
    let truncated = lookup.definitions.len() > MOST_DEFINITIONS
        || lookup.files_left_out > 0
        || lists.any(|spans| spans.len() > most);
    FindSymbolResult {
        definitions: definitions.collect(),
        unresolved: list(&lookup.unresolved),
        truncated,
    }
}
