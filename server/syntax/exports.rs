//! The part of a TypeScript module that the types of its exports can depend on.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::Parsed;

const FUNCTIONS: [&str; 5] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "method_definition",
];

/// What other modules can see of a module: its statements, without comments, without the bodies
/// whose types are written out, and without whatever no export refers to.
#[derive(Default)]
pub struct ModuleExports(Vec<Statement>);

/// A statement at the top of a module.
#[derive(PartialEq)]
struct Statement {
    /// Its lines, trimmed.
    code: String,
    /// The names that it declares or imports. Empty if they are not known.
    names: Vec<String>,
    /// Whether it counts even if nothing refers to it.
    is_visible: bool,
}

impl Parsed {
    /// What other modules can see of this one. `None` for a script, all of whose names are global.
    pub fn exports(&self) -> Option<ModuleExports> {
        let nodes = children(self.tree.root_node());
        let is_module =
            |node: &Node<'_>| ["import_statement", "export_statement"].contains(&node.kind());
        if !nodes.iter().any(is_module) {
            return None;
        }
        let mut statements: Vec<_> = nodes.iter().map(|node| self.statement(*node)).collect();
        loop {
            let visible = statements.iter().filter(|statement| statement.is_visible);
            let mentioned: BTreeSet<_> =
                visible.flat_map(Statement::words).map(str::to_owned).collect();
            let mut has_grown = false;
            for statement in statements.iter_mut().filter(|statement| !statement.is_visible) {
                statement.is_visible = statement.names.iter().any(|name| mentioned.contains(name));
                has_grown |= statement.is_visible;
            }
            if !has_grown {
                statements.retain(|statement| statement.is_visible);
                return Some(ModuleExports(statements));
            }
        }
    }

    fn statement(&self, node: Node<'_>) -> Statement {
        let source = &self.code()[node.byte_range()];
        if node.kind() == "comment" {
            let is_visible = source.starts_with("///");
            return Statement { code: source.trim().to_owned(), names: Vec::new(), is_visible };
        }
        let declared = node.child_by_field_name("declaration").unwrap_or(node);
        let names = self.names_of(declared);
        // A call declares nothing, but an assignment can add a property to a function.
        let is_call = node.kind() == "expression_statement"
            && node.named_child(0).is_some_and(|inner| inner.kind() == "call_expression");
        let is_visible =
            node.has_error() || node.kind() == "export_statement" || (names.is_empty() && !is_call);
        Statement { code: self.without_bodies(node), names, is_visible }
    }

    fn names_of(&self, node: Node<'_>) -> Vec<String> {
        let text = |node: Node<'_>| &self.code()[node.byte_range()];
        let parts = match node.kind() {
            "lexical_declaration" | "variable_declaration" | "import_statement" => children(node),
            "module" => Vec::new(),
            _ => vec![node],
        };
        let named = parts.into_iter().filter_map(|part| match part.kind() {
            "import_clause" => Some(part),
            _ => part.child_by_field_name("name"),
        });
        let names = named.flat_map(|name| words(text(name)));
        names
            .filter(|name| !["as", "type"].contains(name) || node.kind() != "import_statement")
            .map(str::to_owned)
            .collect()
    }

    fn without_bodies(&self, statement: Node<'_>) -> String {
        let mut code = String::new();
        let mut copied = statement.start_byte();
        // Each node, and whether it is inside a variable or field whose type is written out.
        let mut waiting = vec![(statement, false, false)];
        while let Some((node, is_typed, is_left_out)) = waiting.pop() {
            if is_left_out {
                code += &self.code()[copied..node.start_byte()];
                copied = node.end_byte();
                continue;
            }
            let has = |field| node.child_by_field_name(field).is_some();
            let is_typed = is_typed
                || (["variable_declarator", "public_field_definition"].contains(&node.kind())
                    && has("type"));
            let is_declared = FUNCTIONS.contains(&node.kind()) && (is_typed || has("return_type"));
            // After an error, the body may not end where the parser took it to.
            let body =
                node.child_by_field_name("body").filter(|_| is_declared && !node.has_error());
            for child in children(node).into_iter().rev() {
                waiting.push((child, is_typed, child.kind() == "comment" || Some(child) == body));
            }
        }
        code += &self.code()[copied..statement.end_byte()];
        code.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl ModuleExports {
    /// Whether every export is as it was in `old`, and there is no new one.
    pub fn equals(&self, old: &Self) -> bool {
        self.0 == old.0
    }

    /// Whether every export of `old` is as it was. There may be new ones, under new names.
    pub fn extends(&self, old: &Self) -> bool {
        let known: BTreeSet<_> = old.0.iter().flat_map(Statement::words).collect();
        let is_new = |statement: &&Statement| {
            !statement.names.is_empty()
                && statement.names.iter().all(|name| !known.contains(name.as_str()))
        };
        self.0.iter().filter(|statement| !is_new(statement)).eq(&old.0)
    }
}

impl Statement {
    fn words(&self) -> impl Iterator<Item = &str> {
        words(&self.code)
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter))
        .filter(|word| !word.is_empty())
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use base::path::RepoPath;
    use base::text::Text;

    const MODULE: &str = "import {Size} from './size';\nimport {log} from './log';\n\
        const limit = 1;\nconst unused = 2;\ntype Name = 'a b';\n\
        export interface Box<in T> { put(item: T): Size }\n\
        export function typed(name: Name): number { log(); return 3; }\n\
        export function inferred() { return limit; }\n\
        export const made: Box<string> = make(() => { return 4; });\n\
        export class Shelf { count = 5; add(): void { this.count += 6; } }\ntest('it', () => 7);\n";

    fn exports(code: &str) -> Option<ModuleExports> {
        Parsed::of(&RepoPath::new("a.ts").unwrap(), &Arc::new(Text::new(code)))?.exports()
    }

    #[test]
    fn only_what_an_importer_can_see_is_a_difference() {
        let old = exports(MODULE).unwrap();
        for (from, to, equals, extends) in [
            ("return 3", "return 'x'", true, true),
            ("return 4", "return 'x'", true, true),
            ("+= 6", "-= 6", true, true),
            ("=> 7", "=> 8", true, true),
            ("unused = 2", "unused = ''", true, true),
            ("./log", "./other", true, true),
            ("\n", " // Why\r\n", true, true),
            ("test(", "export const more = unused;\ntest(", false, true),
            ("limit = 1", "limit = ''", false, false),
            ("'a b'", "'a  b'", false, false),
            ("./size", "./other", false, false),
            ("count = 5", "count = ''", false, false),
            ("return limit", "return ''", false, false),
            ("): number", "): string", false, false),
            ("item: T", "item: T[]", false, false),
            ("export function typed", "function typed", false, false),
            ("test(", "export interface Shelf { size: 1 }\ntest(", false, false),
            ("test(", "declare global { var x: 1 }\ntest(", false, false),
            ("test(", "declare module './size' { interface Size { x: 1 } }\ntest(", false, false),
            ("test(", "export * from './more';\ntest(", false, false),
            ("test(", "typed.flag = true;\ntest(", false, false),
        ] {
            let new = exports(&MODULE.replace(from, to)).unwrap();
            assert_eq!((new.equals(&old), new.extends(&old)), (equals, extends), "{to}");
        }
        assert!(exports("const everywhere = 1;\n").is_none());
    }
}
