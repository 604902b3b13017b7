//! Two values with no comma or operator between them, outside Python.
//!
//! A word in lower case may be a new keyword, unless its place shows that it is none.

use super::Tokens::{Go, Java, Jsx, Php, Python, Ruby, Rust, TypeScript};
use super::cursor::Cursor;
use super::lexer::Kind;

/// The words that can stand between two values or types.
const INFIX_WORDS: &str = "as in of is instanceof satisfies extends implements from with assert \
    and or xor insteadof else if for where when throws default permits to";
/// The words that can stand before a value, type or parameter, in a script or in Rust.
const PREFIX_WORDS: &str = "abstract accessor asserts async auto await become box break case class \
    const continue delete do dyn enum export extern fn function gen get impl import infer interface \
    keyof let macro match mod move mut new out override pin private protected pub public raw readonly \
    ref renders return safe set static struct throw trait try type typeof union unique unsafe use \
    declare module namespace opaque using var void while yeet yield";
const VALUE_WORDS: &str = "async await false function new null this true";
/// Go has promised to add none.
const GO_KEYWORDS: &str = "break case chan const continue default defer else fallthrough for func \
    go goto if import interface map package range return select struct switch type var";
const PHP_PARAMETER_WORDS: &str =
    "array bool callable float int mixed object private protected public readonly string";

/// Whether a comma or an operator must be missing between this token and the next.
pub fn is_missing_after(first: Cursor<'_>) -> bool {
    let second = first.next();
    let is_apart = first.end() < second.start || first.kind == Kind::Close;
    if first.is_in_macro || !is_apart || second.is_among_in_any_case(INFIX_WORDS) {
        return false;
    }
    // Go lists its imports and declarations in parentheses, with no commas.
    let is_joined = !second.starts_line || (second.is_in("( [") && first.rules() != Go);
    match first.rules() {
        Jsx | TypeScript if is_in_object(second) => in_object(first, second),
        Jsx | TypeScript if is_in_import_list(second) => {
            first.kind == Kind::Word
                && second.kind == Kind::Word
                && (first.is_name() || second.starts_line || second.text == "type")
                && !first.is_among("as type typeof")
        }
        Ruby => in_ruby(first, second),
        Rust if !is_joined => is_next_field(first, second),
        _ if !is_joined => false,
        Jsx | TypeScript | Rust => in_script_or_rust(first, second),
        Go => in_go(first, second),
        Java => in_java(first, second),
        Php => in_php(first, second),
        Python => false,
    }
}

fn is_plain_word(word: Cursor<'_>) -> bool {
    word.kind == Kind::Word && !word.is_among(PREFIX_WORDS) && !word.is_among(INFIX_WORDS)
}

/// Whether a token surely starts a value, or a `!` that has lost its `=`.
fn starts_value(token: Cursor<'_>) -> bool {
    let next = token.next();
    token.is_literal()
        || token.is_name()
        || token.is_among(VALUE_WORDS)
        || (token.kind == Kind::Word && next.is_among(". , ) : ; ::"))
        || (token.text == "!"
            && token.previous().end() < token.start
            && (next.is_literal() || next.is_among("nil null")))
}

fn in_script_or_rust(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let (before, is_script) = (first.previous(), first.rules() != Rust);
    if is_declared(first) {
        return second.kind == Kind::Word || second.is_literal() || second.is_among("( [ {");
    }
    let is_listed = first.is_in("( [") && before.is_among("( [ , ...");
    // A new keyword at the start of a member would lead a declaration.
    let is_key = (before.is_among("{ ,") || (before.text == "pub" && !is_script))
        && (!is_script || !second.next().is_among("( = { < extends"));
    let ends_value = first.is_literal()
        || first.kind == Kind::Value
        || first.ends_call()
        || (first.text == ")" && first.opener().previous().previous().text == "function")
        || (first.text == "]" && is_script && is_attached(first.opener()))
        || (first.text == "}" && is_script && second.is_in("("))
        || (first.is_name() && !first.is_marked())
        || (is_plain_word(first) && (is_listed || is_key || before.text == "="));
    let starts_argument = second.text == "{"
        && ((first.is_literal() || first.kind == Kind::Value) && before.is_among("( , case")
            || (first.text == "}" && second.is_in("[")));
    let is_member_of_type = is_plain_word(first)
        && first.starts_line
        && second.is_among("string number boolean")
        && second.next().starts_line;
    (ends_value && starts_value(second))
        || (is_script && ends_value && second.is_among("void ..."))
        || (is_script && starts_argument)
        || is_member_of_type
}

/// Whether a token ends the name or pattern of a variable, which `=` or a type must follow.
fn is_declared(token: Cursor<'_>) -> bool {
    let keyword = if token.kind == Kind::Close { token.opener() } else { token }.previous();
    if token.rules() == Rust {
        let is_binding =
            keyword.text == "let" || (keyword.text == "mut" && keyword.previous().text == "let");
        return is_binding && is_plain_word(token) && !token.next().is_among("( {");
    }
    keyword.is_among("const let var")
        && !keyword.previous().is_among("as < , .")
        && (token.is_among("] }") || is_plain_word(token))
}

/// Whether a bracket follows a word with no space.
fn is_attached(bracket: Cursor<'_>) -> bool {
    bracket.previous().kind == Kind::Word && bracket.previous().end() == bracket.start
}

/// Whether a line in Rust starts with a field, though the line before has not ended its own.
fn is_next_field(last: Cursor<'_>, first: Cursor<'_>) -> bool {
    let ends_field = last.is_literal()
        || last.ends_call()
        || last.is_name()
        || last.is_among("? > >>")
        || (is_plain_word(last) && last.previous().text == ":");
    let name = if first.text == "pub" { first.next() } else { first };
    ends_field
        && first.is_in("{")
        && name.text.starts_with(|c: char| c.is_ascii_lowercase())
        && name.next().text == ":"
}

/// Whether a token is directly inside what can only be an object, and not a type or a block.
fn is_in_object(token: Cursor<'_>) -> bool {
    let mut opener = token.opener();
    while token.kind != Kind::Close && opener.text == "{" {
        let (last, name) = (opener.previous(), opener.previous().previous());
        match last.text {
            "=" => return name.previous().is_among("const let var ."),
            "(" => {
                return name.text == "=>" || (name.kind == Kind::Word && name.end() == last.start);
            }
            ":" if name.previous().is_among("{ ,") => opener = opener.opener(),
            text => return text == "return" && !opener.starts_line,
        }
    }
    false
}

fn in_object(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_key = |token: Cursor<'_>| {
        matches!(token.kind, Kind::Word | Kind::String) && token.next().text == ":"
    };
    let ends_value = is_plain_word(first)
        || first.is_literal()
        || matches!(first.kind, Kind::Close | Kind::Value);
    let starts_member = is_plain_word(first) && first.previous().is_among("{ , ...");
    (ends_value && is_key(second) && (second.starts_line || first.kind != Kind::Close))
        || (starts_member
            && (second.is_among("{ [") || !matches!(second.kind, Kind::Operator | Kind::Open)))
        || in_script_or_rust(first, second)
}

fn is_in_import_list(token: Cursor<'_>) -> bool {
    let before = token.opener().previous();
    let keyword = if before.text == "type" { before.previous() } else { before };
    token.is_in("{") && keyword.is_among("import export")
}

/// A name may have its type after it, and a type its tag.
fn in_go(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_name = |token: Cursor<'_>| token.kind == Kind::Word && !token.is_among(GO_KEYWORDS);
    let (before, after) = (first.previous(), second.next());
    let is_call_list = |member: Cursor<'_>| {
        let callee = member.opener().previous();
        member.is_in("(")
            && is_name(callee)
            && !callee.previous().is_among("func")
            && (callee.previous().text != ")" || callee.starts_line)
            && callee.opener().previous().text != "interface"
    };
    let is_argument = first.kind != Kind::Close && is_call_list(first);
    let is_type_or_value = first.is_literal()
        || (is_name(first)
            && (is_argument || before.is_among(". &") || (is_name(before) && !first.starts_line)));
    let is_called = |name: Cursor<'_>| name.next().text == "(" && name.end() == name.next().start;
    let is_no_type = second.kind == Kind::Number
        || (second.text == "!" && starts_value(second))
        || (is_name(second)
            && (after.is_among(":= ++ -- += == != < >")
                || is_called(second)
                || (after.text == "." && is_called(after.next()))));
    let ends_argument =
        first.ends_call() && is_name(first.opener().previous()) && second.next().is_among(", )");
    (is_type_or_value && is_name(second))
        || (ends_argument
            && first.end() < second.start
            && second.kind == Kind::Word
            && is_call_list(second))
        || (is_name(first) && before.is_among("{ ,") && second.is_among("true false nil"))
        || (first.is_literal() && second.is_literal())
        || (is_argument && is_name(first) && second.is_literal())
        || ((is_name(first) || first.is_literal()) && is_no_type)
}

/// A type may have a name after it.
fn in_java(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let mut path = std::iter::successors(Some(first), |word| {
        (word.previous().text == ".").then(|| word.previous().previous())
    });
    let is_value = first.is_literal()
        || first.ends_call()
        || (first.kind == Kind::Word && path.any(|word| word.text == "this"));
    let is_listed =
        is_plain_word(first) && first.previous().is_among("( ,") && first.text != "final";
    let is_no_name = second.is_literal()
        || (second.text == "-" && first.previous().is_among("int long double float"))
        || second.is_among("new true false null")
        || (second.kind == Kind::Word && second.next().text == ".");
    let (before, is_variable) = (first.previous(), is_plain_word(first) && !first.starts_line);
    let is_declared = before.is_name() && !before.is_marked() && is_variable;
    (is_value && starts_value(second))
        || (is_declared && second.kind == Kind::Word)
        || ((first.is_name() || is_listed) && !first.is_marked() && is_no_name)
}

fn in_php(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_heading = first.text == ")" && first.opener().previous().previous().text == "function";
    let starts_value = second.text.starts_with('$')
        || second.is_among(PHP_PARAMETER_WORDS)
        || starts_value(second);
    (first.ends_php_value() && starts_value)
        || (first.previous().text == "const" && second.is_literal())
        || (is_heading && second.kind == Kind::Word && !second.is_among_in_any_case("use"))
}

/// Any word may be a method that takes what follows, unless it is a parameter.
fn in_ruby(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_symbol = |token: Cursor<'_>| token.kind == Kind::Value && token.text.starts_with(':');
    let is_label = second.text.len() > 1 && second.text.ends_with(':') && second.text != "::";
    let is_parameter = first.kind == Kind::Word
        && first.previous().is_among("( ,")
        && first.opener().previous().previous().text == "def";
    let is_literal = (first.is_literal() || is_symbol(first))
        && !first.previous().is_among("alias ? def")
        && !first.previous().previous().is_among("alias");
    let is_constant = second.kind == Kind::Word && second.text.starts_with(char::is_uppercase);
    let is_in_hash = second.is_in("{") && first.previous().text.ends_with([':', '>']);
    (is_parameter && (second.kind == Kind::Word || is_label))
        || (is_literal && !second.starts_line && (is_label || is_constant))
        || (is_literal
            && is_in_hash
            && (is_label || (is_symbol(second) && second.next().text == "=")))
}
