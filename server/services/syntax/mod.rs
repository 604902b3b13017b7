//! Parse trees from tree-sitter, and outlines of them. What differs by language is in
//! `languages.rs` and `queries/`.

pub mod chain;
mod errors;
mod gaps;
mod languages;
mod marks;
mod outline;
mod outlining;
mod signature;

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tree_sitter::{InputEdit, ParseOptions, ParseState, Parser, Point, Query, Tree};

pub use self::errors::SyntaxError;
pub use self::languages::{Dialect, ECMASCRIPT, Habit, Language, Modules, Naming};
pub use self::outline::{Definition, Kind, Leftover, Outline, Reference, Source};
pub use self::signature::{Call, Misfit, Signature};
use super::diff::Hunk;
use crate::base::path::RepoPath;
use crate::base::text::Text;

/// Error recovery can take quadratic time. This is counted in parser steps, not seconds, so that
/// a result does not depend on the machine's load.
const MOST_PROGRESS_REPORTS: usize = 100_000;

pub struct Parsed {
    pub language: &'static Language,
    pub text: Arc<Text>,
    tree: Tree,
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let (_, extension) = path.file_name().rsplit_once('.')?;
        languages::LANGUAGES.iter().find(|language| {
            language.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
        })
    }

    pub fn parse(&'static self, text: &Arc<Text>) -> Option<Parsed> {
        self.parse_like(text, None)
    }

    /// Compiling the query takes as long as parsing many files, so it is worth starting early.
    pub fn prepare(&self) {
        self.query();
    }

    fn query(&self) -> &Query {
        self.compiled.get_or_init(|| {
            Query::new(&(self.grammar)(), &self.queries.concat()).expect("a test compiles it")
        })
    }

    fn parse_like(&'static self, text: &Arc<Text>, edited: Option<&Tree>) -> Option<Parsed> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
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
        let source: Cow<str> =
            if source.contains('\n') { source.into() } else { source.replace('\r', "\n").into() };
        let bytes = source.as_bytes();
        let options = ParseOptions::new().progress_callback(&mut give_up);
        let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, edited, Some(options))?;
        Some(Parsed { language: self, text: Arc::clone(text), tree })
    }
}

impl Parsed {
    /// The tree of the text before the change, reusing all that the hunks leave alone.
    pub fn before(&self, old: &Arc<Text>, hunks: &[Hunk]) -> Option<Self> {
        let new = &self.text;
        let spans = || hunks.iter().map(|it| (new.span(it.new.clone()), old.span(it.old.clone())));
        // Hunks ignore line endings, so the rest is not always the same byte for byte.
        let restored = new.edited(spans().map(|(added, removed)| (added, &old.as_str()[removed])));
        if restored != **old || self.tree.root_node().has_error() {
            return self.language.parse(old);
        }
        let point = |text: &Text, offset: usize| {
            let row = text.line_of(offset);
            Point { row, column: offset - text.span(row..row).start }
        };
        let mut tree = self.tree.clone();
        for (added, removed) in spans() {
            // What lies before this hunk already reads as in the old text.
            let (start_position, end) = (point(old, removed.start), point(new, added.end));
            let row = start_position.row + end.row - new.line_of(added.start);
            tree.edit(&InputEdit {
                start_byte: removed.start,
                old_end_byte: removed.start + added.len(),
                new_end_byte: removed.end,
                start_position,
                old_end_position: Point { row, column: end.column },
                new_end_position: point(old, removed.end),
            });
        }
        self.language.parse_like(old, Some(&tree))
    }

    pub fn outline(&self) -> Outline {
        self.outline_of(std::slice::from_ref(&(0..self.text.as_str().len())))
    }

    /// Only what overlaps these ranges, with the definitions around it.
    pub fn outline_of(&self, ranges: &[Range<usize>]) -> Outline {
        outlining::build(self, marks::collect(self, ranges))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_compiles_and_uses_known_captures() {
        for language in &languages::LANGUAGES {
            for name in language.query().capture_names() {
                let is_known = name.starts_with('_') || marks::Capture::named(name).is_some();
                assert!(is_known, "@{name} in {}", language.name);
            }
        }
    }

    #[test]
    fn a_reused_tree_equals_a_fresh_one() {
        let python = Language::of(&RepoPath::new("a.py").unwrap()).unwrap();
        let old = Arc::new(Text::new("import a\n\ndef f(x):\n    if x:\n        g(x)\n    h()\n"));
        for new in
            ["def f():\n    g(x)\n    h()\n    i()", "import a\r\n\r\ndef f(x):\r\n    h()\r\n", ""]
        {
            let new = Arc::new(Text::new(new));
            let hunks = crate::services::diff::changed_lines(&old, &new);
            let reused = python.parse(&new).unwrap().before(&old, &hunks).unwrap();
            let fresh = python.parse(&old).unwrap();
            assert_eq!(reused.tree.root_node().to_sexp(), fresh.tree.root_node().to_sexp());
        }
    }
}
