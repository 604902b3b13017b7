//! Turns what a query marked into an outline.

use std::cmp::Reverse;
use std::ops::Range;

use tree_sitter::Node;

use crate::captures::{CaptureRole, CapturedNode, Captures};
use crate::signature::Parameter;
use crate::{CallShape, Definition, DefinitionKind, Outline, Parsed, Signature, chain};

pub fn build(parsed: &Parsed, mut marks: Captures<'_>) -> Outline {
    let source = parsed.text.as_str();
    let mut outline = Outline {
        errors: parsed.errors().into_iter().map(|error| error.range).collect(),
        excused: std::mem::take(&mut marks.excused),
        leftovers: std::mem::take(&mut marks.leftovers),
        ..Outline::default()
    };
    outline.leftovers.sort_by_key(|(_, range)| (range.start, range.end));
    outline.leftovers.dedup();

    let references = std::mem::take(&mut marks.references).into_iter();
    outline.references = references
        .filter(|(end, (reference, _))| {
            // A shorthand can define one name while it reads another.
            let defines = || {
                marks.definitions.range((*end, None)..(end + 1, None)).any(|(_, it)| {
                    it.definition.kind != DefinitionKind::Export
                        || it.definition.value != Some(reference.range.clone())
                })
            };
            let reads_member = reference.is_shorthand && !reference.receiver.is_empty();
            !marks.unread.contains(end) && (reads_member || !defines())
        })
        .map(|(_, (mut reference, arguments))| {
            reference.call =
                arguments.map(|it| Box::new(call(&marks, source, it))).or(reference.call);
            reference
        })
        .collect();

    let signatures: Vec<_> =
        marks.definitions.values().map(|it| signature(&marks, source, it)).collect();
    let named = std::mem::take(&mut marks.definitions).into_values().zip(signatures);
    let named = named.map(|(marked, signature)| Definition { signature, ..marked.definition });
    outline.definitions = named.chain(std::mem::take(&mut marks.closures).into_values()).collect();
    let is_exported =
        |it: &&Definition| marks.exported.iter().any(|range| range.contains(&it.name_range.start));
    let exported = outline
        .definitions
        .iter()
        .filter(|it| it.kind == DefinitionKind::Variable)
        .filter(is_exported);
    let exports: Vec<_> =
        exported.map(|it| Definition { kind: DefinitionKind::Export, ..it.clone() }).collect();
    outline.definitions.extend(exports);
    nest(&mut outline);
    add_to_classes(&mut outline, &marks);
    complete_imports(&mut outline, &mut marks, source);
    for (index, definition) in outline.definitions.iter().enumerate() {
        outline.by_name.entry(definition.name.clone()).or_default().push(index);
    }
    outline
}

fn nest(outline: &mut Outline) {
    outline
        .definitions
        .sort_by_key(|it| (!it.kind.is_scope(), it.range.start, Reverse((it.range.end, it.kind))));
    outline.scope_count = outline.definitions.partition_point(|it| it.kind.is_scope());
    for index in 0..outline.definitions.len() {
        let Definition { kind, range, name_range, .. } = &outline.definitions[index];
        let scopes = &outline.definitions;
        let parent = if kind.is_scope() {
            // Two namespaces that both run to the end of the file follow each other.
            let holds = |outer: &Definition| {
                range.end <= outer.range.end
                    && !(*kind == DefinitionKind::Namespace
                        && outer.kind == *kind
                        && outer.range.end == range.end)
            };
            outline.outwards(index.checked_sub(1)).find(|&outer| holds(&scopes[outer]))
        } else {
            outline.outwards(outline.scope_at(name_range.start)).find(|&outer| match kind {
                DefinitionKind::Export => scopes[outer].kind == DefinitionKind::Namespace,
                DefinitionKind::Field => scopes[outer].kind.is_class(),
                _ => true,
            })
        };
        let definition = &mut outline.definitions[index];
        definition.parent = parent;
        if definition.kind == DefinitionKind::Field && parent.is_none() {
            definition.kind = DefinitionKind::Key;
        }
    }
}

fn add_to_classes(outline: &mut Outline, marks: &Captures<'_>) {
    let class_at = |outline: &Outline, offset: usize| {
        outline
            .outwards(outline.scope_at(offset))
            .find(|&it| outline.definitions[it].kind.is_class())
    };
    for base in &marks.bases {
        if let Some(class) = class_at(outline, base.start) {
            outline.definitions[class].bases.push(base.clone());
        }
    }
    for &offset in &marks.dynamic {
        if let Some(class) = class_at(outline, offset) {
            outline.definitions[class].is_dynamic = true;
        }
    }
}

/// `use a::{self, b}` imports `a` and `a::b`.
fn complete_imports(outline: &mut Outline, marks: &mut Captures<'_>, source: &str) {
    marks.prefixes.sort_by_key(|(_, range)| range.start);
    marks.prefixes.dedup();
    for import in outline.definitions.iter_mut().filter(|it| it.kind == DefinitionKind::Import) {
        let holds = |range: &Range<usize>| range.contains(&import.name_range.start);
        import.is_private |= marks.hidden.iter().any(holds);
        let prefixes = marks.prefixes.iter().filter(|(_, range)| holds(range));
        let prefix: Vec<_> =
            prefixes.flat_map(|(it, _)| chain::names(&source[it.clone()])).collect();
        let path = &mut import.source.get_or_insert_default().path;
        if path == &["self"]
            && let Some(last) = prefix.last()
        {
            path.clear();
            if import.name == "self" {
                (*last).clone_into(&mut import.name);
            }
        }
        path.splice(0..0, prefix.into_iter().map(str::to_owned));
    }
}

fn signature(marks: &Captures<'_>, source: &str, marked: &CapturedNode<'_>) -> Option<Signature> {
    let mut signature = Signature::default();
    let Some(list) = marked.parameters.filter(|_| !marked.is_wrapped) else {
        return (marked.definition.kind.is_function() && !marked.is_wrapped).then_some(signature);
    };
    // A preprocessor can put anything between parameters.
    if list.has_error() || source[list.byte_range()].contains("#if") {
        return None;
    }
    let mut keywords_only = false;
    for (node, roles) in members(marks, list) {
        let inside = (node.start_byte() + 1, None)..(node.end_byte() + 1, None);
        let mut variables =
            marks.definitions.range(inside).filter(|((_, apart), _)| apart.is_none());
        let written = &source[node.byte_range()];
        let name = match variables.next() {
            Some((_, first)) if !written.starts_with(['{', '[']) => &first.definition.name,
            _ => written.lines().next().unwrap_or_default(),
        };
        let has = |role| roles.contains(&role);
        let is_required = !has(CaptureRole::Optional) && !has(CaptureRole::OptionalKeyword);
        let parameter = Parameter { name: name.trim_start_matches('$').to_owned(), is_required };
        signature.takes_more |= has(CaptureRole::Rest);
        signature.takes_any_keyword |= has(CaptureRole::KeywordRest);
        signature.takes_self |= has(CaptureRole::Receiver);
        keywords_only |= has(CaptureRole::KeywordsFollow);
        if [
            CaptureRole::Rest,
            CaptureRole::KeywordRest,
            CaptureRole::KeywordsFollow,
            CaptureRole::Receiver,
        ]
        .into_iter()
        .any(has)
        {
            continue;
        }
        if keywords_only || has(CaptureRole::Keyword) || has(CaptureRole::OptionalKeyword) {
            signature.keyword_only.push(parameter);
        } else if has(CaptureRole::Several) && node.child_by_field_name("name").is_some() {
            let mut cursor = node.walk();
            let names = node.children_by_field_name("name", &mut cursor).filter(Node::is_named);
            let names = names.map(|name| source[name.byte_range()].to_owned());
            signature.positional.extend(names.map(|name| Parameter { name, is_required }));
        } else {
            signature.positional.push(parameter);
        }
    }
    signature.takes_more |=
        marks.rest_readers.range(marked.definition.range.clone()).next().is_some();
    Some(signature)
}

fn call(marks: &Captures<'_>, source: &str, list: Node<'_>) -> CallShape {
    let mut call = CallShape { range: list.byte_range(), ..CallShape::default() };
    call.spreads = list.has_error() || source[list.byte_range()].contains("#if");
    for (node, roles) in members(marks, list) {
        match marks.labels.get(&node.id()) {
            Some(label) => {
                call.keywords.push(source[label.clone()].trim_start_matches(':').to_owned());
            }
            None if roles.contains(&CaptureRole::Spread) => call.spreads = true,
            None => call.positional += 1,
        }
    }
    call
}

/// The parameters or arguments in a list.
fn members<'a, 'tree>(
    marks: &'a Captures<'tree>,
    list: Node<'tree>,
) -> Vec<(Node<'tree>, &'a [CaptureRole])> {
    let mut cursor = list.walk();
    let members = list.children(&mut cursor).filter_map(|node| {
        let roles = marks.roles.get(&node.id()).map_or(&[][..], Vec::as_slice);
        let counts = !roles.is_empty() || (node.is_named() && !node.is_extra());
        (counts && !roles.contains(&CaptureRole::Ignored)).then_some((node, roles))
    });
    members.collect()
}
