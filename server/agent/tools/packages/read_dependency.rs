//! The `read_dependency` tool, which shows a review's agents the source of an installed package.

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dispatch::{PreparedCall, ToolContext, ToolOutput, ToolRegistry, schema_for};
use crate::tools::names;
use base::path::RepoPath;
use base::policy::{Access, DEPENDENCY_FOLDERS, Effect};
use base::secrets::Redacted;
use base::text::{Text, clip, printable};
use base::tool_error::{ErrorCode, ToolError};
use llm::ToolSpec;
use repo::{Content, Workspace, listing};
use syntax::{DefinitionKind, Language, Parsed};
use toolchains::packages::{PackageSource, PackageSources};

const MOST_FILES: usize = 5_000;
const FILES_LISTED: usize = 100;
const FILES_PARSED: usize = 40;
const MOST_MATCHES: usize = 30;
const MOST_DEFINITIONS: usize = 4;
/// The lines of one page of a file, or of all the definitions of a name together.
const PAGE_LINES: usize = 200;
const LINE_CHARACTERS: usize = 240;

/// The arguments of a call to `read_dependency`.
#[derive(Deserialize, JsonSchema)]
struct ReadDependency {
    package: String,
    /// A function or class to show, or text to find. Without it, `path` is read or listed.
    query: Option<String>,
    path: Option<String>,
    start_line: Option<usize>,
}

/// One call, with the places to look in.
struct Call {
    arguments: ReadDependency,
    sources: Arc<PackageSources>,
}

/// A file of the package, with its redacted text.
type File<'a> = (&'a RepoPath, Arc<Text>);

/// Registers the tool, unless there is nowhere to look: its schema costs tokens with every request.
pub fn add_dependency_reader(registry: ToolRegistry, sources: PackageSources) -> ToolRegistry {
    if sources.is_empty() {
        return registry;
    }
    let spec = ToolSpec {
        name: names::READ_DEPENDENCY,
        description: "Shows an installed package's source. Use it if a fault turns on what a \
                      library does.",
        parameters: schema_for::<ReadDependency>(),
    };
    let sources = Arc::new(sources);
    registry.with_dynamic(spec, Effect::Reads, move |arguments| {
        let arguments = serde_json::from_value(arguments)?;
        Ok(Box::new(Call { arguments, sources: Arc::clone(&sources) }))
    })
}

#[async_trait]
impl PreparedCall for Call {
    async fn needs(&self, _context: &ToolContext) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput> {
        let workspace = Arc::clone(context.snapshot.workspace());
        let text = tokio::task::spawn_blocking(move || self.answer(&workspace)).await??;
        Ok(ToolOutput::text(printable(&text)))
    }
}

impl Call {
    fn answer(&self, workspace: &Workspace) -> Result<String> {
        let ReadDependency { package, query, path, start_line } = &self.arguments;
        let package = package.trim();
        let Some(source) = self.sources.find(package) else {
            bail!(ToolError::new(ErrorCode::NotFound, format!("{package} is not installed here")));
        };
        let path = RepoPath::new(path.as_deref().unwrap_or_default())?;
        let files = files(workspace, &source, &path);
        let read =
            |file: &RepoPath| Content::on_disk(&source.folder, file, workspace.limits.file_bytes);
        let body = match (query.as_deref().filter(|query| !query.is_empty()), &files[..]) {
            (_, []) => {
                let message = format!("{package} has no file at {path} that may be read");
                bail!(ToolError::new(ErrorCode::NotFound, message));
            }
            (Some(query), _) => {
                let name = query.rsplit(['.', ':']).next().unwrap_or(query);
                let holders = files.par_iter().filter_map(|file| {
                    let text =
                        read(file).text().filter(|text| text.as_str().contains(name))?.clone();
                    Some((file, Redacted::of(&text).text))
                });
                let holders: Vec<_> = holders.collect();
                definitions(&holders, query, name).unwrap_or_else(|| matches(&holders, query))
            }
            (None, [file]) => {
                let text = read(file).into_text(file)?.unwrap_or_else(|| Arc::new(Text::new("")));
                let first = start_line.unwrap_or(1).saturating_sub(1).min(text.line_count());
                let text = Redacted::of(&text).text;
                format!("{file}\n{}", page(&text, first..text.line_count(), PAGE_LINES))
            }
            (None, _) => {
                let rows = files.iter().take(FILES_LISTED).map(|file| format!("{file}\n"));
                let rest = files.len().saturating_sub(FILES_LISTED);
                rows.chain((rest > 0).then(|| format!("[{rest} more; give a `path`]"))).collect()
            }
        };
        Ok(format!("{}\n{body}", format!("{package} {}", clip(&source.version, 50)).trim_end()))
    }
}

/// The package's files at or below `path`, code first. None is hidden, protected or behind a link.
fn files(workspace: &Workspace, source: &PackageSource, path: &RepoPath) -> Vec<RepoPath> {
    let mut walk = ignore::WalkBuilder::new(&source.folder);
    let parts = source.parts.clone();
    walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        (entry.depth() > 1 || parts.is_empty() || parts.iter().any(|part| *part == name))
            && !DEPENDENCY_FOLDERS.contains(&&*name)
            && name != "__pycache__"
    });
    let Workspace { policy, repository, .. } = workspace;
    let files = walk.build().flatten().filter_map(|entry| {
        entry.file_type().filter(std::fs::FileType::is_file)?;
        let file = RepoPath::within(&source.folder, entry.path()).ok()?;
        // A Python package's paths may be given with or without its own folder.
        let inner = file.as_str().split_once('/').filter(|_| !source.parts.is_empty());
        let inner = inner.and_then(|(_, rest)| RepoPath::new(rest).ok());
        let is_wanted = [Some(&file), inner.as_ref()]
            .into_iter()
            .any(|name| name.is_some_and(|name| name.below(path).is_some()));
        let in_repository = RepoPath::within(&repository.root, entry.path());
        let is_open = || {
            !policy.is_protected(&file) && !in_repository.is_ok_and(|it| policy.is_protected(&it))
        };
        (is_wanted && is_open()).then_some(file)
    });
    let mut files: Vec<_> = files.take(MOST_FILES).collect();
    files.sort_by_key(|file| {
        let is_declaration = file.as_str().contains(".d.") || file.extension() == "pyi";
        let depth = file.folders().count();
        (Language::of(file).is_none(), checks::is_test(file), is_declaration, depth)
    });
    files
}

/// The code of the definitions of `name`, which is the end of `query`. `None` if there is none.
fn definitions(holders: &[File<'_>], query: &str, name: &str) -> Option<String> {
    let class = query.strip_suffix(name)?.trim_end_matches(['.', ':']).rsplit(['.', ':']).next()?;
    let found = holders.par_iter().take(FILES_PARSED).flat_map_iter(|(path, text)| {
        let outline = Parsed::of(path, text).map(|parsed| parsed.outline()).unwrap_or_default();
        let found = outline.named(name).iter().filter_map(|&index| {
            let definition = &outline.definitions[index];
            let parent = definition.parent.map(|parent| &outline.definitions[parent]);
            let owner = definition.owner.clone().or_else(|| parent?.owner.clone());
            let is_of_class = parent.is_some_and(|parent| parent.name == class)
                || path.file_name().split('.').next() == Some(class)
                || owner.is_some_and(|owner| text.as_str()[owner].contains(class));
            let kinds = DefinitionKind::Constant..=DefinitionKind::Mixin;
            (kinds.contains(&definition.kind) || definition.signature.is_some())
                .then(|| (!is_of_class, *path, text, text.lines_of(&definition.range)))
        });
        found.collect::<Vec<_>>()
    });
    let mut found: Vec<_> = found.collect();
    if !class.is_empty() && found.iter().any(|(is_other, ..)| !is_other) {
        found.retain(|(is_other, ..)| !is_other);
    }
    // A declaration with no body says least.
    found.sort_by_key(|(.., lines)| lines.len() <= 2);
    found.dedup_by_key(|(_, path, _, lines)| (*path, lines.start));
    let mut output = String::new();
    let mut room = PAGE_LINES;
    for (_, path, text, lines) in found.iter().take(MOST_DEFINITIONS) {
        output += &format!("{path}\n{}", page(text, lines.clone(), room.max(1)));
        room = room.saturating_sub(lines.len());
    }
    if found.len() > MOST_DEFINITIONS {
        output += &format!("[{} definitions in all; give a class or a `path`]", found.len());
    }
    (!found.is_empty()).then_some(output)
}

fn matches(holders: &[File<'_>], query: &str) -> String {
    let mut rows = holders.iter().flat_map(|(path, text)| {
        let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(query));
        lines.map(move |(line, number): (_, usize)| {
            format!("{path}:{number}: {}\n", clip(line.trim(), LINE_CHARACTERS))
        })
    });
    let output: String = rows.by_ref().take(MOST_MATCHES).collect();
    match rows.next() {
        Some(_) => output + "[there are more matches; give a `path`]",
        None if output.is_empty() => "No matches.".to_owned(),
        None => output,
    }
}

/// The first `most` of these lines, and where to go on if there are more.
fn page(text: &Text, lines: std::ops::Range<usize>, most: usize) -> String {
    let rest =
        (lines.len() > most).then(|| format!("[the next line is {}]\n", lines.start + most + 1));
    let rows = listing::numbered(text, lines).take(most);
    rows.map(|row| format!("{}\n", clip(row.trim_end(), LINE_CHARACTERS))).chain(rest).collect()
}
