//! Tokens that cannot follow each other.

use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::lexer::{Kind, Lexer, Token};
use super::{Fault, Tokens, halves, semicolons, separators};
use crate::SyntaxError;

const NEED_A_VALUE: &str = "= == === != !== += -= && ||";
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else \
    except exec finally for from global if import in is lambda nonlocal not or pass print raise \
    return try while with yield";
const PYTHON_SOFT_KEYWORDS: &str = "case lazy match type";
const LONGEST_STRING_PREFIX: usize = 2;
const PYTHON_HEADINGS: &str = "class def elif else except finally for if try while with";
const PYTHON_NEED_A_VALUE: &str =
    "= == != += -= + - % < > <= >= . -> and or not in is as import if elif while";

/// The faults among the tokens that a lexer has read.
pub fn faults(lexer: &Lexer) -> Vec<Fault> {
    let (rules, tokens) = (lexer.rules, &lexer.tokens);
    if rules == Tokens::Ruby {
        let unseparated =
            Cursor::at_each(lexer, 0).filter(|token| separators::is_missing_after(*token));
        return unseparated.map(|token| lacks_separator(&token, &token.next())).collect();
    }
    let pairs = tokens.windows(2).filter(|pair| !pair[0].is_in_macro);
    let mut faults: Vec<_> = pairs.filter_map(|pair| in_pair(rules, &pair[0], &pair[1])).collect();
    faults.extend(after_tokens(lexer, 0));
    faults.extend(lexer.inner_faults.iter().cloned());
    if rules == Tokens::Python {
        let mut statements: Vec<_> = tokens.chunk_by(|_, next| !starts_statement(next)).collect();
        // A lexer that stopped early has only a part of the last one.
        if !lexer.rest().is_empty() || !lexer.open.is_empty() {
            statements.pop();
        }
        faults.extend(statements.into_iter().filter_map(|it| in_python_statement(lexer, it)));
        faults.extend(in_python_dictionaries(lexer));
    }
    faults
}

/// The faults between each token and the next, from an index on.
pub fn after_tokens(lexer: &Lexer, first: usize) -> Vec<Fault> {
    Cursor::at_each(lexer, first).filter_map(after_token).collect()
}

/// The fault of a text whose only error is that a line lacks the `;` before the next statement.
pub fn missing_semicolon(lexer: &Lexer, error: &SyntaxError) -> Option<Fault> {
    let next = lexer.tokens.partition_point(|token| token.start < error.range.start);
    let [last, next] = lexer.tokens.get(next.checked_sub(1)?..=next)? else { return None };
    let needs_one = matches!(lexer.rules, Tokens::Java | Tokens::Php | Tokens::Rust);
    let ends_line = next.starts_line && (next.kind == Kind::Word || next.text == "}");
    (error.missing.as_deref() == Some(";") && needs_one && ends_line && !last.is_in_macro)
        .then(|| lacks_semicolon(last, next))
}

fn after_token(token: Cursor<'_>) -> Option<Fault> {
    let next = token.next();
    if semicolons::is_missing_after(token) {
        Some(lacks_semicolon(&token, &next))
    } else if separators::is_missing_after(token) {
        Some(lacks_separator(&token, &next))
    } else {
        halves::cause_after(token).map(|cause| between(&token, &next, cause.to_owned()))
    }
}

fn in_pair(rules: Tokens, first: &Token, second: &Token) -> Option<Fault> {
    // In Rust a list of bounds may end in `+`.
    let needs_value = first.is_among(NEED_A_VALUE) || (first.text == "+" && rules != Tokens::Rust);
    if needs_value && (second.kind == Kind::Close || second.is_among("= ; ,")) {
        return Some(lacks_value(first));
    }
    let allows_holes = matches!(rules, Tokens::Jsx | Tokens::TypeScript | Tokens::Php);
    if first.text == "," && second.text == "," && !allows_holes {
        return Some(lacks_value(first));
    }
    let lacks_name = match rules {
        Tokens::Python => first.is_among("def class") && second.is_among("( :"),
        Tokens::Go => first.is_among("var const type") && second.text == "=",
        Tokens::Rust => first.is_among("let const") && second.text == "=",
        _ => false,
    };
    lacks_name.then(|| between(first, first, format!("no name follows `{}`", first.text)))
}

fn starts_statement(token: &Token) -> bool {
    token.starts_line && token.inside.is_empty() && token.kind != Kind::Close
}

fn in_python_statement(lexer: &Lexer, tokens: &[Token]) -> Option<Fault> {
    let (first, last) = (tokens.first()?, tokens.last()?);
    let is_colon = |token: &Token| token.inside.is_empty() && token.text.contains(':');
    let heading = tokens.iter().find(|token| token.text != "async")?;
    if heading.is_among(PYTHON_HEADINGS) && !tokens.iter().any(is_colon) {
        return Some(between(first, last, format!("`{}` has no `:`", heading.text)));
    } else if last.is_among(PYTHON_NEED_A_VALUE) {
        return Some(lacks_value(last));
    } else if first.is_among("else try finally") && !is_colon(tokens.get(1)?) {
        return Some(between(first, first, format!("`{}` has no `:`", first.text)));
    }
    let condition =
        tokens.iter().take_while(|token| !is_colon(token) && !token.is_among("lambda ;"));
    let mut condition = condition.filter(|token| token.inside.is_empty());
    if first.is_among("if elif while assert return") && condition.any(|token| token.text == "=") {
        return Some(between(first, last, "a condition has `=` for `==`".to_owned()));
    }
    let is_value = |token: &Token| match token.kind {
        Kind::Word => !token.is_among(PYTHON_KEYWORDS),
        // A keyword may follow a number with no space, as in `1if a else 2`.
        Kind::Number => token.text.ends_with(|c: char| c.is_ascii_digit()),
        kind => kind == Kind::String,
    };
    tokens.windows(2).enumerate().find_map(|(index, pair)| {
        let [a, b] = pair else { return None };
        if a.is_among(PYTHON_NEED_A_VALUE) && (b.kind == Kind::Close || b.is_among(", :")) {
            return Some(lacks_value(a));
        }
        // New keywords, such as `match` and `type`, are names that start a statement.
        let may_be_keyword = a.kind == Kind::Word
            && index.checked_sub(1).is_none_or(|before| tokens[before].is_among(": ; async"))
            && a.inside.is_empty()
            && a.text.chars().all(|c| c.is_ascii_lowercase())
            && (a.is_among(PYTHON_SOFT_KEYWORDS) || !lexer.variables.contains(a.text))
            && (tokens.iter().any(is_colon)
                || (b.kind == Kind::Word && tokens.get(index + 2).is_none_or(|c| c.text != ".")));
        let may_be_prefix = a.end() == b.start && a.text.len() <= LONGEST_STRING_PREFIX;
        let are_joined = b.kind == Kind::String && (a.kind == Kind::String || may_be_prefix);
        let after = tokens.get(index + 2).unwrap_or(&Token::NONE);
        let starts_value = (b.text == "[" && after.text == "]")
            || (b.text == "." && after.kind == Kind::Number)
            || is_value(b)
            || b.kind == Kind::Number
            || b.is_among("{ lambda");
        ((is_value(a) || a.kind == Kind::Close) && starts_value && !may_be_keyword && !are_joined)
            .then(|| lacks_separator(a, b))
    })
}

/// The faults of dictionaries in which an entry has no colon, or two.
fn in_python_dictionaries(lexer: &Lexer) -> Vec<Fault> {
    let mut by_brace = BTreeMap::<_, Vec<_>>::new();
    for token in lexer.tokens.iter().filter(|it| it.inside == "{" && it.kind != Kind::Close) {
        by_brace.entry(token.opener).or_default().push(token);
    }
    let is_plain = |tokens: &Vec<&Token>| !tokens.iter().any(|it| it.is_among("lambda for"));
    let faults = by_brace.into_values().filter(is_plain).filter_map(|tokens| {
        let entries = tokens.split(|token| token.text == ",");
        let entries =
            entries.filter(|it| it.first().is_some_and(|first| !first.text.starts_with('*')));
        let colons = |entry: &[&Token]| {
            let marks = entry.iter().filter(|it| it.kind == Kind::Operator && it.text != ":=");
            marks.filter(|mark| mark.text.contains(':')).count()
        };
        let is_dictionary = entries.clone().any(|entry| colons(entry) > 0);
        let entry = entries.clone().find(|entry| is_dictionary && colons(entry) != 1)?;
        Some(between(
            entry.first()?,
            entry.last()?,
            "a dictionary lacks a `:` or a comma".to_owned(),
        ))
    });
    // A lexer that stopped early has only a part of the last one.
    if lexer.open.is_empty() { faults.collect() } else { Vec::new() }
}

/// The grammar may notice only at the next token, past blank lines and comments.
fn lacks_semicolon(last: &Token, next: &Token) -> Fault {
    between(last, if next.text.is_empty() { last } else { next }, "`;` is missing".to_owned())
}

fn lacks_value(operator: &Token) -> Fault {
    between(operator, operator, format!("no value follows `{}`", operator.text))
}

fn lacks_separator(first: &Token, second: &Token) -> Fault {
    between(first, second, "two values have no comma or operator between them".to_owned())
}

fn between(first: &Token, last: &Token, cause: String) -> Fault {
    Fault { range: first.start..last.end(), cause, hides_the_rest: false }
}
