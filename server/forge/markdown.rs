//! Makes untrusted text safe to post in a comment of ours. It then cannot ping anyone, run a quick
//! action, load an image, hide what follows it or pass for one of our hidden markers.

use std::sync::LazyLock;

use regex::Regex;

use base::secrets::redact;
use base::text::{is_terminal_control, one_line, pattern, printable};

/// The most bytes that we put in one comment. GitHub's limit is 65,536 characters, and the lowest.
pub const BODY_BYTES: usize = 65_000;

/// A forge finds mentions in the rendered text, so no escape stops one, but this does.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^A-Za-z0-9])(@+)(\S)"));
static ENTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"&(#?\w+;)"));
static FENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^( *)(`{3,}|~{3,})\s*([^`]*)$"));
static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^/[A-Za-z_]+(\s|$)"));

/// Makes Markdown safe to post. Paragraphs, lists and code blocks stay what they are.
pub fn sanitize(text: &str) -> String {
    let text = redact(text).replace("\r\n", "\n").replace('\r', "\n");
    let text = text.replace(|c| is_terminal_control(c) && !matches!(c, '\n' | '\t'), "\u{fffd}");
    let mut lines = text.trim().lines();
    let mut output = String::new();
    while let Some(line) = lines.next() {
        let Some((_, [indent, fence, language])) =
            FENCE.captures(line).map(|captures| captures.extract())
        else {
            output += &(prose(line) + "\n");
            continue;
        };
        let closes =
            |line: &str| line.starts_with(fence) && line.chars().all(|c| fence.contains(c));
        let code = lines.by_ref().take_while(|line| !closes(line.trim()));
        let code: Vec<_> = code.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
        let language = Some(language.trim()).filter(|name| {
            name.chars().all(|c| c.is_ascii_alphanumeric())
                && !name.eq_ignore_ascii_case("suggestion")
        });
        // Some versions of GitLab run a command in a block whose fence is longer than three.
        let code = COMMAND.replace_all(&code.join("\n"), " $0").into_owned();
        output += &format!("\n{}\n", block(language.unwrap_or_default(), &break_markers(&code)));
    }
    output.trim().to_owned()
}

/// Makes Markdown safe to post as one line, which may follow other text.
pub fn sanitize_line(text: &str) -> String {
    prose(&one_line(&redact(text)).replace(is_terminal_control, "\u{fffd}"))
}

/// Makes text safe for a one-line field that is shown as it is written, such as a title.
pub fn plain(text: &str) -> String {
    break_mentions(&one_line(&redact(text)).replace(is_terminal_control, "\u{fffd}"))
}

/// Makes text safe for a commit's message, from which a forge takes mentions too.
pub fn message(text: &str) -> String {
    break_mentions(&printable(&redact(text)))
}

/// Formats a name or a path as inline code.
pub fn code(text: &str) -> String {
    let text = plain(text);
    let ticks = backticks(&text, 1);
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A code block for lines that must arrive unchanged, as a suggestion's must. `None` if that is not
/// safe.
pub fn verbatim(info: &str, lines: &str) -> Option<String> {
    let is_safe = !COMMAND.is_match(lines)
        && !lines.contains(|c| is_terminal_control(c) && !matches!(c, '\n' | '\t'))
        && break_markers(&redact(lines)) == lines;
    is_safe.then(|| block(info, lines.strip_suffix('\n').unwrap_or(lines)))
}

/// A code block for any text. What could act on a forge or a terminal is changed.
pub fn code_block(info: &str, lines: &str) -> String {
    sanitize(&block(info, lines.trim_end()))
}

/// A marker that readers do not see, for us to read back. `content` must hold no `-->`.
pub fn hidden(content: &str) -> String {
    format!("<!-- secondlook {content} -->")
}

/// The content of the [`hidden`] marker on the body's last line, if there is one.
pub fn hidden_in(body: &str) -> Option<&str> {
    body.trim_end().lines().last()?.strip_prefix("<!-- secondlook ")?.strip_suffix(" -->")
}

/// The body without what [`hidden_in`] finds.
pub fn visible(body: &str) -> &str {
    let end = hidden_in(body).and_then(|_| body.rfind("<!-- secondlook "));
    body[..end.unwrap_or(body.len())].trim()
}

fn block(info: &str, code: &str) -> String {
    let fence = backticks(code, 3);
    let end = if code.is_empty() { "" } else { "\n" };
    format!("{fence}{info}\n{code}{end}{fence}\n")
}

fn backticks(around: &str, least: usize) -> String {
    let longest = around.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

fn prose(line: &str) -> String {
    let mut output = String::new();
    let mut rest = line;
    while let Some(start) = rest.find('`') {
        let ticks = rest[start..].len() - rest[start..].trim_start_matches('`').len();
        let end = closing(&rest[start + ticks..], ticks).map(|end| start + ticks + end);
        // A backslash before the backtick would make text of the code.
        let before = rest[..start].trim_end_matches('\\');
        output += &(escaped(before) + &"\\\\".repeat(start - before.len()));
        output += &end.map_or_else(|| "\\`".repeat(ticks), |end| rest[start..end].to_owned());
        rest = &rest[end.unwrap_or(start + ticks)..];
    }
    let mut output = break_mentions(&(output + &escaped(rest)));
    if output.trim_start().starts_with('/') {
        output = output.replacen('/', "\\/", 1);
    }
    output
}

/// The end of the first run of exactly so many backticks.
fn closing(text: &str, ticks: usize) -> Option<usize> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| pattern("`+"));
    RUN.find_iter(text).find(|run| run.len() == ticks).map(|run| run.end())
}

fn escaped(text: &str) -> String {
    let text = ENTITY.replace_all(text, "&amp;$1");
    text.replace('<', "&lt;").replace("![", "!\\[").replace("~~~", "\\~\\~\\~")
}

/// Breaks mentions and markers. It is used on code too, since a table or a link can end what looks
/// like code.
fn break_mentions(text: &str) -> String {
    let spaced = |text: &str| {
        MENTION.replace_all(text, format!("${{1}}${{2}}{ZERO_WIDTH_SPACE}${{3}}")).into_owned()
    };
    // Matches cannot overlap, as in `@-@name`.
    let twice = spaced(&spaced(text));
    break_markers(&twice.replace(&ZERO_WIDTH_SPACE.to_string().repeat(2), "\u{200b}"))
}

fn break_markers(text: &str) -> String {
    text.replace("<!-- secondlook", &format!("<{ZERO_WIDTH_SPACE}!-- secondlook"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `·` stands for the zero-width space.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(sanitize(text).replace(ZERO_WIDTH_SPACE, "·"), expected);
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "See src/merge.rs, and mail a@example.com.",
            "- `Vec<u8>` from `vec![1]` & `` a`b ``\n\n**so** x @ y",
            "```python\n@property\n// a <b>\n```",
        ] {
            check(text, text);
        }
    }

    #[test]
    fn nobody_is_pinged() {
        check("@all, (@a/team) 请@b `@c` @-@d", "@·all, (@·a/team) 请@·b `@·c` @·-@·d");
        check("&#64;all &commat;all", "&amp;#64;all &amp;commat;all");
    }

    #[test]
    fn no_command_runs() {
        check("Done.\n/merge\r/close\n  /approve", "Done.\n\\/merge\n\\/close\n  \\/approve");
        check("````\n/merge\n```\n````", "````\n /merge\n```\n````");
        assert_eq!(verbatim("suggestion", "a\n/merge\n"), None);
        assert_eq!(verbatim("suggestion", "// a\n").unwrap(), "```suggestion\n// a\n```\n");
    }

    #[test]
    fn nothing_is_loaded_hidden_or_forged() {
        check("![a](u) <img src=u> <!--", "!\\[a](u) &lt;img src=u> &lt;!--");
        check("\\`<b>` `<i>", "\\\\`<b>` \\`&lt;i>");
        check("a\n```suggestion\nb", "a\n\n```\nb\n```");
        for forged in [hidden("x"), format!("```\n{}", hidden("x"))] {
            assert!(!sanitize(&forged).contains(&hidden("x")));
        }
        assert_eq!(hidden_in(&format!("a\r\n{}\r\n", hidden("x"))), Some("x"));
    }
}
