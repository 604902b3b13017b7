//! Which names a Python module's `__getattr__` answers to.

use std::sync::Arc;

use regex::Regex;

use super::file::{OutlinedFile, Symbol, occurrences};
use super::scanning::is_in_comment;

/// The function through which a module answers to names that it does not define.
pub fn of(file: &Arc<OutlinedFile>) -> Option<Symbol> {
    let mut catch_alls = file.dialect().catch_alls.iter().flat_map(|name| file.named(name));
    catch_alls.find(|catch_all| catch_all.definition().parent.is_none())
}

/// Whether it may answer to a name. It does not if it only compares its argument with strings, or
/// looks it up in tables that the module spells out, and the module does not mention the name.
pub fn may_serve(catch_all: &Symbol, name: &str) -> bool {
    let text = catch_all.file.text.as_str();
    let is_listed = |at: usize| {
        !is_in_comment(&text.as_bytes()[..at])
            && (text[..at].ends_with(['"', '\'']) || text[at + name.len()..].starts_with('='))
    };
    occurrences(text, name).any(is_listed) || serves_only_listed(catch_all) != Some(true)
}

fn serves_only_listed(catch_all: &Symbol) -> Option<bool> {
    let definition = catch_all.definition();
    let parameter = &definition.signature.as_ref()?.positional.first()?.name;
    let pattern = |form: &str| Regex::new(&form.replace("NAME", &regex::escape(parameter))).ok();
    let guard = pattern(
        r#"^(?:(?:el)?if \(?NAME (?:== ["']|(?:not )?in (?:[(\[{]|(\w+)(?:\.keys\(\))?\)?:)|!= ["'])|case ["'])"#,
    )?;
    let lookup = pattern(r"(\w+)(?:\[NAME\]|\.get\(NAME\b)")?;
    let mention = pattern(r"\{NAME(?:!r)?\}|^match NAME:|^raise .*|#.*")?;
    let is_table = |found: regex::Captures| {
        found.get(1).is_none_or(|table| is_spelled_out(&catch_all.file, table.as_str()))
    };

    let code = catch_all.file.code(&definition.range);
    let (mut guarded_from, mut has_test) = (None, false);
    for line in code.split(['\n', '\r']).skip(1).filter(|line| !line.trim().is_empty()) {
        let depth = line.len() - line.trim_start().len();
        guarded_from = guarded_from.filter(|&outer| depth > outer);
        let line = line.trim();
        if guarded_from.is_some() {
            continue;
        }
        if let Some(found) = guard.captures(line).filter(|_| !line.contains(" or ")) {
            let refuses_others = found[0].contains(" not in ") || found[0].contains("!=");
            if !is_table(found) {
                return Some(false);
            } else if refuses_others {
                return Some(code.split_once(line)?.1.trim_start().starts_with("raise "));
            }
            (guarded_from, has_test) = (Some(depth), true);
        } else {
            has_test |= lookup.is_match(line);
            let rest = lookup.replace_all(line, "");
            let is_passed_on = occurrences(&mention.replace_all(&rest, ""), parameter).count() > 0;
            if is_passed_on || !lookup.captures_iter(line).all(is_table) {
                return Some(false);
            }
        }
    }
    Some(has_test && code.contains("raise "))
}

/// Whether a module's variable is set once, to a collection whose entries are all written there.
fn is_spelled_out(file: &Arc<OutlinedFile>, name: &str) -> bool {
    let tables: Vec<_> = file.named(name).collect();
    let [table] = &tables[..] else { return false };
    let value = table.definition().value.as_ref().map_or("", |range| file.code(range));
    let value = ["frozenset(", "dict(", "set("].iter().fold(value, |rest, call| {
        if rest.starts_with(call) { &rest[call.len() - 1..] } else { rest }
    });
    let text = file.text.as_str();
    let is_extended = occurrences(text, name).any(|at| {
        let after = text[at + name.len()..].split(['\n', '\r']).next().unwrap_or_default();
        [".update(", ".add(", ".append(", ".extend(", ".setdefault(", " +=", " |="]
            .iter()
            .any(|call| after.starts_with(call))
            || (after.starts_with('[') && after.contains("] = "))
    });
    let code: String = value.split(['"', '\'']).step_by(2).collect();
    value.starts_with(['{', '(', '['])
        && value.contains(['"', '\''])
        && !is_extended
        && !code.contains(['*', '+', '|'])
        && occurrences(&code, "for").next().is_none()
}
