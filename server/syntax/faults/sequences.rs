//! Tokens that cannot follow each other.

use super::lexer::{Kind, Lexer, Token};
use super::{Fault, Tokens};
use crate::SyntaxError;

const NEED_A_VALUE: &str = "= == === != !== += -= && ||";
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else \
    except exec finally for from global if import in is lambda nonlocal not or pass print raise \
    return try while with yield";
const PYTHON_HEADINGS: &str = "class def elif else except finally for if try while with";
const PYTHON_NEED_A_VALUE: &str =
    "= == != += -= + - % < > <= >= . -> and or not in is as import if elif while";
const SCRIPT_OPERATOR_WORDS: &str =
    "as await delete in instanceof keyof new satisfies typeof void yield extends";
const WORDS_BEFORE_PARENTHESES: &str = "if elseif else for foreach while do declare return echo print \
    throw yield case assert and or xor public protected private";
const JAVA_CLAUSES: &str = "throws instanceof default when extends implements permits";
const STATEMENT_WORDS: &str = "return let if for while throw try echo foreach";

/// The faults among the tokens that a lexer has read.
pub fn faults(lexer: &Lexer) -> Vec<Fault> {
    let (rules, tokens) = (lexer.rules, &lexer.tokens);
    if rules == Tokens::Ruby {
        return Vec::new();
    }
    let pairs = tokens.windows(2).filter(|pair| !pair[0].is_in_macro);
    let mut faults: Vec<_> = pairs.filter_map(|pair| in_pair(rules, &pair[0], &pair[1])).collect();
    faults.extend((1..tokens.len()).filter_map(|index| adjacent_values(rules, tokens, index)));
    if rules == Tokens::Python {
        let mut statements: Vec<_> = tokens.chunk_by(|_, next| !starts_statement(next)).collect();
        // A lexer that stopped early has only a part of the last one.
        if !lexer.rest().is_empty() || !lexer.open.is_empty() {
            statements.pop();
        }
        faults.extend(statements.into_iter().filter_map(in_python_statement));
    } else if matches!(rules, Tokens::Jsx | Tokens::TypeScript) {
        faults.extend(in_objects(tokens));
    } else if rules != Tokens::Go {
        faults.extend(unended_statements(rules, tokens));
    }
    faults
}

/// The fault of a text whose only error is that a line lacks the `;` before the next statement.
pub fn missing_semicolon(lexer: &Lexer, error: &SyntaxError) -> Option<Fault> {
    let next = lexer.tokens.partition_point(|token| token.start < error.range.start);
    let [last, next] = lexer.tokens.get(next.checked_sub(1)?..=next)? else { return None };
    let needs_one = matches!(lexer.rules, Tokens::Java | Tokens::Php | Tokens::Rust);
    let ends_line = next.starts_line && (next.kind == Kind::Word || next.text == "}");
    (error.missing.as_deref() == Some(";") && needs_one && ends_line && !last.is_in_macro)
        .then(|| lacks_semicolon(last))
}

/// The lines that end in a call or a literal, with no `;` before the next statement.
fn unended_statements(rules: Tokens, tokens: &[Token]) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut openers = Vec::new();
    for (index, pair) in tokens.windows(2).enumerate() {
        let [last, next] = pair else { continue };
        let ends_value = match last.kind {
            Kind::Open => {
                openers.push(index);
                false
            }
            Kind::Close => openers.pop().is_some_and(|opener| is_call(&tokens[..=opener])),
            kind => matches!(kind, Kind::Number | Kind::String),
        };
        // In Rust, these may follow a pattern or a trait.
        let may_follow = rules == Tokens::Rust && next.is_among("if for");
        if ends_value
            && matches!(next.inside, "{" | "")
            && !next.is_in_macro
            && !may_follow
            && starts_another(rules, next)
        {
            faults.push(lacks_semicolon(last));
        }
    }
    faults
}

/// Whether the last of these tokens opens the arguments of a call, and not of an annotation.
fn is_call(tokens: &[Token]) -> bool {
    let [.., name, opener] = tokens else { return false };
    let mut before = tokens.iter().rev().skip(2).step_by(2);
    opener.text == "("
        && name.kind == Kind::Word
        && name.end() == opener.start
        && !WORDS_BEFORE_PARENTHESES.split(' ').any(|word| word.eq_ignore_ascii_case(name.text))
        && before.find(|token| token.text != ".").is_none_or(|token| token.text != "@")
}

/// Whether a token can only be the start of a statement, if a value comes before it.
fn starts_another(rules: Tokens, token: &Token) -> bool {
    token.starts_line
        && match rules {
            Tokens::Rust => token.is_among(STATEMENT_WORDS),
            Tokens::Php => token.is_among(STATEMENT_WORDS) || token.text.starts_with('$'),
            Tokens::Java => token.kind == Kind::Word && !token.is_among(JAVA_CLAUSES),
            _ => false,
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

/// The fault of a value at `index` that follows another, outside Python. Any word in lower case may
/// be a new keyword, unless a dot or a comma shows that it is none.
fn adjacent_values(rules: Tokens, tokens: &[Token], index: usize) -> Option<Fault> {
    let (first, second) = (&tokens[index - 1], &tokens[index]);
    let text_at =
        |index: Option<usize>| index.and_then(|it| tokens.get(it)).map_or("", |it| it.text);
    let (before, after) = (text_at(index.checked_sub(2)), text_at(Some(index + 1)));
    let is_literal = |token: &Token| matches!(token.kind, Kind::Number | Kind::String);
    let is_name = |token: &Token, is_no_keyword: bool| {
        token.kind == Kind::Word
            && (is_no_keyword || token.text.contains(|c: char| c.is_uppercase() || c == '_'))
    };
    let starts_value = is_literal(second) || is_name(second, matches!(after, "." | "," | ")"));
    let ends_value = || {
        let mut marks = tokens[..index - 1].iter().rev().step_by(2);
        is_literal(first)
            || (is_name(first, before == ".")
                && marks.find(|mark| mark.text != ".").is_none_or(|mark| !mark.is_among("@ '")))
    };
    let is_php_value = |token: &Token| is_literal(token) || token.text.starts_with('$');
    let are_values = match rules {
        Tokens::Jsx | Tokens::TypeScript | Tokens::Rust => starts_value && ends_value(),
        // Here a type may stand beside a name.
        Tokens::Go | Tokens::Java => starts_value && is_literal(first),
        Tokens::Php => is_php_value(first) && is_php_value(second),
        Tokens::Python | Tokens::Ruby => false,
    };
    // Go lists its imports in parentheses, with no commas.
    let is_in_list = matches!(second.inside, "(" | "[") && rules != Tokens::Go;
    (are_values
        && !first.is_in_macro
        && first.end() < second.start
        && (!second.starts_line || is_in_list))
        .then(|| lacks_separator(first, second))
}

/// The properties that have no comma before them, in what can only be an object and not a type.
fn in_objects(tokens: &[Token]) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut are_objects = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_in_object = are_objects.last() == Some(&true);
        match (token.kind, &tokens[..index]) {
            (Kind::Open, before) => {
                are_objects.push(token.text == "{" && starts_object(before, is_in_object));
            }
            (Kind::Close, _) => _ = are_objects.pop(),
            (Kind::Word | Kind::String, [.., last]) if is_in_object && token.starts_line => {
                let ends_value = last.kind != Kind::Operator
                    && last.kind != Kind::Open
                    && !last.is_among(SCRIPT_OPERATOR_WORDS);
                if ends_value && tokens.get(index + 1).is_some_and(|next| next.text == ":") {
                    faults.push(lacks_separator(last, token));
                }
            }
            _ => {}
        }
    }
    faults
}

fn starts_object(before: &[Token], is_in_object: bool) -> bool {
    match before {
        [.., keyword, _, last] if last.text == "=" && keyword.is_among("const let var .") => true,
        [.., callee, last] if last.text == "(" => {
            callee.kind == Kind::Word && callee.end() == last.start
        }
        [.., start, _, last] if last.text == ":" => is_in_object && start.is_among("{ ,"),
        [.., last] => last.text == "return",
        [] => false,
    }
}

fn starts_statement(token: &Token) -> bool {
    token.starts_line && token.inside.is_empty() && token.kind != Kind::Close
}

fn in_python_statement(tokens: &[Token]) -> Option<Fault> {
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
    let condition = tokens.iter().take_while(|token| !is_colon(token) && token.text != "lambda");
    let mut condition = condition.filter(|token| token.inside.is_empty());
    if first.is_among("if elif while assert") && condition.any(|token| token.text == "=") {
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
            && (tokens.iter().any(is_colon) || tokens.get(index + 2).is_none_or(|c| c.text != "."));
        let are_joined = b.kind == Kind::String && (a.kind == Kind::String || a.end() == b.start);
        ((is_value(a) || a.kind == Kind::Close) && is_value(b) && !may_be_keyword && !are_joined)
            .then(|| lacks_separator(a, b))
    })
}

fn lacks_semicolon(last: &Token) -> Fault {
    between(last, last, "`;` is missing".to_owned())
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
