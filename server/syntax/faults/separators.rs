//! Two values with no comma or operator between them.
//!
//! A word in lower case may be a new keyword, unless its place shows that it is none.

use super::Tokens::{Go, Java, Jsx, Php, Python, Ruby, Rust, TypeScript};
use super::cursor::Cursor;
use super::go;
use super::lexer::Kind;

/// The words that can stand between two values or types.
const INFIX_WORDS: &str = "as in of is instanceof satisfies extends implements from with assert \
    and or xor insteadof else if for where when throws default permits to";
/// The words that can stand before a value, type or parameter, in a script or in Rust.
const PREFIX_WORDS: &str = "abstract accessor asserts async auto await become box break case class \
    const continue delete do dyn enum export extern fn function gen get impl import infer interface \
    keyof let macro match mod move mut new out override pin private protected pub public raw readonly \
    ref renders return safe set static struct throw trait try type typeof union unique unsafe use \
    component hook declare global module namespace opaque using var void while yeet yield";
/// Words that can stand both where a variable does and before a name.
const OTHER_KEYWORDS: &str =
    "boolean byte char crate double final float int long short record sealed super value void";
const VALUE_WORDS: &str = "async await false function new null this true";
/// The words that can follow a value in Ruby.
pub const RUBY_WORDS_AFTER_VALUES: &str =
    "and do else elsif end ensure if in or rescue then unless until when while";
const PHP_PARAMETER_WORDS: &str =
    "array bool callable float int mixed object private protected public readonly string";

/// Whether a comma or an operator must be missing between this token and the next.
pub fn is_missing_after(first: Cursor<'_>) -> bool {
    let second = first.next();
    let is_apart = first.end() < second.start || first.kind == Kind::Close;
    if matches!((first.rules(), second.text), (Jsx | TypeScript, "=>") | (Java, "->")) {
        return follows_value(first);
    }
    if first.rules() == Rust
        && !first.is_in_macro
        && is_declared(first)
        && second.kind == Kind::Word
    {
        return second.text != "else";
    }
    let is_infix = second.is_among_in_any_case(INFIX_WORDS)
        && !(second.is_among("from to") && second.next().is_among(", )"));
    if first.is_in_macro || !is_apart || is_infix {
        return false;
    }
    // Go lists its imports and declarations in parentheses, with no commas.
    let is_joined = !second.starts_line
        || (second.is_in("( [") && first.rules() != Go)
        || (second.opener().opens_list && !matches!(first.rules(), Jsx | TypeScript));
    match first.rules() {
        Jsx | TypeScript if is_in_object(second) => in_object(first, second),
        Jsx | TypeScript if is_in_import_list(second) => {
            first.kind == Kind::Word
                && second.kind == Kind::Word
                && !first.is_among("as type typeof")
                && (first.is_name()
                    || is_variable(first)
                    || second.starts_line
                    || second.text == "type"
                    || first.is_called_somewhere())
        }
        Jsx | TypeScript if !is_joined => is_next_shorthand(first, second),
        Ruby => in_ruby(first, second),
        Python => is_python_parameter(first) && !second.text.starts_with([',', ')', ':', '=']),
        Go if second.starts_line => go::lacks_comma(first, second),
        Rust if second.starts_line && is_next_field(first, second) => true,
        _ if !is_joined => false,
        Jsx | TypeScript | Rust => in_script_or_rust(first, second),
        Go => go::lacks_separator(first, second),
        Java => in_java(first, second),
        Php => in_php(first, second),
    }
}

/// Whether a word is none of those that can stand before or between values.
pub fn is_plain_word(word: Cursor<'_>) -> bool {
    word.kind == Kind::Word && !word.is_among(PREFIX_WORDS) && !word.is_among(INFIX_WORDS)
}

/// Whether a word is a variable, although it is spelled as a keyword might be.
fn is_variable(word: Cursor<'_>) -> bool {
    word.is_used_as_variable()
        && is_plain_word(word)
        && !word.is_marked()
        && !word.is_among(OTHER_KEYWORDS)
        && !word.previous().is_among("import")
}

fn is_python_parameter(name: Cursor<'_>) -> bool {
    let before = if name.previous().is_among("* **") { name.previous() } else { name }.previous();
    name.kind == Kind::Word
        && name.text != "lambda"
        && before.is_among("( ,")
        && name.opener().previous().previous().text == "def"
}

/// Whether a token surely starts a value, or a `!` that has lost its `=`.
fn starts_value(token: Cursor<'_>) -> bool {
    let next = token.next();
    token.is_literal()
        || token.is_name()
        || token.is_among(VALUE_WORDS)
        || is_variable(token)
        || (is_plain_word(token) && next.text == "(" && is_attached(next))
        || (token.kind == Kind::Word && next.is_among(". , ) ] } : ; :: =>"))
        || (token.text == "!"
            && token.previous().end() < token.start
            && (next.is_literal() || next.is_among("nil null")))
}

fn in_script_or_rust(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let (before, is_script) = (first.previous(), first.rules() != Rust);
    if is_declared(first) {
        return matches!(second.kind, Kind::Word | Kind::Value)
            || second.is_literal()
            || second.is_among("( [ {");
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
        || (first.text == "]" && !is_script && first.opener().previous().text == "&")
        || (first.text == "}" && is_script && second.is_in("("))
        || (first.is_name() && !first.is_marked())
        || is_variable(first)
        || (first.is_among("any string number boolean unknown") && before.text == ":")
        || (is_plain_word(first)
            && (is_listed
                || is_key
                || before.text == "="
                || (before.text == "readonly" && !first.starts_line)));
    let is_alias = is_script && before.text == "type" && before.starts_line && first.is_name();
    let starts_argument = second.text == "{"
        && ((first.is_literal() || first.kind == Kind::Value) && before.is_among("( , case")
            || ((is_variable(first) || first.is_name())
                && first.is_in("(")
                && first.before_path().start == first.opener().start)
            || is_alias
            || (first.text == "exports" && before.text == "." && before.previous().starts_line)
            || (before.text == "."
                && before.previous().text == "this"
                && before.previous().starts_line)
            || (first.ends_call() && second.is_in("( [") && is_result(first))
            || (first.text == "}" && second.is_in("[")));
    let is_parameter =
        is_listed && is_plain_word(first) && first.opener().previous().previous().text == "fn";
    let is_member_of_type = is_plain_word(first)
        && first.starts_line
        && second.is_among("string number boolean")
        && second.next().starts_line;
    (ends_value && starts_value(second))
        || (is_script
            && ends_value
            && second.is_among("void ... infer keyof typeof string number boolean"))
        || (is_script && starts_argument)
        || (!is_script
            && second.text == "&"
            && (is_parameter
                || (is_plain_word(first) && !first.is_marked() && second.next().text == "'")))
        || is_member_of_type
}

/// Whether this token closes an arrow function's parameters, and a value stands right before them.
fn follows_value(closer: Cursor<'_>) -> bool {
    let (opener, before) = (closer.opener(), closer.opener().previous());
    closer.text == ")"
        && !opener.starts_line
        && before.end() < opener.start
        && (before.is_literal() || before.previous().text == "." || is_plain_word(before))
        && (closer.rules() != Java || !opener.earlier_on_line().any(|it| it.text == "case"))
}

/// Whether a token ends the name or pattern of a variable, which `=` or a type must follow.
fn is_declared(token: Cursor<'_>) -> bool {
    let keyword = if token.kind == Kind::Close { token.opener() } else { token }.previous();
    if token.rules() == Rust {
        let is_binding =
            keyword.text == "let" || (keyword.text == "mut" && keyword.previous().text == "let");
        return is_binding
            && (is_plain_word(token) || token.text == ")")
            && !token.next().is_among("( {");
    }
    keyword.is_among("const let var")
        && !keyword.previous().is_among("as < , .")
        && (token.is_among("] } get set type") || is_plain_word(token))
}

/// Whether the call that a token closes is a method's, and is all of an argument so far.
fn is_result(closer: Cursor<'_>) -> bool {
    let method = closer.opener().previous();
    method.previous().text == "." && method.before_path().is_among("( [ await")
}

/// Whether a bracket follows a word with no space.
pub fn is_attached(bracket: Cursor<'_>) -> bool {
    bracket.previous().kind == Kind::Word && bracket.previous().end() == bracket.start
}

/// Whether a line holds only a member's name, with no comma, although the lines around have one.
fn is_next_shorthand(last: Cursor<'_>, first: Cursor<'_>) -> bool {
    let is_member = is_plain_word(first) && first.next().text == ",";
    is_plain_word(last)
        && last.starts_line
        && last.is_in("{")
        && last.previous().is_among("{ ,")
        && (is_member || first.text == "...")
}

/// Whether a line in Rust starts with a field, though the line before has not ended its own.
fn is_next_field(last: Cursor<'_>, first: Cursor<'_>) -> bool {
    let ends_field = last.is_literal()
        || last.ends_call()
        || last.is_name()
        || last.is_among("? > >>")
        || (is_plain_word(last) && last.previous().text == ":");
    let name = if first.text == "pub" { first.next() } else { first };
    let is_field =
        name.text.starts_with(|c: char| c.is_ascii_lowercase()) && name.next().text == ":";
    let is_item = first.opener().opens_list
        && (first.text == "#" || (first.text == "b" && first.next().is_literal()));
    ends_field && first.is_in("{ (") && (is_field || is_item)
}

/// Whether a token is directly inside what can only be an object, and not a type or a block.
fn is_in_object(token: Cursor<'_>) -> bool {
    let mut opener = token.opener();
    while token.kind != Kind::Close && opener.text == "{" {
        let (last, name) = (opener.previous(), opener.previous().previous());
        match last.text {
            "=" => {
                let has_type = name.text == "}"
                    || last.earlier_on_line().any(|it| it.is_among("const let var"));
                return (has_type && opener.opens_list)
                    || name.previous().is_among("const let var .");
            }
            "{" => return last.end() == opener.start,
            "const" | "let" | "var" => return true,
            "default" => return name.text == "export",
            "," | "[" => {
                let is_argument = opener.is_in("(")
                    && is_attached(opener.opener())
                    && !opener.starts_line
                    && !opener.earlier_on_line().any(|it| it.text.contains('<'));
                return is_argument || (opener.opens_list && opener.is_in("( ["));
            }
            "(" => {
                return name.text == "=>"
                    || (opener.opens_list && name.is_among("> )"))
                    || (name.kind == Kind::Word && name.end() == last.start);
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
        || (first.kind == Kind::Word
            && first.previous().is_among("{ ,")
            && second.is_literal()
            && second.next().is_among(", }"))
        || in_script_or_rust(first, second)
}

fn is_in_import_list(token: Cursor<'_>) -> bool {
    let before = token.opener().previous();
    let keyword = if before.text == "type" { before.previous() } else { before };
    token.is_in("{") && keyword.is_among("import export")
}

/// A type may have a name after it.
fn in_java(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let mut path = std::iter::successors(Some(first), |word| {
        (word.previous().text == ".").then(|| word.previous().previous())
    });
    let is_value = first.is_literal()
        || first.ends_call()
        || (first.text == "class" && first.previous().text == ".")
        || (is_variable(first) && (second.text == "!" || first.previous().is_among("( , return")))
        || (first.kind == Kind::Word && path.any(|word| word.text == "this"));
    let is_listed =
        is_plain_word(first) && first.previous().is_among("( ,") && first.text != "final";
    let is_no_name = second.is_literal()
        || (second.text == "-" && first.previous().is_among("int long double float"))
        || second.is_among("new true false null")
        || (second.text == "!" && first.end() < second.start)
        || (second.kind == Kind::Word && second.next().text == ".");
    let before = first.previous();
    let follows_type = (before.is_name() && !before.is_marked())
        || (before.is_among("boolean int long > ]")
            && first.text.starts_with(char::is_lowercase)
            && !first.is_among(OTHER_KEYWORDS));
    let is_declared = follows_type && is_plain_word(first) && !first.starts_line;
    let is_setting = first.is_in("(") && first.opener().previous().is_marked() && first.is_name();
    let is_type_argument = before.text == "<" && first.is_name();
    (is_value && starts_value(second))
        || (is_declared && second.kind == Kind::Word)
        || (is_variable(first) && first.starts_line && is_no_name)
        || (is_plain_word(first)
            && !first.is_marked()
            && !first.starts_line
            && before.is_among("var > >>")
            && second.text == "new")
        || (is_setting && second.kind == Kind::Word && second.next().text == "=")
        || (is_type_argument && second.is_name())
        || ((first.is_name() || is_listed) && !first.is_marked() && is_no_name)
}

fn in_php(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_heading = first.text == ")" && first.opener().previous().previous().text == "function";
    let starts_value = second.text.starts_with(['$', '\\'])
        || second.is_among(PHP_PARAMETER_WORDS)
        || (second.text == "("
            && second.next().is_among("array bool float int string")
            && second.next().next().text == ")")
        || starts_value(second);
    (first.ends_php_value() && starts_value)
        || (first.previous().text == "const"
            && (second.is_literal() || second.is_among("true false null [")))
        || (first.text.starts_with('$')
            && first.previous().is_among("array private protected public")
            && second.text == "[")
        || (is_heading
            && (second.kind == Kind::Word || second.text == "?")
            && !second.is_among_in_any_case("use"))
}

/// Any word may be a method that takes what follows, unless it is a parameter.
fn in_ruby(first: Cursor<'_>, second: Cursor<'_>) -> bool {
    let is_symbol = |token: Cursor<'_>| token.kind == Kind::Value && token.text.starts_with(':');
    let is_label = second.text.len() > 1 && second.text.ends_with(':') && second.text != "::";
    let is_parameter = first.kind == Kind::Word
        && first.previous().is_among("( ,")
        && first.opener().previous().previous().text == "def";
    let is_heredoc = |token: Cursor<'_>| token.kind == Kind::Value && token.text.starts_with("<<");
    // A number's token takes in a method, as in `1.upto`.
    let is_method =
        first.kind == Kind::Number && !first.text.ends_with(|c: char| c.is_ascii_digit());
    let is_literal = (first.is_literal() || is_symbol(first) || is_heredoc(first))
        && !is_method
        && !first.previous().is_among("alias ? def")
        && !first.previous().previous().is_among("alias");
    let is_word = second.kind == Kind::Word && !second.is_among(RUBY_WORDS_AFTER_VALUES);
    let is_in_hash = second.is_in("{") && first.previous().text.ends_with([':', '>']);
    // A colon may belong to a condition.
    let is_argument = is_heredoc(second)
        || (second.kind == Kind::String && first.kind == Kind::Value)
        || (second.kind == Kind::Number && first.kind == Kind::Number)
        || (is_symbol(second)
            && !first.earlier_on_line().any(|it| it.is_among("? alias undef"))
            && !first.starts_line);
    (is_parameter && (second.kind == Kind::Word || is_label || second.is_among("& * **")))
        || (first.kind == Kind::Word
            && first.previous().text == "|"
            && first.previous().previous().is_among("do {")
            && is_word
            && !second.starts_line)
        || (is_literal && !second.starts_line && (is_label || is_word || is_argument))
        || (first.ends_call()
            && !second.starts_line
            && second.is_in("( [")
            && (is_word || is_label))
        || (is_literal
            && is_in_hash
            && (is_label || (is_symbol(second) && second.next().text == "=")))
}
