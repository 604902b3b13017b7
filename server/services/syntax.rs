//! Parse trees from tree-sitter. What differs by language is in one table.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use regex::RegexSet;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::base::path::RepoPath;
use crate::base::text::Text;

pub struct Language {
    pub name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    /// The kinds of node that a reader takes in as one unit.
    definitions: &'static [&'static str],
    /// Patterns of valid code that the grammar rejects, in groups that languages can share.
    gaps: &'static [&'static [&'static str]],
}

const PYTHON_GAPS: &[&str] =
    &[r"\b(def|class|type) \w+\[(.*[^=!<>]=[^=].*\] ?[(:=]|$)", r"^\s*lazy (import|from) "];

const TYPESCRIPT_GAPS: &[&str] = &[
    r"\bexport type \*",
    r"\btypeof import\(|\bimport\([^()]*\)\.[A-Z]",
    r"\bfrom .* with \{",
    r"\bimport (defer|source) ",
    r"[<,]\s*(in|out|in out) [A-Z]",
    r"[\s{;]global \{",
    r"\babstract\??:",
    r"\bexport default (async )?function\b[^{]*;$",
    r"\((await )?using \w",
];

/// Generic call signatures with no semicolon before them, and Qt's translation files.
const ANGLE_BRACKET_GAPS: &[&str] = &[r"^\s*<(\w|$)", r"<\?xml"];

/// An ampersand in markup that starts no entity.
const JSX_GAPS: &[&str] = &[r#"=["'][^"'\n]*&|(>|^)[^<>{}=|\n]*[^&]&[^&]"#];

const RUST_GAPS: &[&str] = &[
    r"\bsafe (fn|static) |\bpub\S* type \w+;|<raw>|\): [A-Z]",
    r"\b(str|char|bool|try|[iuf][0-9]+)!\s*[(\[{]",
    r"\$[^(\w]|~",
    r"(^\s+|[{,] )#\[cfg",
    r"(^|[({,|])\s*\.\.=?-?[\w']+\s*(=>|\|)",
];

const PHP_GAPS: &[&str] = &[r"\bclone\(", r"\(void\)", r"\bfinal [\w ?|\\]*\$"];

/// The parser may stumble shortly after the code that it does not know, or at the statement
/// before it, with a doc comment in between.
const LINES_BEFORE_GAP: usize = 10;
const LINES_AFTER_GAP: usize = 2;

const TYPESCRIPT_DEFINITIONS: &[&str] = &[
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "arrow_function",
    "function_expression",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
];

const LANGUAGES: &[Language] = &[
    Language {
        name: "Python",
        extensions: &["py", "pyi"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        definitions: &["function_definition", "class_definition"],
        gaps: &[PYTHON_GAPS],
    },
    Language {
        name: "TypeScript",
        extensions: &["ts", "mts", "cts"],
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        definitions: TYPESCRIPT_DEFINITIONS,
        gaps: &[TYPESCRIPT_GAPS, ANGLE_BRACKET_GAPS],
    },
    Language {
        name: "TSX",
        extensions: &["tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        definitions: TYPESCRIPT_DEFINITIONS,
        gaps: &[TYPESCRIPT_GAPS, JSX_GAPS],
    },
    Language {
        name: "Rust",
        extensions: &["rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        definitions: &[
            "function_item",
            "struct_item",
            "enum_item",
            "trait_item",
            "impl_item",
            "macro_definition",
        ],
        gaps: &[RUST_GAPS],
    },
    Language {
        name: "PHP",
        extensions: &["php"],
        grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
        definitions: &[
            "function_definition",
            "method_declaration",
            "class_declaration",
            "interface_declaration",
            "trait_declaration",
            "enum_declaration",
        ],
        gaps: &[PHP_GAPS],
    },
];

/// Error recovery can take quadratic time. This is counted in parser steps, not seconds, so that
/// a result does not depend on the machine's load.
const MOST_PROGRESS_REPORTS: usize = 100_000;

pub struct Parsed {
    language: &'static Language,
    tree: Tree,
}

pub struct SyntaxError {
    /// Empty where something is missing.
    pub range: Range<usize>,
    /// The token that the parser had to imagine, if that was all it took.
    pub missing: Option<String>,
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let extension = path.extension();
        LANGUAGES.iter().find(|language| language.extensions.contains(&extension.as_str()))
    }

    pub fn parse(&'static self, text: &Text) -> Option<Parsed> {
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
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        Some(Parsed { language: self, tree })
    }
}

impl Parsed {
    /// The outermost errors, in source order.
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
    pub fn may_misjudge(&self, text: &Text, errors: &[SyntaxError]) -> bool {
        let gaps = RegexSet::new(self.language.gaps.concat()).expect("the patterns are valid");
        let mut near = errors.iter().map(|error| text.lines_of(&error.range)).flat_map(|lines| {
            lines.start.saturating_sub(LINES_AFTER_GAP)..lines.end + LINES_BEFORE_GAP
        });
        near.any(|line| gaps.is_match(text.line(line)) && gaps.is_match(&self.code_on(text, line)))
    }

    /// A line without its comments and the contents of its strings.
    fn code_on(&self, text: &Text, line: usize) -> String {
        let start = text.span(line..line).start;
        let is_prose = |offset: usize| {
            let node = self.tree.root_node().descendant_for_byte_range(offset, offset + 1);
            std::iter::successors(node, Node::parent).take(2).any(|node| {
                matches!(node.kind(), "string_content" | "string_fragment")
                    || node.kind().ends_with("comment")
            })
        };
        let code = text.line(line).char_indices().filter(|(at, _)| !is_prose(start + at));
        code.map(|(_, character)| character).collect()
    }

    /// The definitions around these bytes, innermost first.
    pub fn definitions_around(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let innermost = self.tree.root_node().descendant_for_byte_range(range.start, range.end);
        std::iter::successors(innermost, Node::parent)
            .filter(|node| self.language.definitions.contains(&node.kind()))
            .map(|node| node.byte_range())
            .collect()
    }
}
