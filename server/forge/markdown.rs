//! Foreign text in a comment of ours. It cannot ping anyone, run a quick action, load an image,
//! hide what follows it or pass for a marker.

use std::sync::LazyLock;

use regex::Regex;

use base::secrets::redact;
use base::text::{is_obeyed, one_line, printable};

/// GitHub's limit is 65,536 characters, and the lowest.
pub const BODY_BYTES: usize = 65_000;

/// A forge finds mentions in the rendered text, so no escape stops one, but this does.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^A-Za-z0-9])(@+)(\S)"));
static ENTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"&(#?\w+;)"));
static FENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^( *)(`{3,}|~{3,})\s*([^`]*)$"));
static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^/[A-Za-z_]+(\s|$)"));

/// Paragraphs, lists and code blocks stay what they are.
pub fn inert(text: &str) -> String {
    let text = redact(text).replace("\r\n", "\n").replace('\r', "\n");
    let text = text.replace(|it| is_obeyed(it) && !matches!(it, '\n' | '\t'), "\u{fffd}");
    let (mut lines, mut output) = (text.trim().lines(), String::new());
    while let Some(line) = lines.next() {
        let Some((_, [indent, fence, language])) = FENCE.captures(line).map(|it| it.extract())
        else {
            output += &(prose(line) + "\n");
            continue;
        };
        let closes = |it: &str| it.starts_with(fence) && it.chars().all(|it| fence.contains(it));
        let code = lines.by_ref().take_while(|it| !closes(it.trim()));
        let code: Vec<_> = code.map(|it| it.strip_prefix(indent).unwrap_or(it)).collect();
        let language = Some(language.trim()).filter(|it| {
            it.chars().all(|it| it.is_ascii_alphanumeric())
                && !it.eq_ignore_ascii_case("suggestion")
        });
        // Some versions of GitLab run a command in a block whose fence is longer than three.
        let code = COMMAND.replace_all(&code.join("\n"), " $0").into_owned();
        output += &format!("\n{}\n", block(language.unwrap_or_default(), &unmarked(&code)));
    }
    output.trim().to_owned()
}

/// The same on one line, which may follow other text.
pub fn inert_line(text: &str) -> String {
    prose(&one_line(&redact(text)).replace(is_obeyed, "\u{fffd}"))
}

/// For a field that is shown as it is written, such as a title.
pub fn plain(text: &str) -> String {
    quiet(&one_line(&redact(text)).replace(is_obeyed, "\u{fffd}"))
}

/// For a commit's message, from which a forge takes mentions too.
pub fn message(text: &str) -> String {
    quiet(&printable(&redact(text)))
}

/// A name or a path, as code.
pub fn code(text: &str) -> String {
    let text = plain(text);
    let (ticks, space) = (backticks(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// Lines that must arrive unchanged, as a suggestion's must. `None` if that is not safe.
pub fn verbatim(info: &str, lines: &str) -> Option<String> {
    let is_safe = !COMMAND.is_match(lines)
        && !lines.contains(|it| is_obeyed(it) && !matches!(it, '\n' | '\t'))
        && unmarked(&redact(lines)) == lines;
    is_safe.then(|| block(info, lines.strip_suffix('\n').unwrap_or(lines)))
}

/// What we write for ourselves to read back. `content` must hold no `-->`.
pub fn hidden(content: &str) -> String {
    format!("<!-- secondlook {content} -->")
}

/// What [`hidden`] was given, if that is the last line.
pub fn hidden_in(body: &str) -> Option<&str> {
    body.trim_end().lines().last()?.strip_prefix("<!-- secondlook ")?.strip_suffix(" -->")
}

/// The body without what [`hidden_in`] finds.
pub fn visible(body: &str) -> &str {
    let end = hidden_in(body).and_then(|_| body.rfind("<!-- secondlook "));
    body[..end.unwrap_or(body.len())].trim()
}

fn block(info: &str, code: &str) -> String {
    let (fence, end) = (backticks(code, 3), if code.is_empty() { "" } else { "\n" });
    format!("{fence}{info}\n{code}{end}{fence}\n")
}

fn backticks(around: &str, least: usize) -> String {
    let longest = around.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

fn prose(line: &str) -> String {
    let (mut output, mut rest) = (String::new(), line);
    while let Some(start) = rest.find('`') {
        let ticks = rest[start..].len() - rest[start..].trim_start_matches('`').len();
        let end = closing(&rest[start + ticks..], ticks).map(|end| start + ticks + end);
        // A backslash before the backtick would make text of the code.
        let before = rest[..start].trim_end_matches('\\');
        output += &(escaped(before) + &"\\\\".repeat(start - before.len()));
        output += &end.map_or_else(|| "\\`".repeat(ticks), |end| rest[start..end].to_owned());
        rest = &rest[end.unwrap_or(start + ticks)..];
    }
    let mut output = quiet(&(output + &escaped(rest)));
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

/// For code too, since a table or a link can end what looks like code.
fn quiet(text: &str) -> String {
    let spaced = |text: &str| {
        MENTION.replace_all(text, format!("${{1}}${{2}}{ZERO_WIDTH_SPACE}${{3}}")).into_owned()
    };
    // Matches cannot overlap, as in `@-@name`.
    let twice = spaced(&spaced(text));
    unmarked(&twice.replace(&ZERO_WIDTH_SPACE.to_string().repeat(2), "\u{200b}"))
}

fn unmarked(text: &str) -> String {
    text.replace("<!-- secondlook", &format!("<{ZERO_WIDTH_SPACE}!-- secondlook"))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `·` stands for the zero-width space.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(inert(text).replace(ZERO_WIDTH_SPACE, "·"), expected);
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
            assert!(!inert(&forged).contains(&hidden("x")));
        }
        assert_eq!(hidden_in(&format!("a\r\n{}\r\n", hidden("x"))), Some("x"));
    }
}
