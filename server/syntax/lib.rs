//! Parses source code with tree-sitter, and says what a file defines and which names it uses.
//!
//! Start at [`Parsed::of`]. It picks a [`FileType`] by a file's name or `#!` line, blanks what is
//! not code, such as a component's markup, and gives a tree, from which come:
//!
//! - an [`Outline`] of the file's [`Definition`]s and [`Reference`]s. `captures.rs` runs the
//!   language's query, and `outlining.rs` builds the outline from what it captured;
//! - the [`SyntaxError`]s that its grammar sees, and the [`Fault`]s, which are beyond doubt;
//! - its strings, as [`Literal`]s;
//! - altered copies of it, on which a proof's test is tried (`alterations.rs`);
//! - for TypeScript, the [`ModuleExports`] that its importers can depend on.
//!
//! A [`Signature`] says whether a call fits a function, and [`chain`] reads expressions such as
//! `a.b().c`. Apart from all this, [`shell`] reads a command line.
//!
//! What differs by language is data, in `languages.rs` and `queries/`. This crate looks at one text
//! at a time: it reads no files and knows nothing of git, changes or findings.

mod alterations;
mod captures;
pub mod chain;
mod components;
mod errors;
mod exports;
mod faults;
mod file_type;
mod interpreters;
mod languages;
mod macros;
mod notebooks;
mod outline;
mod outlining;
pub mod shell;
mod signature;
mod strings;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tree_sitter::{ParseOptions, ParseState, Parser, Point, Query, Tree};

pub use self::errors::SyntaxError;
pub use self::exports::ModuleExports;
pub use self::faults::Fault;
pub use self::file_type::{FileType, Format, may_be_script};
pub use self::languages::{Dialect, ECMASCRIPT, Language, LanguageFeature, Modules, Naming};
pub use self::outline::{
    DebugStatement, Definition, DefinitionKind, ImportSource, Outline, Reference,
};
pub use self::signature::{CallMismatch, CallShape, Signature};
pub use self::strings::Literal;
use base::path::RepoPath;
use base::text::Text;

/// Error recovery can take quadratic time. This is counted in parser steps, not seconds, so that
/// a result does not depend on the machine's load.
const MOST_PROGRESS_REPORTS: usize = 100_000;

/// A text and its syntax tree.
pub struct Parsed {
    /// The language that it was parsed as.
    pub language: &'static Language,
    /// The whole text, even if lines were left out of the tree.
    pub text: Arc<Text>,
    /// What the grammar saw, if that is not the text itself.
    code: Option<String>,
    tree: Tree,
}

impl Language {
    /// Starts to compile the language's query on another thread. That takes as long as parsing many
    /// files, so it is worth starting early.
    pub fn prepare_in_background(&'static self) {
        if self.compiled.get().is_none() {
            rayon::spawn(|| _ = self.query());
        }
    }

    fn query(&self) -> &Query {
        self.compiled.get_or_init(|| {
            Query::new(&(self.grammar)(), &self.queries.concat()).expect("a test compiles it")
        })
    }
}

impl FileType {
    /// Parses a text as if these sorted runs of lines were not there. Offsets stay those of the
    /// whole text.
    pub fn parse_without(self, text: &Arc<Text>, left_out: &[Range<usize>]) -> Option<Parsed> {
        let mut parser = Parser::new();
        parser.set_language(&(self.language.grammar)()).ok()?;
        let starts = std::iter::once(0).chain(left_out.iter().map(|lines| lines.end));
        let ends = left_out.iter().map(|lines| lines.start).chain([text.line_count() + 1]);
        let kept = starts.zip(ends).map(|(start, end)| {
            let Range { start: start_byte, end: end_byte } = text.span(start..end);
            let (start_point, end_point) = (Point::new(start, 0), Point::new(end, 0));
            tree_sitter::Range { start_byte, end_byte, start_point, end_point }
        });
        if !left_out.is_empty() {
            parser.set_included_ranges(&kept.collect::<Vec<_>>()).ok()?;
        }
        let mut reports = 0;
        let mut give_up = |_: &ParseState| {
            reports += 1;
            if reports > MOST_PROGRESS_REPORTS {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        // Grammars end a line only at LF. The replacement keeps every offset.
        let source = text.as_str();
        let with_lf = (!source.contains('\n')).then(|| source.replace('\r', "\n"));
        let code = self.code(with_lf.as_deref().unwrap_or(source)).or(with_lf);
        let bytes = code.as_deref().unwrap_or(source).as_bytes();
        let options = ParseOptions::new().progress_callback(&mut give_up);
        let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        Some(Parsed { language: self.language, text: Arc::clone(text), code, tree })
    }
}

impl Parsed {
    /// Parses a whole file. `None` if its language is unknown or the parser gives up, which errors
    /// alone do not cause.
    pub fn of(path: &RepoPath, text: &Arc<Text>) -> Option<Self> {
        FileType::of(path, text.as_str())?.parse_without(text, &[])
    }

    fn code(&self) -> &str {
        self.code.as_deref().unwrap_or(self.text.as_str())
    }

    /// The string or comment around an offset.
    pub fn prose_around(&self, offset: usize) -> Option<Range<usize>> {
        let node = self.tree.root_node().descendant_for_byte_range(offset, offset + 1);
        let around = std::iter::successors(node, tree_sitter::Node::parent).take(3);
        let prose = around.filter(|node| {
            ["string", "comment", "heredoc", "nowdoc"].iter().any(|word| node.kind().contains(word))
        });
        prose.last().map(|node| node.byte_range())
    }

    /// Whether these bytes are a statement that its block can do without.
    pub fn is_one_of_several_statements(&self, range: &Range<usize>) -> bool {
        const BLOCKS: &[&str] = &[
            "block",
            "statement_block",
            "compound_statement",
            "body_statement",
            "statement_list",
            "then",
            "program",
            "module",
        ];
        let node = self.tree.root_node().descendant_for_byte_range(range.start, range.end);
        // A statement is at most a semicolon longer than its expression.
        let mut around = std::iter::successors(node, tree_sitter::Node::parent);
        around.find(|outer| outer.byte_range().len() > range.len() + 1).is_some_and(|block| {
            let mut cursor = block.walk();
            let mut statements =
                block.named_children(&mut cursor).filter(|child| !child.is_extra());
            BLOCKS.contains(&block.kind()) && statements.nth(1).is_some()
        })
    }

    /// The outline of the whole tree.
    pub fn outline(&self) -> Outline {
        self.outline_of(std::slice::from_ref(&(0..self.text.as_str().len())))
    }

    /// The outline of only what overlaps these byte ranges, with the definitions around it.
    pub fn outline_of(&self, ranges: &[Range<usize>]) -> Outline {
        outlining::build(self, captures::collect(self, ranges))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_compiles_and_uses_known_captures() {
        for language in &languages::LANGUAGES {
            for name in language.query().capture_names() {
                let is_known = name.starts_with('_') || captures::Capture::named(name).is_some();
                assert!(is_known, "@{name} in {}", language.name);
            }
        }
    }
}
