//! Statements that lack their `;`, in Java, PHP and Rust.

use super::Tokens::{Java, Php, Rust};
use super::cursor::Cursor;
use super::lexer::Kind;

const JAVA_CLAUSES: &str = "throws instanceof default when extends implements permits";
const STATEMENT_WORDS: &str = "return let if for while throw try echo foreach";
const DECLARATION_WORDS: &str = "import use public protected private final class interface const";

/// Whether this token ends its line and its statement, with no `;` before the next one.
pub fn is_missing_after(last: Cursor<'_>) -> bool {
    let next = last.next();
    if !next.starts_line || next.is_in_macro {
        return false;
    }
    let is_value = last.is_literal() || last.ends_call();
    if next.text == "}" {
        return holds_statements(next.opener())
            && (is_value || last.kind == Kind::Word || last.ends_php_value());
    }
    let is_array = last.text == "]" && !last.opener().previous().is_among("# #! !");
    let follows_operator = last.kind == Kind::Word && last.previous().is_among("= return");
    let starts_statement = next.is_among(STATEMENT_WORDS) || next.is_among(DECLARATION_WORDS);
    matches!(next.inside, "{" | "")
        && match last.rules() {
            // These may follow a pattern or a trait.
            Rust if next.is_among("if for") => false,
            Rust => {
                (is_value || is_array)
                    && (next.is_among(STATEMENT_WORDS) || next.is_among("fn use"))
            }
            Java if last.kind == Kind::Word && last.before_path().is_among("import package") => {
                next.kind == Kind::Word || next.text == "@"
            }
            Java if is_value => next.kind == Kind::Word && !next.is_among(JAVA_CLAUSES),
            Java => {
                ((last.is_name() && !last.is_marked()) || follows_operator)
                    && (starts_statement || next.text == "this")
                    && last.text != "new"
            }
            // A closure's heading may go on with `use`.
            Php if next.text == "use" && next.next().text == "(" => false,
            Php if last.ends_php_value() => starts_statement || next.text.starts_with('$'),
            Php => {
                last.kind == Kind::Word
                    && (last.previous().is_among("\\ use")
                        || (last.previous().text == ":" && last.previous().previous().ends_call()))
                    && next.is_among(DECLARATION_WORDS)
            }
            _ => false,
        }
}

/// Whether a brace opens statements or members, the last of which needs its `;` too.
fn holds_statements(brace: Cursor<'_>) -> bool {
    let before = brace.previous();
    match brace.rules() {
        Java => before.is_among(") else try finally ->"),
        Php if before.text == ")" => !before.opener().previous().is_among_in_any_case("match"),
        Php => before.kind == Kind::Word && before.text != "$",
        _ => false,
    }
}
