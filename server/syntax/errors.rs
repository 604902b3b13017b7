//! Where a tree shows that its text does not parse.

use std::ops::Range;

use regex::RegexSet;
use tree_sitter::Node;

use crate::{Parsed, grammar_bugs};

/// The parser may stumble shortly after the code that it does not know, or at the statement
/// before it, with a doc comment in between.
const LINES_BEFORE_BUG: usize = 10;
const LINES_AFTER_BUG: usize = 2;

/// A part of a text that does not parse.
pub struct SyntaxError {
    /// Its bytes, which are none where something is missing.
    pub range: Range<usize>,
    /// The token that the parser had to imagine, if that was all it took.
    pub missing: Option<String>,
}

impl Parsed {
    /// The outermost syntax errors, in source order.
    pub fn errors(&self) -> Vec<SyntaxError> {
        let mut errors = Vec::new();
        let mut pending = vec![self.tree.root_node()];
        while let Some(node) = pending.pop() {
            let faulty: Vec<_> = node.children(&mut node.walk()).filter(Node::has_error).collect();
            // A missing token may be hidden from the tree, leaving only its parent to tell.
            if node.is_error() || (node.has_error() && faulty.is_empty()) {
                let missing =
                    (node.is_missing() && !node.is_named()).then(|| node.kind().to_owned());
                errors.push(SyntaxError { range: node.byte_range(), missing });
            } else {
                pending.extend(faulty.into_iter().rev());
            }
        }
        errors
    }

    /// Whether any of the errors may be the grammar's and not the author's.
    pub fn may_be_grammar_bug(&self, errors: &[SyntaxError]) -> bool {
        let Some(known) = self.language.known_bugs else { return true };
        let text = &self.text;
        let mut heading = text.lines().take(grammar_bugs::HEADING_LINES);
        if heading.any(|line| line.contains(grammar_bugs::FLOW_PRAGMA)) {
            return true;
        }
        let known = [&known.concat(), grammar_bugs::TEMPLATE].concat();
        let bugs = RegexSet::new(known).expect("the patterns are valid");
        let mut near = errors.iter().map(|error| text.lines_of(&error.range)).flat_map(|lines| {
            lines.start.saturating_sub(LINES_AFTER_BUG)..lines.end + LINES_BEFORE_BUG
        });
        near.any(|line| bugs.is_match(text.line(line)) && bugs.is_match(&self.code_on(line)))
    }

    /// A line without its comments and the contents of its strings.
    fn code_on(&self, line: usize) -> String {
        let start = self.text.span(line..line).start;
        let is_prose = |offset: usize| {
            let node = self.tree.root_node().descendant_for_byte_range(offset, offset + 1);
            std::iter::successors(node, Node::parent).take(2).any(|node| {
                matches!(node.kind(), "string_content" | "string_fragment")
                    || node.kind().ends_with("comment")
            })
        };
        let code = self.text.line(line).char_indices().filter(|(at, _)| !is_prose(start + at));
        code.map(|(_, character)| character).collect()
    }
}
