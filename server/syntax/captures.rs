//! Runs a language's query. Several patterns may each say something about one name, and all that
//! they say is gathered here. `CONTRIBUTING.md` explains the captures.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, QueryCursor, QueryMatch, QueryProperty, StreamingIterator};

use crate::{DebugStatement, Definition, DefinitionKind, ImportSource, Parsed, Reference, chain};

/// Past this many, one pass over all that lies between them is quicker.
const MOST_RANGES: usize = 100;

/// What the name of a capture in a query means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// The node is a definition.
    Defines(DefinitionKind),
    /// The node is a special parameter or argument.
    Plays(CaptureRole),
    /// The node is a debug statement.
    DebugStatement(DebugStatement),
    /// Says something about the `@name` or `@reference` of its pattern, or stands alone.
    Detail(&'static str),
}

/// What a child of a parameter or argument list is, if not a plain positional one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureRole {
    /// A positional parameter that may be left out.
    Optional,
    /// A parameter that collects further positional arguments.
    Rest,
    /// A required parameter that must be passed by name.
    Keyword,
    /// An optional parameter that must be passed by name.
    OptionalKeyword,
    /// A parameter that collects further named arguments.
    KeywordRest,
    /// What makes the parameters after it keyword-only.
    KeywordsFollow,
    /// The parameter for a method's own object.
    Receiver,
    /// One declaration of several parameters.
    Several,
    /// An argument that stands for any number of them.
    Spread,
    /// A child that is neither a parameter nor an argument.
    Ignored,
}

const DETAILS: &str = "name parameters type value owner module path private hidden override \
    wrapped to_end base dynamic prefix prefixed excused rescues reference receiver qualified arguments call \
    shorthand label labelled unread reads_rest exported static local";

/// All that a query's matches said about one tree.
#[derive(Default)]
pub struct Captures<'tree> {
    /// The named definitions, by where the name ends. An export and a field may share a name with
    /// another definition.
    pub definitions: BTreeMap<(usize, Option<DefinitionKind>), CapturedNode<'tree>>,
    /// The scopes with no name, by node id.
    pub closures: HashMap<usize, Definition>,
    /// The references, by where they end, with their argument lists.
    pub references: BTreeMap<usize, (Reference, Option<Node<'tree>>)>,
    /// The ends of names that look like references and are none.
    pub unread: HashSet<usize>,
    /// The roles of parameters and arguments, by node id.
    pub roles: HashMap<usize, Vec<CaptureRole>>,
    /// The keywords of named arguments, by the argument's node id.
    pub labels: HashMap<usize, Range<usize>>,
    /// The bases that classes name.
    pub bases: Vec<Range<usize>>,
    /// The offsets of signs that the class around them has unseen members.
    pub dynamic: Vec<usize>,
    /// Where a body reads arguments that its parameters do not name.
    pub rest_readers: BTreeSet<usize>,
    /// Code whose imports are private.
    pub hidden: Vec<Range<usize>>,
    /// Code whose variables only their own declaration can use.
    pub local: Vec<Range<usize>>,
    /// Patterns whose variables are all exported.
    pub exported: Vec<Range<usize>>,
    /// A path that all imports in a range start with.
    pub prefixes: Vec<(Range<usize>, Range<usize>)>,
    /// Code that expects a name to be missing or a call to fail.
    pub excused: Vec<Range<usize>>,
    /// The debug statements, unsorted and perhaps repeated.
    pub debug_statements: Vec<(DebugStatement, Range<usize>)>,
}

/// A definition that is still being put together from matches.
#[derive(Default)]
pub struct CapturedNode<'tree> {
    /// What is known so far.
    pub definition: Definition,
    /// Its parameter list.
    pub parameters: Option<Node<'tree>>,
    /// Whether something such as a decorator may have changed its signature.
    pub is_wrapped: bool,
}

/// One match of a pattern, with the pattern's `#set!` settings.
struct PatternMatch<'a, 'tree> {
    captures: &'a [(Capture, Node<'tree>)],
    settings: &'a [QueryProperty],
    source: &'a str,
}

/// Runs the language's query over these byte ranges of a tree.
pub fn collect<'tree>(parsed: &'tree Parsed, ranges: &[Range<usize>]) -> Captures<'tree> {
    let query = parsed.language.query();
    let source = parsed.text.as_str();
    let meanings: Vec<_> = query.capture_names().iter().map(|name| Capture::named(name)).collect();
    let mut cursor = QueryCursor::new();
    let mut in_match = Vec::new();
    let mut run = |captures: &mut Captures<'tree>, range: Range<usize>| {
        cursor.set_byte_range(range);
        let mut matches = cursor.matches(query, parsed.tree.root_node(), source.as_bytes());
        while let Some(found) = matches.next() {
            let found: &QueryMatch = found;
            let meant = found
                .captures()
                .iter()
                .filter_map(|capture| Some((meanings[capture.index as usize]?, capture.node)));
            in_match.clear();
            in_match.extend(meant);
            let settings = query.property_settings(found.pattern_index);
            captures.add(&PatternMatch { captures: &in_match, settings, source });
        }
    };
    let mut captures = Captures::default();
    let ranges = match ranges {
        [first, .., last] if ranges.len() > MOST_RANGES => {
            std::iter::once(first.start..last.end).collect()
        }
        _ => ranges.to_vec(),
    };
    for range in &ranges {
        run(&mut captures, range.clone());
    }
    // A signature must be whole even if the ranges cut it or miss it.
    let lists = captures
        .definitions
        .values()
        .filter_map(|captured| Some(captured.parameters?.byte_range()));
    let is_covered = |list: &Range<usize>| {
        ranges.iter().any(|range| range.start <= list.start && list.end <= range.end)
    };
    for list in lists.filter(|list| !is_covered(list)).collect::<Vec<_>>() {
        run(&mut captures, list);
    }
    captures
}

impl Capture {
    /// The meaning of a capture's name, or `None` if it has none.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "key" => Self::Defines(DefinitionKind::Key),
            "variable" => Self::Defines(DefinitionKind::Variable),
            "field" => Self::Defines(DefinitionKind::Field),
            "constant" => Self::Defines(DefinitionKind::Constant),
            "closure" => Self::Defines(DefinitionKind::Closure),
            "closure.unbound" => Self::Defines(DefinitionKind::UnboundClosure),
            "function" => Self::Defines(DefinitionKind::Function),
            "constructor" => Self::Defines(DefinitionKind::Constructor),
            "class" => Self::Defines(DefinitionKind::Class),
            "mixin" => Self::Defines(DefinitionKind::Mixin),
            "namespace" => Self::Defines(DefinitionKind::Namespace),
            "import" => Self::Defines(DefinitionKind::Import),
            "export" => Self::Defines(DefinitionKind::Export),
            "optional" => Self::Plays(CaptureRole::Optional),
            "rest" => Self::Plays(CaptureRole::Rest),
            "keyword" => Self::Plays(CaptureRole::Keyword),
            "keyword.optional" => Self::Plays(CaptureRole::OptionalKeyword),
            "keyword.rest" => Self::Plays(CaptureRole::KeywordRest),
            "keywords.follow" => Self::Plays(CaptureRole::KeywordsFollow),
            "self" => Self::Plays(CaptureRole::Receiver),
            "several" => Self::Plays(CaptureRole::Several),
            "spread" => Self::Plays(CaptureRole::Spread),
            "ignored" => Self::Plays(CaptureRole::Ignored),
            "debugger" => Self::DebugStatement(DebugStatement::Debugger),
            "focused_test" => Self::DebugStatement(DebugStatement::FocusedTest),
            _ => Self::Detail(DETAILS.split(' ').find(|known| *known == name)?),
        })
    }
}

impl<'tree> PatternMatch<'_, 'tree> {
    fn node(&self, detail: &'static str) -> Option<Node<'tree>> {
        let mut captures = self.captures.iter();
        captures.find(|(capture, _)| *capture == Capture::Detail(detail)).map(|(_, node)| *node)
    }

    fn range(&self, detail: &'static str) -> Option<Range<usize>> {
        self.node(detail).map(|node| node.byte_range())
    }

    fn setting(&self, key: &str) -> Option<&str> {
        let setting = self.settings.iter().find(|setting| &*setting.key == key)?;
        Some(setting.value.as_deref().unwrap_or_default())
    }

    fn import_source(&self) -> Option<Box<ImportSource>> {
        let module = self.range("module");
        let path = self.range("path");
        let end = path.as_ref().or(module.as_ref())?.end;
        let written = &self.source[path.unwrap_or_default()];
        let last = chain::names(written).next_back().unwrap_or_default();
        let folder = if self.setting("relative").is_some() { "./" } else { "" };
        Some(Box::new(ImportSource {
            module: module.clone().map(|range| format!("{folder}{}", &self.source[range])),
            module_range: module.unwrap_or_default(),
            path: chain::names(self.setting("path").unwrap_or(written))
                .map(str::to_owned)
                .collect(),
            path_range: end - last.len()..end,
        }))
    }
}

impl<'tree> Captures<'tree> {
    fn add(&mut self, found: &PatternMatch<'_, 'tree>) {
        for &(capture, node) in found.captures {
            match capture {
                Capture::Defines(
                    kind @ (DefinitionKind::Closure | DefinitionKind::UnboundClosure),
                ) => {
                    let range = node.byte_range();
                    let owner = found.range("owner");
                    let closure = self.closures.entry(node.id()).or_default();
                    *closure = Definition {
                        range,
                        owner,
                        kind: kind.max(closure.kind),
                        ..Definition::default()
                    };
                }
                Capture::Defines(kind) => self.define(found, kind, node),
                Capture::Plays(role) => self.roles.entry(node.id()).or_default().push(role),
                Capture::DebugStatement(statement) => {
                    self.debug_statements.push((statement, node.byte_range()));
                }
                Capture::Detail("reference") => self.refer(found, node),
                Capture::Detail("unread") => _ = self.unread.insert(node.end_byte()),
                Capture::Detail("base") => self.bases.push(node.byte_range()),
                Capture::Detail("dynamic") => self.dynamic.push(node.start_byte()),
                Capture::Detail("reads_rest") => _ = self.rest_readers.insert(node.start_byte()),
                Capture::Detail("exported") => self.exported.push(node.byte_range()),
                Capture::Detail("local") => self.local.push(node.byte_range()),
                Capture::Detail("hidden") => self.hidden.push(node.byte_range()),
                Capture::Detail("excused") => self.excused.push(node.byte_range()),
                Capture::Detail("rescues") => {
                    self.excused.extend(node.parent().map(|block| block.byte_range()));
                }
                Capture::Detail("prefixed") => {
                    self.prefixes
                        .extend(found.range("prefix").map(|prefix| (prefix, node.byte_range())));
                }
                Capture::Detail("labelled") => {
                    let Some(label) = found.range("label") else { continue };
                    self.unread.insert(label.end);
                    self.labels.insert(node.id(), label);
                }
                Capture::Detail(_) => {}
            }
        }
    }

    fn define(&mut self, found: &PatternMatch<'_, 'tree>, kind: DefinitionKind, node: Node<'tree>) {
        let Some(name) = found.range("name") else { return };
        let apart = Some(kind)
            .filter(|kind| matches!(kind, DefinitionKind::Export | DefinitionKind::Field));
        let captured = self.definitions.entry((name.end, apart)).or_default();
        captured.parameters = found.node("parameters").or(captured.parameters);
        captured.is_wrapped |= found.node("wrapped").is_some();

        let definition = &mut captured.definition;
        let end = if found.node("to_end").is_some() { found.source.len() } else { node.end_byte() };
        if end - node.start_byte() > definition.range.len() {
            definition.range = node.start_byte()..end;
        }
        if kind >= definition.kind {
            let written = &found.source[name.clone()];
            // `A::b` is `b` of `A`, `:b` is `b`, and a package is known by its last folder. The
            // C++ grammar takes a macro before a function's name for a part of it.
            let follows_macro = kind == DefinitionKind::Function && !written.contains("operator");
            // The paths among a specialised template's arguments are no part of its own.
            let own = written.split('<').next().filter(|_| kind.is_class()).unwrap_or(written);
            let start = own
                .rfind(|c: char| {
                    [':', '/'].contains(&c) || (follows_macro && c.is_ascii_whitespace())
                })
                .filter(|_| kind != DefinitionKind::Namespace)
                .map_or(0, |at| at + 1);
            if written[..start].ends_with("::") && kind != DefinitionKind::Import {
                definition.owner = Some(name.start..name.start + start);
            }
            found.setting("name").unwrap_or(&written[start..]).clone_into(&mut definition.name);
            definition.kind = kind;
            definition.name_range = name.start + start..name.end;
        }
        // The narrower value is the more telling one: a class's name rather than the class.
        let values = [definition.value.take(), found.range("value")];
        definition.value = values.into_iter().flatten().min_by_key(Range::len);
        definition.owner = definition.owner.take().or(found.range("owner"));
        definition.declared_type = definition.declared_type.take().or(found.range("type"));
        definition.source = definition.source.take().or_else(|| found.import_source());
        definition.is_private |= found.node("private").is_some();
        definition.is_static |= found.node("static").is_some();
        definition.is_override |= found.node("override").is_some();
    }

    fn refer(&mut self, found: &PatternMatch<'_, 'tree>, node: Node<'tree>) {
        let (reference, arguments) = self.references.entry(node.end_byte()).or_default();
        reference.range = node.byte_range();
        let qualifier =
            found.node("qualified").map(|qualified| qualified.start_byte()..node.start_byte());
        let receiver = found.range("receiver").or(qualifier).unwrap_or_default();
        if receiver.len() > reference.receiver.len() {
            reference.receiver = receiver;
        }
        reference.is_shorthand |= found.node("shorthand").is_some();
        *arguments = found.node("arguments").or(*arguments);
        if found.node("call").is_some() {
            reference.call = Some(Box::default());
        }
    }
}
