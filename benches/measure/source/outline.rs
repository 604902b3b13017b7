//! What one file defines, imports, calls and mentions.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser};

use super::signature::Signature;
use super::{Call, Import, Language, field, last_name, line_of, parts, text_of};

pub struct Outline {
    pub language: Language,
    /// The PHP namespace.
    pub namespace: String,
    /// Only those that another file could use.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    pub calls: Vec<Call>,
    /// Every name that the file gives to something of its own, locals and keys included.
    pub bound: HashSet<String>,
    /// It has `export *` or the like, so it may offer names that it does not mention.
    pub forwards_any_name: bool,
    uses: HashMap<String, Vec<Use>>,
    /// Strings and symbols, which can define a name at run time.
    literals: HashSet<String>,
}

pub struct Definition {
    /// A constructor goes by the name of its class, as its callers do.
    pub name: String,
    pub kind: Kind,
    pub owner: Option<String>,
    pub signature: Option<Signature>,
    /// Where the name is, in bytes.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Method,
    Constructor,
    /// Interfaces, enums and other named types too.
    Class,
    Constant,
}

struct Use {
    line: usize,
    has_receiver: bool,
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    owner: Option<&'a str>,
    in_function: bool,
}

pub const CONSTRUCTORS: [&str; 4] = ["__init__", "constructor", "initialize", "__construct"];
const FORWARDERS: [&str; 4] = ["export * from", "import *\n", "\n__getattr__", "\ndef __getattr__"];

impl Outline {
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let language = Language::of(path)?;
        let mut parser = Parser::new();
        parser.set_language(&language.grammar(path)).ok()?;
        let tree = parser.parse(text, None)?;
        let mut outline = Self {
            language,
            namespace: String::new(),
            definitions: Vec::new(),
            imports: Vec::new(),
            calls: Vec::new(),
            bound: HashSet::new(),
            forwards_any_name: FORWARDERS.iter().any(|form| text.contains(form)),
            uses: HashMap::new(),
            literals: HashSet::new(),
        };
        let mut pending = vec![(tree.root_node(), Place::default())];
        while let Some((node, place)) = pending.pop() {
            let inside = outline.visit(path, text, node, place);
            pending.extend(parts(node).into_iter().rev().map(|child| (child, inside)));
        }
        Some(outline)
    }

    /// Whether the name is anywhere but in comments and prose.
    pub fn mentions(&self, name: &str) -> bool {
        self.uses.contains_key(name) || self.literals.contains(name)
    }

    pub fn use_count(&self, name: &str) -> usize {
        self.uses.get(name).map_or(0, Vec::len)
    }

    /// The first line whose code could mean this definition of another file.
    pub fn first_use(&self, definition: &Definition) -> Option<usize> {
        let needs_receiver = definition.owner.is_some() && !self.language.has_implicit_receiver();
        let mut uses = self.uses.get(&definition.name)?.iter();
        uses.find(|it| it.has_receiver || !needs_receiver).map(|it| it.line)
    }

    /// Returns the place of the node's children.
    fn visit<'a>(&mut self, path: &str, text: &'a str, node: Node<'_>, at: Place<'a>) -> Place<'a> {
        let (kind, own_text) = (node.kind(), text_of(node, text));
        if node.child_count() == 0 {
            if kind.ends_with("identifier")
                || kind.ends_with("identifier_pattern")
                || matches!(kind, "name" | "constant")
            {
                let has_receiver = has_receiver(node, text);
                let found = Use { line: line_of(node), has_receiver };
                self.uses.entry(own_text.to_owned()).or_default().push(found);
            } else {
                self.literals.insert(own_text.trim_start_matches(':').to_owned());
            }
            return at;
        }
        self.imports.extend(Import::read(self.language, path, text, node));
        self.calls.extend(Call::read(text, node));
        self.bound.extend(bindings(text, node).into_iter().map(|it| text_of(it, text).to_owned()));
        let name = || field(node, &["name", "type"]).map(|name| text_of(name, text));
        match kind {
            "namespace_definition" => self.namespace = name().unwrap_or_default().into(),
            "impl_item" => return Place { owner: name(), ..at },
            _ => {}
        }

        let Some((mut kind, name, function)) = definition(self.language, text, node) else {
            let in_function = at.in_function
                || matches!(kind, "do_block" | "statement_block")
                || field(node, &["parameters", "parameter"]).is_some();
            return Place { in_function, ..at };
        };
        let (offset, mut name) = (name.start_byte(), text_of(name, text));
        self.bound.insert(name.to_owned());
        let receiver =
            field(node, &["receiver"]).and_then(|it| field(*parts(it).first()?, &["type"]));
        let owner = receiver.map(|it| text_of(it, text)).or(at.owner);
        if kind == Kind::Function
            && let Some(owner) = owner
        {
            let constructs = CONSTRUCTORS.contains(&name) || name == owner;
            (kind, name) =
                if constructs { (Kind::Constructor, owner) } else { (Kind::Method, name) };
        }
        if !at.in_function {
            let signature = function.and_then(|it| Signature::read(self.language, text, it, kind));
            let owner = owner.map(str::to_owned);
            self.definitions.push(Definition { name: name.into(), kind, owner, signature, offset });
        }
        match kind {
            Kind::Class => Place { owner: Some(name), ..at },
            Kind::Constant => at,
            _ => Place { in_function: true, ..at },
        }
    }
}

pub(super) fn has_receiver(name: Node<'_>, text: &str) -> bool {
    let before = text[..name.start_byte()].trim_end();
    [".", "->", "::"].iter().any(|mark| before.ends_with(mark)) && !before.ends_with("...")
}

/// The kind, the name, and the node that has the parameters.
fn definition<'a>(
    language: Language,
    text: &str,
    node: Node<'a>,
) -> Option<(Kind, Node<'a>, Option<Node<'a>>)> {
    let name = || last_name(field(node, &["name", "declarator", "left", "property"])?);
    match node.kind() {
        "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "function_item"
        | "function_signature_item"
        | "method"
        | "singleton_method"
        | "method_definition"
        | "method_declaration"
        | "method_signature"
        | "abstract_method_signature"
        | "method_elem"
        | "constructor_declaration" => Some((Kind::Function, name()?, Some(node))),
        "class"
        | "module"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "trait_declaration"
        | "enum_declaration"
        | "struct_declaration"
        | "record_declaration"
        | "type_alias_declaration"
        | "type_spec"
        | "struct_item"
        | "enum_item"
        | "trait_item"
        | "type_item" => Some((Kind::Class, name()?, None)),
        "class_specifier" | "struct_specifier" => {
            field(node, &["body"]).and(Some((Kind::Class, name()?, None)))
        }
        // A plain `#define` is left out: `#if` takes a missing one for zero.
        "const_item" | "static_item" | "const_spec" | "preproc_function_def" => {
            Some((Kind::Constant, name()?, None))
        }
        "const_element" => Some((Kind::Constant, *parts(node).first()?, None)),
        "variable_declarator" | "assignment" | "assignment_expression" => {
            let (target, value) =
                (field(node, &["name", "left"])?, field(node, &["value", "right"])?);
            let (name, written) = (last_name(target)?, text_of(target, text));
            let is_export = written.contains("exports.") || written.contains(".prototype.");
            if (target != name && !is_export) || is_required(text, value) {
                None
            } else if matches!(value.kind(), "arrow_function" | "function_expression") {
                Some((Kind::Function, name, Some(value)))
            } else {
                let is_constant = language.family() == Language::JavaScript
                    || !written.contains(char::is_lowercase)
                    || written.starts_with(char::is_uppercase);
                is_constant.then_some((Kind::Constant, name, None))
            }
        }
        _ => None,
    }
}

fn is_required(text: &str, value: Node<'_>) -> bool {
    text_of(value, text).starts_with("require(")
}

/// The names that this node gives to locals, parameters, fields, keys and prototypes.
fn bindings<'a>(text: &str, node: Node<'a>) -> Vec<Node<'a>> {
    static BINDER: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = "assignment|declarator|field_de|property_|for_|pair|let_|parameter(s|_list)$";
        Regex::new(kinds).expect("the pattern is valid")
    });
    let kind = node.kind();
    if !BINDER.is_match(kind)
        || field(node, &["value", "right"]).is_some_and(|value| is_required(text, value))
    {
        return Vec::new();
    }
    let targets = if kind.contains("parameter") {
        parts(node)
    } else {
        field(node, &["name", "left", "key", "pattern", "declarator"]).into_iter().collect()
    };
    let name = |it: Node<'a>| last_name(field(it, &["pattern"]).unwrap_or(it));
    targets.into_iter().filter_map(name).collect()
}
