//! Operators that lack a part, such as `:` for `::`, or `?` with no `:`.

use super::Tokens::{Go, Java, Jsx, Php, Rust, TypeScript};
use super::cursor::{Cursor, MOST_LOOKED_AT};
use super::lexer::Kind;
use super::separators::is_plain_word;

/// What is wrong, if the token after this one can only be a part of an operator.
pub fn cause_after(token: Cursor<'_>) -> Option<&'static str> {
    let mark = token.next();
    match (token.rules(), mark.text) {
        _ if token.is_in_macro => None,
        (Jsx | TypeScript, ">") => ends_parameters(token).then_some("`>` stands for `=>`"),
        (Rust, ">") => ends_pattern(token).then_some("`>` stands for `=>`"),
        (Php, ">") => (token.text == ")" && is_php_keyword(token.opener().previous(), "fn"))
            .then_some("`>` stands for `=>`"),
        (Rust | Php, ":" | ":*") => is_in_path(token).then_some("`:` stands for `::`"),
        (Go, ":") => is_declared_in_go(token).then_some("`:` stands for `:=`"),
        (Go, "=") => is_compared_in_go(mark).then_some("a condition has `=` for `==`"),
        (Java, "=") => token.ends_call().then_some("a condition has `=` for `==`"),
        (Go, _) if token.text == "default" => Some("`default` has no `:`"),
        (Go | Java | Jsx | TypeScript, _) if token.text == "case" => {
            ends_case_early(token).then_some("`case` has no `:`")
        }
        (Java | Jsx | TypeScript, "?") => lacks_colon(mark).then_some("`?` has no `:`"),
        (Php, ")") => {
            let is_alone =
                token.kind == Kind::Word && is_php_keyword(token.previous().previous(), "declare");
            is_alone.then_some("`declare` has no `=`")
        }
        _ => None,
    }
}

/// Whether a token is this keyword, and not a method of its name.
fn is_php_keyword(token: Cursor<'_>, keyword: &str) -> bool {
    token.text == keyword && !token.previous().is_among("-> ?-> :: function")
}

/// Whether a token ends what can only be the parameters of an arrow function.
fn ends_parameters(last: Cursor<'_>) -> bool {
    let (mark, opener) = (last.next(), last.opener());
    let leads_block = last.end() < mark.start && !mark.starts_line && mark.next().text == "{";
    if last.text == ")" {
        let first = opener.next();
        let is_typed = first.kind == Kind::Word
            && first.next().text == ":"
            && last.end() < mark.start
            && !mark.starts_line
            && !is_plain_word(opener.previous());
        leads_block
            || is_typed
            || (opener.end() == last.start && opener.previous().is_among("( , = : async {"))
    } else {
        last.kind == Kind::Word
            && leads_block
            && last.is_in("(")
            && last.previous().is_among("( , async")
    }
}

/// Whether a token ends the pattern that starts an arm of Rust's `match`.
fn ends_pattern(last: Cursor<'_>) -> bool {
    let mark = last.next();
    let is_arm = mark.is_in("{")
        && mark
            .opener()
            .earlier_on_line()
            .any(|it| it.text == "match" && it.opener == mark.opener().opener);
    let first = mark.earlier_on_line().last().unwrap_or(last);
    is_arm
        && last.end() < mark.start
        && !mark.starts_line
        && first.opener == mark.opener
        && (first.previous().text == "," || first.previous().start == mark.opener().start)
        && !mark.earlier_on_line().any(|it| it.is_among("if => <"))
}

/// Whether a value follows a `?`, and the statement or bracket ends before any `:`.
fn lacks_colon(mark: Cursor<'_>) -> bool {
    let first = mark.next();
    let starts_statement = |token: &Cursor<'_>| {
        let last = token.previous();
        let ends_type = last.text == ">" && last.previous().end() == last.start;
        token.starts_line
            && is_plain_word(*token)
            && (is_plain_word(last) || last.is_literal() || ends_type)
    };
    let later = std::iter::successors(Some(first), |token| Some(token.next())).take(MOST_LOOKED_AT);
    let mut siblings = later.filter(|token| token.opener == mark.opener);
    let end = siblings.find(|token| {
        (token.kind == Kind::Operator && token.text.contains([':', ';']))
            || token.kind == Kind::Close
            || starts_statement(token)
    });
    first.kind == Kind::Word
        && !first.is_among("extends super")
        && mark.end() < first.start
        && !first.starts_line
        && mark.previous().kind != Kind::Operator
        && mark.previous().text != "renders"
        && end.is_some_and(|end| !end.text.contains(':'))
}

/// Whether the line of a `case` ends in a value, with no `:`, and the next starts a statement.
fn ends_case_early(keyword: Cursor<'_>) -> bool {
    let first = keyword.next();
    let mut later =
        std::iter::successors(Some(first), |token| Some(token.next())).take(MOST_LOOKED_AT);
    let end = later.find(|token| {
        token.starts_line
            || (token.kind == Kind::Operator && (token.text.contains(':') || token.text == "->"))
    });
    keyword.starts_line
        && !first.starts_line
        && (first.kind == Kind::Word || first.is_literal() || first.text == "<-")
        && end.is_some_and(|next| {
            let last = next.previous();
            next.opener == keyword.opener
                && (is_plain_word(next) || next.is_among("break case default if return throw"))
                && (is_plain_word(last) || last.is_literal() || last.kind == Kind::Close)
        })
}

/// Whether a name, with a colon and no space after it, can only be a part of a path.
fn is_in_path(name: Cursor<'_>) -> bool {
    let (before, after) = (name.previous(), name.next().next());
    let is_type =
        name.text.starts_with(char::is_uppercase) && name.text.contains(char::is_lowercase);
    if name.kind != Kind::Word || name.next().end() != after.start {
        return false;
    }
    if name.rules() == Php {
        let is_own = name.is_among("parent self static");
        // In parentheses it may name an argument, and at the start of a statement a label.
        return (name.text == "static" && before.is_among("; { }"))
            || (is_type && after.next().text == "=>")
            || ((is_own || is_type)
                && (before.is_among("= => return [ ! ?? == === !== >= <=")
                    || (before.text == "," && !name.is_in("("))));
    }
    let mut marks = std::iter::successors(Some(before), |mark| Some(mark.previous().previous()));
    let start = marks.find(|mark| mark.text != "::").unwrap_or(before);
    let is_in_type = start.is_among("& mut") && {
        let mut marks = start.earlier_on_line().skip_while(|mark| mark.is_among("& mut"));
        marks.next().is_some_and(|mark| mark.is_among(": ->"))
    };
    (before.text == "::" && !name.text.contains(char::is_uppercase))
        || (name.is_in("{") && name.opener().previous().text == "::")
        || start.is_among("use -> = => : ; } .. return match impl dyn")
        || is_in_type
        || (is_type && start.is_among("( ,") && name.is_in("("))
        || (is_type && start.is_among("& | let"))
        || (is_type && after.kind == Kind::Word && after.next().text == "=>")
        || (is_type
            && (name.starts_line || before.text == "::")
            && after.next().text == "("
            && !after.text.starts_with("Fn"))
        || (start.text == "{" && opens_block(start))
        || (start.text == "(" && start.previous().previous().is_among(". ::"))
}

/// Whether a brace in Rust opens statements, and no fields.
fn opens_block(brace: Cursor<'_>) -> bool {
    let mut heading =
        brace.earlier_on_line().take_while(|it| it.opener != brace.opener || it.text != "{");
    brace.previous().is_among(") else => | ||")
        || (heading
            .any(|it| it.text == "fn" && it.next().kind == Kind::Word && it.opener == brace.opener)
            && brace.next().starts_line)
}

/// Whether a name with a colon after it ends the names of a short declaration.
fn is_declared_in_go(last: Cursor<'_>) -> bool {
    let earlier = |name: &Cursor<'_>| name.previous().text == "," && !name.starts_line;
    let mut names = std::iter::successors(Some(last), |name| Some(name.previous().previous()));
    let first = names.find(|name| name.kind != Kind::Word || !earlier(name)).unwrap_or(last);
    let starts_statement =
        first.starts_line && first.start < last.start && first.previous().text != ",";
    first.kind == Kind::Word
        && last.is_in("{")
        && (starts_statement || first.previous().is_among("if for switch"))
        && first.previous().text != "case"
}

/// Whether `=` stands in what is returned, or in an `if` whose line has no `;`.
fn is_compared_in_go(mark: Cursor<'_>) -> bool {
    let mut later = std::iter::successors(Some(mark.next()), |token| Some(token.next()))
        .take_while(|token| !token.starts_line && !token.text.is_empty());
    let mut earlier = mark.earlier_on_line().filter(|token| token.opener == mark.opener);
    match earlier.find(|token| token.is_among("if return ; {")) {
        Some(keyword) if keyword.text == "if" => {
            let end = later.find(|token| token.is_among("; { func"));
            end.is_some_and(|end| end.text == "{" && end.previous().end() < end.start)
        }
        Some(keyword) => keyword.text == "return",
        None => false,
    }
}
