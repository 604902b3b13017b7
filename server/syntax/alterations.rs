//! Altered copies of a file, which show whether a test runs its code or only reads it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use crate::Parsed;
use base::path::RepoPath;
use base::text::Text;

/// By language, a statement that makes the folder `MARK`, and then ends the process in a way that no
/// handler can catch. Go and C have no way to make one without an import.
const EXITS: [(&str, &str); 9] = [
    ("Python", "__import__('os').mkdir(MARK); __import__('os')._exit(97)"),
    (
        "JavaScript",
        "(process.getBuiltinModule || require)('fs').mkdirSync(MARK), process.kill(process.pid, 9)",
    ),
    ("Go", "go func() { panic(97) }(); <-make(chan int)"),
    ("Rust", "if ::std::fs::create_dir(MARK).is_ok() { ::std::process::abort() }"),
    ("PHP", "mkdir(MARK); exit(97)"),
    ("Ruby", "::Dir.mkdir(MARK); ::Process.exit!(97)"),
    ("Java", "new java.io.File(MARK).mkdir(); Runtime.getRuntime().halt(97)"),
    ("C#", "System.IO.Directory.CreateDirectory(MARK); System.Environment.Exit(97)"),
    ("C", "__builtin_trap()"),
];

impl Parsed {
    /// The text with comments that change how it reads, and not what it does. Each range of lines
    /// gets one at the end of each line, and the lines that come with it before its first. What cannot
    /// go there goes at the end of the file, or is left out. `None` if no such text was found.
    pub fn with_comments(
        &self,
        path: &RepoPath,
        groups: &[(Range<usize>, Vec<&str>)],
    ) -> Option<Text> {
        let text = &self.text;
        let end = text.as_str().len();
        // The bar keeps a line from being read as a directive.
        let start = if ["Python", "Ruby"].contains(&self.family()) { "# |" } else { "// |" };
        // A `#!` line, `<?php` and a declared encoding have to stay at the top.
        let first_free = if text.line(1).starts_with('#') { 2 } else { 1 };
        let above = |keeps_places: bool| {
            let filled = groups.iter().filter(|(_, others)| !others.is_empty());
            let edits = filled.map(|(Range { start: line, .. }, others)| {
                let is_free = keeps_places
                    && (first_free..text.line_count()).contains(line)
                    && !text.line(line - 1).ends_with('\\');
                let at = if is_free { text.span(*line..line + 1).start } else { end };
                let comments = others.iter().map(|other| format!("{start} {other} |\n"));
                (at, if at == end { "\n" } else { "" }.to_owned() + &comments.collect::<String>())
            });
            edits.collect::<Vec<_>>()
        };
        let beside = groups.iter().flat_map(|(lines, _)| lines.clone()).filter_map(|line| {
            let code = text.line(line);
            let at = text.span(line..line + 1).start + code.len();
            let is_in_prose = self.prose_around(at).is_some_and(|prose| prose.start < at);
            (!is_in_prose && !code.ends_with('\\') && !code.starts_with('#'))
                .then(|| (at, format!(" {start}")))
        });
        let fullest = beside.chain(above(true)).collect();
        let candidates = [fullest, above(true), above(false)].into_iter();
        let candidates = candidates.filter(|edits| !edits.is_empty());
        candidates.map(|edits| with_insertions(text, edits)).find(|altered| {
            let parsed = Self::of(path, &Arc::new(Text::new(altered.as_str())));
            parsed.is_some_and(|parsed| parsed.tokens() == self.tokens())
        })
    }

    /// The text in which each function that has one of these lines makes the folder `mark` and ends
    /// the process when it is called. `None` if there is no such function.
    pub fn with_exits(&self, lines: &[Range<usize>], mark: &Path) -> Option<Text> {
        let exit = self.exit(mark)?;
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
            if let Some(body) = node.child_by_field_name("body").filter(|_| is_function) {
                edits.extend(self.first_statement(body, &exit));
            }
        }
        (!edits.is_empty()).then(|| with_insertions(&self.text, edits))
    }

    /// The text that does the same once it has been loaded. `None` in a language whose files run no
    /// statement then.
    pub fn with_exit_on_load(&self, mark: &Path) -> Option<Text> {
        let start = match self.family() {
            "Python" | "Ruby" => "",
            "JavaScript" if self.code.is_none() => ";",
            _ => return None,
        };
        let statement = format!("\n{start}{}\n", self.exit(mark)?);
        Some(with_insertions(&self.text, vec![(self.text.as_str().len(), statement)]))
    }

    fn exit(&self, mark: &Path) -> Option<String> {
        let (_, exit) = EXITS.iter().find(|(language, _)| *language == self.family())?;
        Some(exit.replace("MARK", &format!("{:?}", mark.to_str()?)))
    }

    /// The language whose statements work in this one.
    fn family(&self) -> &'static str {
        match self.language.name {
            "TypeScript" | "TSX" => "JavaScript",
            "C++" => "C",
            name => name,
        }
    }

    /// The insertions that put `statement` at the start of a function's body.
    fn first_statement(&self, body: Node<'_>, statement: &str) -> Vec<(usize, String)> {
        let start = body.start_byte();
        let line = self.text.span(self.text.lines_of(&(start..start + 1)));
        let before = &self.code()[line.start..start];
        let is_block = body.kind().ends_with("block") || body.kind() == "compound_statement";
        match self.family() {
            "Python" if before.trim().is_empty() => vec![(start, format!("{statement}\n{before}"))],
            "Python" => vec![(start, format!("{statement}; "))],
            "Ruby" if body.kind() == "body_statement" => vec![(start, format!("{statement}; "))],
            _ if is_block && self.code()[start..].starts_with('{') => {
                vec![(start + 1, format!(" {statement};"))]
            }
            "JavaScript" => vec![(start, format!("({statement}, ")), (body.end_byte(), ")".into())],
            _ => Vec::new(),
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
            }
            if is_whole || node.child_count() == 0 {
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
            let altered = parsed.with_comments(&path, &[(2..2, vec!["old"])]).unwrap();
            assert_eq!(altered.as_str(), expected);
        }
        let (path, changed) = parsed("a.py", "a = 1\r\nb = '''\r\n'''\r\n");
        let altered = changed.with_comments(&path, &[(0..2, Vec::new())]).unwrap();
        assert_eq!(altered.as_str(), "a = 1 # |\r\nb = '''\r\n'''\r\n");
        let (path, template) = parsed("a.php", "<?php f(); ?>\n<p>\n</p>\n");
        assert!(template.with_comments(&path, &[(2..2, vec!["old"])]).is_none());
    }

    #[test]
    fn each_language_gets_an_exit_that_parses() {
        for (name, source) in [
            ("a.py", "class A:\n    def f(self):\n        if a:\n            b()\n"),
            ("a.py", "a = 1\ndef f(): return 1\n"),
            ("a.js", "const f = () => {\n  g();\n};\n"),
            ("a.js", "g();\nconst f = (a) => (b) => ({ a, b });\n"),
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
            let altered =
                parsed(name, source).1.with_exits(std::slice::from_ref(&(1..2)), "/m".as_ref());
            let altered = altered.expect(name);
            assert!(!parsed(name, altered.as_str()).1.tree.root_node().has_error(), "{name}");
        }
        let (_, constant) = parsed("a.py", "def f(): pass\nLIMIT = 1\n");
        assert!(constant.with_exits(std::slice::from_ref(&(1..2)), "/m".as_ref()).is_none());
    }
}
