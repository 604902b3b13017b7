//! Altered copies of a file, which show whether a test runs its code or only reads it.

use std::ops::Range;
use std::sync::Arc;

use tree_sitter::Node;

use crate::Parsed;
use base::path::RepoPath;
use base::text::Text;

/// By language, a statement that ends the process in a way that no handler can catch.
const EXITS: [(&str, &str); 11] = [
    ("Python", "__import__('os')._exit(97)"),
    ("JavaScript", JAVASCRIPT_EXIT),
    ("TypeScript", JAVASCRIPT_EXIT),
    ("TSX", JAVASCRIPT_EXIT),
    ("Go", "go func() { panic(97) }(); <-make(chan int);"),
    ("Rust", "if true { ::std::process::abort() };"),
    ("PHP", "exit(97);"),
    ("Ruby", "exit!(97);"),
    ("Java", "Runtime.getRuntime().halt(97);"),
    ("C#", "System.Environment.Exit(97);"),
    ("C", "__builtin_trap();"),
];
const JAVASCRIPT_EXIT: &str = "process.kill(process.pid, 'SIGKILL');";

impl Parsed {
    /// The text with each group of lines put in as comments, before the line whose number it comes
    /// with, or else at the end. It reads differently and does the same. `None` if no such text was
    /// found.
    pub fn with_comments(&self, path: &RepoPath, groups: &[(usize, Vec<&str>)]) -> Option<Text> {
        let text = &self.text;
        let end = text.as_str().len();
        // The bar keeps a line from being read as a directive.
        let mark = if ["Python", "Ruby"].contains(&self.language.name) { "# |" } else { "// |" };
        // A `#!` line, `<?php` and a declared encoding have to stay at the top.
        let first_free = if text.line(1).starts_with('#') { 2 } else { 1 };
        let placed = |keeps_places: bool| {
            let edits = groups.iter().map(|(line, lines)| {
                let is_free = keeps_places
                    && (first_free..text.line_count()).contains(line)
                    && !text.line(line - 1).ends_with('\\');
                let at = if is_free { text.span(*line..line + 1).start } else { end };
                let start = if at == end { "\n" } else { "" };
                let comments = lines.iter().map(|line| format!("{mark} {line} |\n"));
                (at, start.to_owned() + &comments.collect::<String>())
            });
            with_insertions(text, edits.collect())
        };
        [true, false].into_iter().map(placed).find(|altered| {
            let parsed = Self::of(path, &Arc::new(Text::new(altered.as_str())));
            parsed.is_some_and(|parsed| parsed.tokens() == self.tokens())
        })
    }

    /// The text in which each function that has one of these lines ends the process when it is
    /// called. `None` if there is no such function.
    pub fn with_exits(&self, lines: &[Range<usize>]) -> Option<Text> {
        let name = if self.language.name == "C++" { "C" } else { self.language.name };
        let (_, exit) = EXITS.iter().find(|(language, _)| *language == name)?;
        let has_lines = |node: &Node<'_>| {
            let own = self.text.lines_of(&node.byte_range());
            lines.iter().any(|lines| lines.start < own.end && own.start < lines.end)
        };
        let mut edits = Vec::new();
        let mut open = vec![self.tree.root_node()];
        while let Some(node) = open.pop() {
            open.extend(node.named_children(&mut node.walk()).filter(has_lines));
            let is_function = ["function", "method", "constructor", "func_literal"]
                .iter()
                .any(|word| node.kind().contains(word));
            let body = node.child_by_field_name("body").filter(|_| is_function);
            edits.extend(body.and_then(|body| self.first_statement(body, exit)));
        }
        (!edits.is_empty()).then(|| with_insertions(&self.text, edits))
    }

    /// Where and how `statement` is put at the start of a function's body.
    fn first_statement(&self, body: Node<'_>, statement: &str) -> Option<(usize, String)> {
        let start = body.start_byte();
        let before =
            &self.code()[self.text.span(self.text.lines_of(&(start..start + 1))).start..start];
        match (self.language.name, body.kind()) {
            ("Python", _) if before.trim().is_empty() => {
                Some((start, format!("{statement}\n{before}")))
            }
            ("Python", _) => Some((start, format!("{statement}; "))),
            ("Ruby", "body_statement") => Some((start, format!("{statement} "))),
            (_, kind) if kind.ends_with("block") || kind == "compound_statement" => {
                self.code()[start..].starts_with('{').then(|| (start + 1, format!(" {statement}")))
            }
            _ => None,
        }
    }

    /// The code without its comments and spacing. A string counts as one token.
    fn tokens(&self) -> Vec<&str> {
        let mut tokens = Vec::new();
        let mut open = vec![self.tree.root_node()];
        while let Some(node) = open.pop() {
            let is_whole =
                ["string", "heredoc", "nowdoc"].iter().any(|it| node.kind().contains(it));
            if node.kind().contains("comment") {
                continue;
            } else if is_whole || node.child_count() == 0 {
                tokens.push(&self.code()[node.byte_range()]);
            } else {
                open.extend(node.children(&mut node.walk()));
            }
        }
        tokens
    }
}

fn with_insertions(text: &Text, mut insertions: Vec<(usize, String)>) -> Text {
    insertions.sort_by_key(|(at, _)| *at);
    text.edited(insertions.iter().map(|(at, new)| (*at..*at, new.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(name: &str, source: &str) -> (RepoPath, Parsed) {
        let path = RepoPath::new(name).unwrap();
        let parsed = Parsed::of(&path, &Arc::new(Text::new(source))).unwrap();
        (path, parsed)
    }

    #[test]
    fn comments_go_in_place_unless_that_changes_the_code() {
        for (name, source, expected) in [
            ("a.py", "a\ndef f():\n    return 1\n", "a\ndef f():\n# | old |\n    return 1\n"),
            ("a.py", "a\nb = '''\n'''\n", "a\nb = '''\n'''\n\n# | old |\n"),
            ("a.py", "a\nb = 1 + \\\n  2", "a\nb = 1 + \\\n  2\n# | old |\n"),
            ("a.js", "a;\nb = `\n${c}`;\n", "a;\nb = `\n${c}`;\n\n// | old |\n"),
            ("a.jsx", "a;\nb = <p>\n</p>;\n", "a;\nb = <p>\n</p>;\n\n// | old |\n"),
            ("a.go", "package a\nfunc f() {\n}\n", "package a\nfunc f() {\n// | old |\n}\n"),
        ] {
            let (path, parsed) = parsed(name, source);
            let altered = parsed.with_comments(&path, &[(2, vec!["old"])]).unwrap();
            assert_eq!(altered.as_str(), expected);
        }
        let (path, template) = parsed("a.php", "<?php f(); ?>\n<p>\n</p>\n");
        assert!(template.with_comments(&path, &[(2, vec!["old"])]).is_none());
    }

    #[test]
    fn each_language_gets_an_exit_that_parses() {
        for (name, source) in [
            ("a.py", "class A:\n    def f(self):\n        if a:\n            b()\n"),
            ("a.py", "a = 1\ndef f(): return 1\n"),
            ("a.js", "const f = () => {\n  g();\n};\n"),
            ("a.ts", "class A {\n  f(): void {}\n}\n"),
            ("a.tsx", "function f() {\n  return <p />;\n}\n"),
            ("a.go", "package a\nfunc (a A) f() int {\n\treturn 1\n}\n"),
            ("a.rs", "impl A {\n    fn f() -> u8 { 1 }\n}\n"),
            ("a.php", "<?php\nfunction f() {\n  g();\n}\n"),
            ("a.rb", "def f\n  g\nend\n"),
            ("A.java", "class A {\n  int f() { return 1; }\n}\n"),
            ("A.cs", "class A {\n  int F() { return 1; }\n}\n"),
            ("a.c", "int f(void) {\n  return 1;\n}\n"),
            ("a.cpp", "int f() {\n  return 1;\n}\n"),
        ] {
            let altered = parsed(name, source).1.with_exits(std::slice::from_ref(&(1..2)));
            let altered = altered.expect(name);
            let exits = EXITS.iter().filter(|(_, exit)| altered.as_str().contains(exit));
            assert!(exits.count() > 0, "{name}");
            assert!(!parsed(name, altered.as_str()).1.tree.root_node().has_error(), "{name}");
        }
        let (_, constant) = parsed("a.py", "def f(): pass\nLIMIT = 1\n");
        assert!(constant.with_exits(std::slice::from_ref(&(1..2))).is_none());
    }
}
