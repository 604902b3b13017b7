//! Two values with no comma or operator between them, in Go.

use super::cursor::Cursor;
use super::lexer::Kind;
use super::separators::is_attached;

/// Go has promised to add none.
const KEYWORDS: &str = "break case chan const continue default defer else fallthrough for func \
    go goto if import interface map package range return select struct switch type var";

/// Whether two tokens of a line cannot be neighbours. A name may have its type after it, and a type
/// its tag.
pub fn lacks_separator(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let (before, after) = (first.previous(), second.next());
    let is_argument = first.kind != Kind::Close && is_call_list(first);
    let is_type_or_value = first.is_literal()
        || (ends_value(first)
            && (is_call_list(second) || is_in_block(second))
            && !is_declared(first))
        || (is_name(first)
            && (is_argument
                || before.is_among(". &")
                || (before.is_among("* ]") && !first.starts_line)
                || (is_name(before) && !first.starts_line)));
    let is_called = |name: Cursor<'_>| name.next().text == "(" && name.end() == name.next().start;
    let is_no_type = second.kind == Kind::Number
        || (second.text == "!" && first.end() < second.start)
        || (is_name(second)
            && (after.is_among(":= ++ -- += == != < >")
                || is_called(second)
                || (after.text == "." && is_called(after.next()))));
    let ends_argument =
        first.ends_call() && is_name(first.opener().previous()) && second.next().is_among(", )");
    let is_in_statement = ends_value(first) && is_in_block(second) && !is_declared(first);
    (is_type_or_value && is_name(second))
        || ((is_in_statement || (ends_value(first) && is_call_list(second)))
            && (second.is_literal() || second.text == "func"))
        || (ends_argument
            && first.end() < second.start
            && second.kind == Kind::Word
            && is_call_list(second))
        || (is_name(first) && before.is_among("{ ,") && second.is_among("true false nil"))
        || (first.is_literal() && second.is_literal())
        || (is_name(first)
            && first.opener().previous().is_among("const var")
            && second.is_literal())
        || (is_in_statement && second.text == "!")
        || (first.is_literal()
            && second.text == "{"
            && before.is_among("{ ,")
            && second.opener().opens_list)
        || (first.text == "}" && second.is_literal() && is_call_list(second))
        || ((is_in_statement || (is_argument && ends_value(first)))
            && second.text == "["
            && after.text == "]")
        || (is_argument && is_name(first) && second.is_literal())
        || ((is_name(first) || first.is_literal()) && is_no_type)
}

fn is_name(token: Cursor<'_>) -> bool {
    token.kind == Kind::Word && !token.is_among(KEYWORDS)
}

/// Whether a token is among the arguments of a call.
fn is_call_list(member: Cursor<'_>) -> bool {
    let callee = member.opener().previous();
    member.is_in("(")
        && is_name(callee)
        && !callee.previous().is_among("func")
        && (callee.previous().text != ")" || callee.starts_line)
        && callee.opener().previous().text != "interface"
}

/// Whether a token is directly among statements or a literal's values, where only a keyword
/// declares anything.
fn is_in_block(token: Cursor<'_>) -> bool {
    token.is_in("{") && !token.opener().previous().is_among("struct interface")
}

/// Whether a token may be among the names of a declaration, which a type follows.
fn is_declared(token: Cursor<'_>) -> bool {
    let continues = |token: Cursor<'_>| token.starts_line && token.previous().text == ",";
    let level = if token.kind == Kind::Close { token.opener().opener } else { token.opener };
    let mut line = std::iter::once(token).chain(token.earlier_on_line());
    !token.opener().opens_list
        && line.any(|it| it.opener == level && (it.is_among("var const type") || continues(it)))
}

/// Whether a token ends a name, a literal, a call or an index, and no part of a type.
fn ends_value(token: Cursor<'_>) -> bool {
    let before = token.opener().previous();
    token.is_literal()
        || is_name(token)
        || (token.ends_call() && is_name(before))
        || (token.text == "]" && is_attached(token.opener()) && is_name(before))
        || (token.text == ")" && before.text == ".")
}

/// Whether a line ends an argument or a literal's value, with no comma.
pub fn lacks_comma(last: Cursor<'_>, next: Cursor<'_>) -> bool {
    let is_listed = if next.kind == Kind::Close {
        next.text == ")" && is_name(next.opener().previous())
    } else {
        next.opener().opens_list
    };
    is_listed && (is_name(last) || last.is_literal() || last.kind == Kind::Close)
}
