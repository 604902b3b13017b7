//! Imports whose target follows from their text alone. Aliases and packages are not resolved.

use tree_sitter::Node;

use super::{Language, Outline, field, line_of, parts, text_of};

pub struct Import {
    /// As `module_of` spells it, or a PHP namespace.
    pub module: String,
    pub names: Vec<String>,
    pub line: usize,
}

/// A path without its extension, and without a file name that only stands for its folder.
pub fn module_of(path: &str) -> &str {
    let stem = Language::of(path).and(path.rsplit_once('.')).map_or(path, |(stem, _)| stem);
    ["/index", "/__init__"].iter().find_map(|name| stem.strip_suffix(name)).unwrap_or(stem)
}

impl Import {
    pub(super) fn read(language: Language, path: &str, text: &str, node: Node<'_>) -> Vec<Self> {
        let import = |module: String, names| Self { module, names, line: line_of(node) };
        let found = match (language.family(), node.kind()) {
            (Language::Python, "import_statement") => {
                let modules = python_names(text, node).into_iter();
                return modules.map(|name| import(name.replace('.', "/"), Vec::new())).collect();
            }
            (Language::Python, "import_from_statement") => field(node, &["module_name"])
                .map(|it| (python_module(path, text_of(it, text)), python_names(text, node))),
            (Language::JavaScript, "import_statement" | "export_statement" | "call_expression") => {
                javascript(path, text, node)
            }
            (Language::Php, "namespace_use_clause") => parts(node).first().and_then(|name| {
                let (namespace, name) = text_of(*name, text).rsplit_once('\\')?;
                Some((namespace.trim_start_matches('\\').to_owned(), vec![name.to_owned()]))
            }),
            (Language::Ruby, "call") => ruby(path, text, node).map(|module| (module, Vec::new())),
            _ => None,
        };
        found.map(|(module, names)| import(module, names)).into_iter().collect()
    }

    /// Whether it loads the file at `path`.
    pub fn loads(&self, path: &str) -> bool {
        let module = module_of(path);
        let submodules = self.names.iter().map(|name| format!("{}/{name}", self.module));
        let is_python = Language::of(path) == Some(Language::Python);
        let mut spellings = submodules.filter(|_| is_python).chain([self.module.clone()]);
        spellings.any(|it| it == module || (is_python && format!("src/{it}") == module))
    }

    /// Whether it takes `name` from that file.
    pub fn takes(&self, name: &str, path: &str, outline: &Outline) -> bool {
        self.names.iter().any(|taken| taken == name)
            && match outline.language {
                Language::Php => self.module == outline.namespace,
                _ => [self.module.clone(), format!("src/{}", self.module)]
                    .contains(&module_of(path).to_owned()),
            }
    }
}

fn python_names(text: &str, node: Node<'_>) -> Vec<String> {
    let original = |name| text_of(field(name, &["name"]).unwrap_or(name), text).to_owned();
    node.children_by_field_name("name", &mut node.walk()).map(original).collect()
}

fn python_module(path: &str, written: &str) -> String {
    let name = written.trim_start_matches('.');
    match written.len() - name.len() {
        0 => name.replace('.', "/"),
        dots => beside(path, &("../".repeat(dots - 1) + &name.replace('.', "/"))),
    }
}

fn javascript(path: &str, text: &str, node: Node<'_>) -> Option<(String, Vec<String>)> {
    let (source, clause) = match field(node, &["function"]).map(|it| text_of(it, text)) {
        Some("require" | "import") => {
            let pattern = node.parent().and_then(|it| field(it, &["name"]));
            (*parts(field(node, &["arguments"])?).first()?, pattern)
        }
        _ => (field(node, &["source"])?, Some(node)),
    };
    let specifier = text_of(source, text).trim_matches(['"', '\'']);
    let (mut names, mut pending) = (Vec::new(), Vec::from_iter(clause));
    while let Some(part) = pending.pop() {
        match part.kind() {
            "import_specifier" | "export_specifier" | "pair_pattern" => {
                names.extend(field(part, &["name", "key"]));
            }
            "shorthand_property_identifier_pattern" => names.push(part),
            _ => pending.extend(parts(part)),
        }
    }
    let names = names.into_iter().map(|name| text_of(name, text).to_owned()).collect();
    specifier.starts_with('.').then(|| (module_of(&beside(path, specifier)).to_owned(), names))
}

fn ruby(path: &str, text: &str, node: Node<'_>) -> Option<String> {
    let method = text_of(field(node, &["method"])?, text);
    let argument = parts(field(node, &["arguments"])?).pop()?;
    let feature = module_of(text_of(argument, text).trim_matches(['"', '\'']));
    match method {
        "require_relative" => Some(beside(path, feature)),
        "require" | "autoload" => Some(format!("lib/{feature}")),
        _ => None,
    }
}

fn beside(path: &str, relative: &str) -> String {
    let mut segments: Vec<_> = path.split('/').collect();
    for segment in std::iter::once("..").chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.join("/")
}
