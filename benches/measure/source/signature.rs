//! Parameter lists, calls, and whether the one fits the other.

use tree_sitter::Node;

use super::outline::has_receiver;
use super::{Kind, Language, field, last_name, line_of, parts, text_of};

#[derive(PartialEq, Eq)]
pub struct Signature {
    language: Language,
    parameters: Vec<Parameter>,
    takes_more: bool,
    takes_any_keyword: bool,
}

#[derive(PartialEq, Eq)]
struct Parameter {
    name: String,
    required: bool,
    by_position: bool,
    by_keyword: bool,
}

/// A call whose arguments can be counted: one that spreads a list is left out.
pub struct Call {
    pub name: String,
    pub line: usize,
    pub has_receiver: bool,
    positional: usize,
    keywords: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    MissingArgument,
    SurplusArgument,
    UnknownKeyword,
}

impl Signature {
    pub(super) fn read(language: Language, text: &str, node: Node<'_>, kind: Kind) -> Option<Self> {
        let mut declarators = std::iter::successors(Some(node), |it| field(*it, &["declarator"]));
        let list = declarators.find_map(|it| field(it, &["parameters"]));
        let (whole, before) = (text_of(node, text), text[..node.start_byte()].trim_end());
        let decorator = before.lines().last().map(str::trim).filter(|it| it.starts_with('@'));
        // Any other decorator may change what a Python function takes.
        let is_wrapped = decorator.is_some_and(|it| !it.ends_with("method"));
        if (list.is_none() && language != Language::Ruby)
            || (language == Language::Python && is_wrapped)
        {
            return None;
        }
        let takes_more = match language {
            Language::JavaScript => whole.contains("arguments"),
            Language::Php => whole.contains("func_get_arg"),
            _ => false,
        };
        let mut signature =
            Self { language, parameters: Vec::new(), takes_more, takes_any_keyword: false };
        let has_self = language == Language::Python
            && kind != Kind::Function
            && decorator != Some("@staticmethod");
        let mut keywords_only = false;
        for parameter in list.map(parts).unwrap_or_default().into_iter().skip(has_self.into()) {
            signature.add(text, parameter, &mut keywords_only);
        }
        if language == Language::JavaScript && before.ends_with("*/") {
            signature.apply_jsdoc(before.rsplit("/**").next().unwrap_or_default());
        }
        Some(signature)
    }

    fn add(&mut self, text: &str, node: Node<'_>, keywords_only: &mut bool) {
        let (kind, written) = (node.kind(), text_of(node, text));
        let is_python = self.language == Language::Python;
        let is_receiver = kind == "self_parameter" || written.starts_with("this:");
        if is_receiver || matches!(kind, "block_parameter" | "attribute_item") || written == "void"
        {
            return;
        }
        if written == "/" {
            self.parameters.iter_mut().for_each(|parameter| parameter.by_keyword = false);
        } else if written.starts_with("**") {
            self.takes_any_keyword = true;
        } else if written.starts_with('*') {
            self.takes_more |= written != "*" || !is_python;
            *keywords_only = is_python;
        } else if written.starts_with("...")
            || written.starts_with("params ")
            || kind.starts_with("variadic")
            || kind == "spread_parameter"
        {
            self.takes_more = true;
        } else {
            let optional = kind.starts_with("optional")
                || field(node, &["value", "default_value", "right"]).is_some()
                || node.children(&mut node.walk()).any(|it| it.kind() == "=");
            let is_keyword = kind == "keyword_parameter";
            // In Go, `a, b int` is one node.
            let mut names: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
            if names.is_empty() {
                names.push(parts(node).first().copied().unwrap_or(node));
            }
            self.parameters.extend(names.into_iter().map(|name| Parameter {
                name: text_of(name, text).trim_start_matches('$').to_owned(),
                required: !optional,
                by_position: !is_keyword && !*keywords_only,
                by_keyword: is_keyword || self.language != Language::Ruby,
            }));
        }
    }

    /// `{T=} name` and `[name]` both mark a parameter that callers may leave out.
    fn apply_jsdoc(&mut self, comment: &str) {
        for parameter in &mut self.parameters {
            let marks = [format!("=}} {}", parameter.name), format!("[{}", parameter.name)];
            parameter.required &= !marks.iter().any(|mark| comment.contains(mark));
        }
    }

    pub fn misfit(&self, call: &Call) -> Option<Misfit> {
        let (mut positional, mut keywords) = (call.positional, call.keywords.as_slice());
        let takes_keywords =
            self.takes_any_keyword || self.parameters.iter().any(|it| it.by_keyword);
        // Ruby passes keywords as one hash to a method that names none.
        if self.language == Language::Ruby && !takes_keywords && !keywords.is_empty() {
            (positional, keywords) = (positional + 1, &[]);
        }
        let (by_position, by_name): (Vec<_>, Vec<_>) =
            self.parameters.iter().partition(|it| it.by_position);
        let unfilled: Vec<_> = by_position.iter().skip(positional).chain(&by_name).collect();
        let is_known = |name: &String| unfilled.iter().any(|it| it.by_keyword && it.name == *name);
        if !self.takes_any_keyword && !keywords.iter().all(is_known) {
            Some(Misfit::UnknownKeyword)
        } else if positional > by_position.len() && !self.takes_more {
            Some(Misfit::SurplusArgument)
        } else {
            let lacks_one = unfilled.iter().any(|it| it.required && !keywords.contains(&it.name));
            lacks_one.then_some(Misfit::MissingArgument)
        }
    }
}

impl Call {
    pub(super) fn read(text: &str, node: Node<'_>) -> Option<Self> {
        let kind = node.kind();
        let mut callee = match kind {
            "object_creation_expression" => {
                field(node, &["type"]).or(parts(node).first().copied())?
            }
            "new_expression" => field(node, &["constructor", "type"])?,
            "call"
            | "call_expression"
            | "function_call_expression"
            | "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression"
            | "method_invocation"
            | "invocation_expression" => field(node, &["function", "method", "name"])?,
            _ => return None,
        };
        if text_of(callee, text) == "new" {
            callee = field(node, &["receiver"])?;
        }
        let name = last_name(callee)?;
        let list = field(node, &["arguments"])
            .or_else(|| parts(node).into_iter().find(|it| it.kind() == "arguments"));
        let mut call = Self {
            name: text_of(name, text).to_owned(),
            line: line_of(name),
            has_receiver: has_receiver(name, text),
            positional: 0,
            keywords: Vec::new(),
        };
        if list.is_some_and(|it| !it.kind().starts_with("argument")) {
            return None;
        }
        for argument in list.map(parts).unwrap_or_default() {
            let (kind, written) = (argument.kind(), text_of(argument, text));
            if kind.contains("splat") || written.starts_with("...") || written.ends_with("...") {
                return None;
            }
            match (kind, field(argument, &["name", "key"])) {
                ("block_argument", _) => {}
                ("keyword_argument" | "pair" | "argument", Some(keyword)) => {
                    call.keywords.push(text_of(keyword, text).trim_matches(':').to_owned());
                }
                _ => call.positional += 1,
            }
        }
        Some(call)
    }
}
