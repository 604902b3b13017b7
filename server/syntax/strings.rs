//! The strings in a source file, as the program would see them.

use std::ops::Range;

use tree_sitter::Node;

use crate::Parsed;

/// The character for a hole, which is where a value is put into a string. It is a value in SQL, and
/// part of no name that is real.
const HOLE: char = '0';

/// One string, or several that are joined with nothing else between them.
#[derive(Default)]
pub struct Literal {
    /// Its contents, with escapes undone and a `0` for each hole.
    pub text: String,
    /// Where it is written in the file.
    pub range: Range<usize>,
    /// Whether something that is no string is joined to its end.
    goes_on: bool,
    /// The place in the file of each byte of `text`. A hole has none.
    origins: Vec<Option<usize>>,
}

impl Parsed {
    /// All strings of the file, in source order.
    pub fn literals(&self) -> Vec<Literal> {
        let source = self.text.as_str();
        let mut literals = Vec::<Literal>::new();
        let mut open = vec![self.tree.root_node()];
        while let Some(node) = open.pop() {
            let is_joined = literals.last().is_some_and(|last| {
                let gap = source.get(last.range.end..node.start_byte()).unwrap_or(";");
                gap.chars().all(|character| character.is_whitespace() || "+.\\".contains(character))
            });
            if let Some(last) =
                literals.last_mut().filter(|_| is_joined && node.kind().ends_with("comment"))
            {
                last.range.end = node.end_byte();
            }
            if !is_literal(node) {
                let start = open.len();
                open.extend(node.named_children(&mut node.walk()));
                open[start..].reverse();
                continue;
            }
            if !is_joined {
                literals.push(Literal { range: node.byte_range(), ..Literal::default() });
            }
            let Some(literal) = literals.last_mut() else { continue };
            literal.take(node, source);
            literal.range.end = node.end_byte();
            let after = source[node.end_byte()..].trim_start();
            let is_call =
                after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            literal.goes_on = after.starts_with(['+', '.']) && !is_call;
        }
        for literal in literals.iter_mut().filter(|literal| literal.goes_on) {
            literal.push(HOLE, None);
        }
        literals
    }
}

impl Literal {
    /// The literal for a part of a file that is all text.
    pub fn plain(source: &str, range: Range<usize>) -> Self {
        let text = source[range.clone()].to_owned();
        let origins = range.clone().map(Some).collect();
        Self { text, range, goes_on: false, origins }
    }

    /// Where this part of the text is written, if it is written in one piece.
    pub fn origin(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let origins = self.origins.get(range.clone())?;
        let start = (*origins.first()?)?;
        origins
            .iter()
            .copied()
            .eq((start..start + range.len()).map(Some))
            .then(|| start..start + range.len())
    }

    /// Whether any value is put into it.
    pub fn has_holes(&self) -> bool {
        self.text.match_indices(HOLE).any(|(at, _)| self.origins[at].is_none())
    }

    /// Makes a hole of this part of the text. Offsets stay as they are.
    pub fn make_hole(&mut self, range: Range<usize>) {
        self.text.replace_range(range.clone(), &HOLE.to_string().repeat(range.len()));
        self.origins[range].fill(None);
    }

    fn take(&mut self, node: Node<'_>, source: &str) {
        for part in node.named_children(&mut node.walk()) {
            let kind = part.kind();
            if is_literal(part) || kind.ends_with("_body") {
                self.take(part, source);
            } else if ["content", "fragment", "escape_sequence", "nowdoc_string"]
                .iter()
                .any(|ending| kind.ends_with(ending))
            {
                self.take_text(source, part.byte_range());
            } else if !["_start", "_end", "_quote", "_brace"]
                .iter()
                .any(|ending| kind.ends_with(ending))
            {
                self.push(HOLE, None);
            }
        }
    }

    fn take_text(&mut self, source: &str, range: Range<usize>) {
        // PHP's heredoc has its line breaks between its parts.
        if source[..range.start].ends_with('\n') {
            self.push('\n', None);
        }
        let mut characters = source[range.clone()].char_indices();
        while let Some((at, character)) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                Some((_, 'n' | 'r' | '\n' | '\r')) => self.push('\n', None),
                Some((_, 't')) => self.push(' ', None),
                Some((_, escaped)) => self.push(escaped, None),
                None => self.push(character, Some(range.start + at)),
            }
        }
    }

    fn push(&mut self, character: char, origin: Option<usize>) {
        self.text.push(character);
        self.origins.extend((0..character.len_utf8()).map(|byte| origin.map(|start| start + byte)));
    }
}

fn is_literal(node: Node<'_>) -> bool {
    let kind = node.kind();
    kind.ends_with("string_literal")
        || matches!(
            kind,
            "string"
                | "template_string"
                | "encapsed_string"
                | "heredoc_body"
                | "nowdoc_body"
                | "interpolated_string_expression"
        )
}
