//! Reads an expression or a type as a chain of names, such as `a.b().c` or `A\B::c`. The languages
//! spell these so alike that one reader serves them all.

/// One name in a chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChainStep<'a> {
    /// The name, which is empty for the top namespace, as in `::A`.
    pub name: &'a str,
    /// Whether it is called or constructed.
    pub is_called: bool,
    /// Whether a `?` follows it.
    pub is_tried: bool,
}

const SEPARATORS: &[&str] = &["?->", "->", "::", "?.", "&.", "!.", "?", ".", "\\"];
const PREFIXES: &[&str] = &["await ", "mut ", "const ", "struct ", "dyn ", "impl ", "&", "*", "?"];
const NOTHINGS: &[&str] = &["None", "null", "nil", "undefined", "nullptr"];
/// Deeper parentheses are no plain chain, and must not exhaust the stack.
const MOST_NESTING: usize = 4;

/// The chain that an expression is. `None` for anything that is more than names, calls and
/// separators.
pub fn of_expression(code: &str) -> Option<Vec<ChainStep<'_>>> {
    read(code, MOST_NESTING)
}

/// The one class that a type names, leaving out its arguments and that it may be null.
pub fn of_type(code: &str) -> Option<Vec<ChainStep<'_>>> {
    let code = code.trim_matches([':', ' ', '"', '\'', '?']);
    let code =
        code.strip_prefix("&'").and_then(|rest| rest.split_once(' ')).map_or(code, |it| it.1);
    let code =
        code.strip_prefix("Optional[").and_then(|inner| inner.strip_suffix(']')).unwrap_or(code);
    let mut choices = code.split('|').map(str::trim).filter(|choice| !is_nothing(choice));
    let only =
        choices.next().filter(|choice| choices.next().is_none() && !choice.ends_with("[]"))?;
    of_expression(only.split(['[', '<']).next()?.trim_matches(['"', '\'']))
}

/// The first argument of a type, if the type is one of `wrappers`, as `A` is in `Result<A, B>`.
pub fn wrapped<'a>(code: &'a str, wrappers: &[&str]) -> Option<&'a str> {
    let (_, arguments) = code.strip_suffix('>')?.split_once('<')?;
    let is_wrapper = wrappers.contains(&of_type(code)?.last()?.name);
    arguments.split(',').next().filter(|_| is_wrapper)
}

/// Whether the code is some language's word for null.
pub fn is_nothing(code: &str) -> bool {
    NOTHINGS.contains(&code)
}

/// The names in a qualified name.
pub fn names(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split([':', '.', '\\']).map(str::trim).filter(|name| !name.is_empty())
}

fn read(code: &str, nesting: usize) -> Option<Vec<ChainStep<'_>>> {
    let mut rest = code.trim();
    while let Some(after) = PREFIXES.iter().find_map(|prefix| rest.strip_prefix(prefix)) {
        rest = after.trim_start();
    }
    let mut constructs = rest.starts_with("new ");
    rest = rest.strip_prefix("new ").unwrap_or(rest).trim_start();
    let mut steps = Vec::new();
    if rest.starts_with('(') {
        let length = bracketed(rest, ['(', ')'])?;
        steps = read(&rest[1..length - 1], nesting.checked_sub(1)?)?;
        rest = &rest[length..];
    } else if rest.starts_with(['\\', ':']) {
        steps.push(ChainStep::default());
    }
    while !rest.is_empty() {
        if let Some(last) = steps.last_mut() {
            last.is_tried |= rest.trim_start().starts_with('?');
            rest = SEPARATORS
                .iter()
                .find_map(|separator| rest.trim_start().strip_prefix(separator))?
                .trim_start();
        }
        let is_name = |c: char| c.is_alphanumeric() || "_$@#".contains(c);
        let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
        rest = after;
        if rest.starts_with('<') {
            rest = &rest[bracketed(rest, ['<', '>'])?..];
        }
        let is_called = rest.starts_with('(');
        if is_called {
            rest = &rest[bracketed(rest, ['(', ')'])?..];
            constructs = false;
        }
        match (name, steps.last_mut()) {
            ("new", Some(class)) => class.is_called = true,
            ("", Some(last)) => last.is_called |= is_called,
            _ if name.starts_with(|c: char| !c.is_ascii_digit()) => {
                steps.push(ChainStep { name, is_called, is_tried: false });
            }
            _ => return None,
        }
    }
    steps.last_mut()?.is_called |= constructs;
    Some(steps)
}

/// The length of the bracketed part that `code` starts with.
fn bracketed(code: &str, [open, close]: [char; 2]) -> Option<usize> {
    let mut depth = 0_usize;
    let end = code.find(|character| {
        depth += usize::from(character == open);
        depth -= usize::from(character == close);
        depth == 0
    });
    end.map(|end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(steps: Option<Vec<ChainStep>>) -> String {
        let steps = steps.into_iter().flatten();
        let shown =
            steps.map(|step| format!("{}{}", step.name, if step.is_called { "()" } else { "" }));
        shown.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn expressions_of_every_language_read_alike() {
        for (code, expected) in [
            ("self.cart.total(f(1))", "self cart total()"),
            ("(new \\App\\Cart)?->items()", " App Cart() items()"),
            ("await new Cart<T>(1)\n  .add(2)", "Cart() add()"),
            ("Shop::Cart.new(1)", "Shop Cart()"),
            ("&mut Cart::<u8>::new()?", "Cart()"),
            ("App\\", "App"),
            ("a + b", ""),
            ("items[0]", ""),
            ("1.5", ""),
            ("'text'", ""),
        ] {
            assert_eq!(shown(of_expression(code)), expected, "{code}");
        }
    }

    #[test]
    fn a_type_names_one_class_or_none() {
        for code in
            ["Optional['Cart']", "\"Cart | None\"", ": Cart<T> | undefined", "?Cart", "*Cart"]
        {
            assert_eq!(shown(of_type(code)), "Cart", "{code}");
        }
        for code in ["Cart[]", "Cart | Order", "(a) => Cart"] {
            assert_eq!(shown(of_type(code)), "", "{code}");
        }
    }
}
