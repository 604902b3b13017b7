//! Where the grammar rejects a text, rightly or not.

use std::ops::Range;

use tree_sitter::Node;

use crate::Parsed;

/// A part of a text that the grammar rejects.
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
        let mut pending = Vec::from_iter(Some(self.tree.root_node()).filter(Node::has_error));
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
}
