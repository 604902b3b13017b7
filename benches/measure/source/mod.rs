//! The benchmark's own reading of source code. It shares the grammars with the program and
//! nothing else, so that the program's blind spots do not decide which cases it is tested on.

mod imports;
mod language;
mod outline;
mod signature;

pub use self::imports::{Import, module_of};
pub use self::language::Language;
pub use self::outline::{CONSTRUCTORS, Definition, Kind, Outline};
pub use self::signature::{Call, Misfit};

use tree_sitter::Node;

fn text_of<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    &text[node.byte_range()]
}

fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// The named children, without comments.
fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|it| !it.kind().ends_with("comment")).collect()
}

/// The last name of `a.b.c`, `A::B`, `*f(x)` and the like.
fn last_name(mut node: Node<'_>) -> Option<Node<'_>> {
    while node.named_child_count() > 0 {
        node = match node.kind() {
            "qualified_name" => parts(node).pop()?,
            "generic_name" | "generic_type" => *parts(node).first()?,
            "generic_function" => field(node, &["function"])?,
            _ => field(node, &["name", "attribute", "property", "field", "declarator"])?,
        };
    }
    Some(node)
}
