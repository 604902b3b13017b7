//! Statements that lack their `;`, in Java, PHP and Rust.

use super::Tokens::{Java, Php, Rust};
use super::cursor::Cursor;
use super::lexer::Kind;

const JAVA_CLAUSES: &str = "throws instanceof default when extends implements permits";
const PHP_CLAUSES: &str = "and as extends implements instanceof insteadof or xor";
const STATEMENT_WORDS: &str = "return let if for while throw try echo foreach";
const DECLARATION_WORDS: &str = "import use public protected private final class interface const";

/// Whether this token ends its line and its statement, with no `;` before the next one.
pub fn is_missing_after(last: Cursor<'_>) -> bool {
    let next = last.next();
    if !(next.starts_line || next.text.is_empty()) || next.is_in_macro {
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
                let ends_import = last.text == "}" && last.opener().previous().text == "::";
                let ends_path =
                    last.kind == Kind::Word && last.previous().is_among("use mod :: = .");
                let starts_item = next.is_among("fn use let return");
                let starts_call = next.kind == Kind::Word
                    && next.next().is_among(". :: ( !")
                    && !next.opener().opens_list
                    && !next.is_among("as in where");
                ((is_value || is_array) && (starts_item || next.is_among(STATEMENT_WORDS)))
                    || ((last.text == "?" || ends_path)
                        && (starts_item || next.is_among("mod pub")))
                    || (last.text == ")" && next.is_among("let return"))
                    || (last.text == "::*" && next.kind == Kind::Word)
                    || (ends_import && (next.kind == Kind::Word || next.text == "#"))
                    || ((last.ends_call() || last.text == "?") && starts_call)
            }
            Java if last.kind == Kind::Word && last.before_path().is_among("import package") => {
                next.kind == Kind::Word || matches!(next.text, "@" | "")
            }
            Java if is_value => {
                (next.kind == Kind::Word || next.text == "@") && !next.is_among(JAVA_CLAUSES)
            }
            Java => {
                let is_declared = last.kind == Kind::Word
                    && !last.starts_line
                    && !last.previous().is_marked()
                    && last.previous().is_name()
                    && !last.is_among(DECLARATION_WORDS)
                    && !last.is_among(JAVA_CLAUSES);
                let is_jump = last.is_among("break continue")
                    && next.kind == Kind::Word
                    && next.next().text != ";";
                let ends_statement =
                    (last.is_name() && !last.is_marked()) || follows_operator || is_declared;
                is_jump
                    || (is_declared && next.text == "@")
                    || (ends_statement
                        && (starts_statement || next.text == "this")
                        && last.text != "new")
            }
            // A closure's heading may go on with `use`.
            Php if next.text == "use" && next.next().text == "(" => false,
            Php if last.ends_php_value() => {
                next.kind == Kind::Word && !next.is_among_in_any_case(PHP_CLAUSES)
            }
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
