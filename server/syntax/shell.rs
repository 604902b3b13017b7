//! What a shell line would do, as far as its syntax tells.

use tree_sitter::{Node, Parser};

/// The commands, assignments and redirections of a shell line.
#[derive(Debug, Default)]
pub struct Script {
    /// The words of each command, nested ones too, without their quotes.
    pub commands: Vec<Vec<String>>,
    /// The variables that it sets, as names and values.
    pub assignments: Vec<(String, String)>,
    /// The files of its redirections.
    pub files: Vec<String>,
    /// Whether it computes words, as `$(…)` and `${…}` do.
    pub expands: bool,
    /// Whether `commands` is all that it does.
    pub is_plain: bool,
}

/// The kinds of node that do nothing of their own. Whatever is not listed here may hide a command.
const PLAIN_KINDS: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "redirected_statement",
    "file_descriptor",
    "command_name",
    "concatenation",
    "string",
    "raw_string",
    "number",
];
const PLAIN_REDIRECTIONS: &[&str] =
    &["2>&1", ">&2", "1>&2", ">/dev/null", "2>/dev/null", "</dev/null"];

impl Script {
    /// Reads a line as Bash. One that does not parse is never plain.
    pub fn parse(line: &str) -> Self {
        let mut parser = Parser::new();
        let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        let Some(tree) = language.ok().and_then(|()| parser.parse(line, None)) else {
            return Self { expands: true, ..Self::default() };
        };
        let is_broken = tree.root_node().has_error();
        // The grammar takes these for spaces, and the shell does not.
        let has_odd_space = line.contains("\\\n")
            || line.contains(|character: char| {
                (character.is_control() || character.is_whitespace())
                    && !" \t\n".contains(character)
            });
        let mut script = Self {
            is_plain: !is_broken && !has_odd_space,
            expands: is_broken && ["`", "$(", "${"].iter().any(|mark| line.contains(mark)),
            ..Self::default()
        };
        // No recursion, since a line can nest deeply enough to overflow the stack.
        let mut open = vec![tree.root_node()];
        while let Some(node) = open.pop() {
            script.note(node, line);
            let first = open.len();
            open.extend(node.named_children(&mut node.walk()));
            open[first..].reverse();
        }
        script
    }

    /// Records what one node does.
    fn note(&mut self, node: Node, line: &str) {
        let text = |node: Node| line.get(node.byte_range()).unwrap_or_default();
        let field = |name: &str| -> Vec<String> {
            let mut cursor = node.walk();
            node.children_by_field_name(name, &mut cursor)
                .map(|child| unquoted(text(child)))
                .collect()
        };
        self.is_plain &= match node.kind() {
            "command" => {
                let words = [field("name"), field("argument")].concat();
                self.expands |= words.first().is_some_and(|program| program.starts_with('$'));
                self.commands.push(words);
                !text(node).contains('\n')
            }
            "file_redirect" => {
                // The grammar counts the arguments that follow a redirection as its destinations.
                let mut words = field("destination").into_iter();
                self.files.extend(words.next());
                if let Some(command) = self.commands.last_mut() {
                    command.extend(words);
                }
                PLAIN_REDIRECTIONS.contains(&text(node).replace("> ", ">").as_str())
            }
            "variable_assignment" => {
                self.assignments.push((field("name").concat(), field("value").concat()));
                false
            }
            "command_substitution"
            | "process_substitution"
            | "expansion"
            | "arithmetic_expansion" => {
                self.expands = true;
                false
            }
            "word" => !text(node).contains(['$', '`', '\\']),
            "string_content" => !text(node).contains(['$', '`']),
            kind => PLAIN_KINDS.contains(&kind),
        };
    }
}

fn unquoted(word: &str) -> String {
    let only = shlex::split(word).filter(|words| words.len() == 1);
    only.map_or_else(|| word.to_owned(), |words| words.concat())
}
