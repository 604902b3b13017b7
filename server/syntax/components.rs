//! The scripts of a Vue, Svelte or Astro component.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::Format;
use crate::file_type::push_blank;

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^\s="']+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#).expect("it is valid")
});

/// The start of a tag, as far as its attributes are plain text, in which `<script>` is no tag.
static PLAIN_ATTRIBUTES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:[^<>{}"']*=(?:"[^"{]*"|'[^'{]*'))*"#).expect("it is valid"));

/// A part of a component that is code.
struct Script {
    range: Range<usize>,
    /// The extension of its language. `None` for one that cannot be parsed, such as `coffee`.
    extension: Option<&'static str>,
}

/// The extension of the one language in which all of a component's scripts can be read.
pub fn extension_for(format: Format, text: &str) -> Option<&'static str> {
    let extensions: Option<Vec<_>> =
        scripts(format, text).into_iter().map(|script| script.extension).collect();
    let extensions = extensions?;
    Some(["tsx", "ts"].into_iter().find(|typed| extensions.contains(typed)).unwrap_or("js"))
}

/// The component with all but its scripts blank.
pub fn code(format: Format, text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    for Script { range, .. } in scripts(format, text) {
        let markup = &text[code.len()..range.start];
        push_blank(&mut code, markup);
        code.push_str(&text[range]);
        // A statement on the line of the closing tag has no line ending to end it.
        if code.len() < text.len() && !code.trim_end_matches([' ', '\t']).ends_with('\n') {
            code.push(';');
        }
    }
    let rest = &text[code.len()..];
    push_blank(&mut code, rest);
    code
}

fn scripts(format: Format, text: &str) -> Vec<Script> {
    let front = front_matter(text).filter(|_| format == Format::Astro);
    let mut at = front.as_ref().map_or(0, |range| range.end);
    let mut scripts = Vec::from_iter(front.map(|range| Script { range, extension: Some("ts") }));
    let lower = text.to_ascii_lowercase();
    let past = |from: usize, end: &str| {
        lower[from..].find(end).map_or(text.len(), |found| from + found + end.len())
    };
    let mut braces = 0_usize;
    while let Some(found) = lower[at..].find(['<', '{', '}']) {
        let start = at + found;
        at = start + 1;
        let name = lower[at..].split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next();
        let name = name.unwrap_or_default();
        let before = &lower[..start];
        // Astro's expressions hold markup, as in `{dev && <script>`.
        let is_markup = braces == 0
            || (format == Format::Astro && before.trim_end().ends_with(['&', '(', '?']));
        let is_quoted = ['"', '\'']
            .iter()
            .any(|&quote| before.ends_with(quote) && lower[at..].starts_with(quote));
        match lower.as_bytes()[start] {
            b'{' | b'}' if braces > 0 && is_quoted => {}
            b'{' if format != Format::Vue => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            b'<' if lower[at..].starts_with("!--") => at = past(at, "-->"),
            // A tag inside an expression is mostly part of a string.
            b'<' if is_markup && !name.is_empty() => {
                let is_block = format == Format::Vue || matches!(name, "script" | "style");
                // In Astro, `<Script>` is a component like any other.
                if !is_block || (format == Format::Astro && !text[at..].starts_with(name)) {
                    at += PLAIN_ATTRIBUTES.find(&text[at..]).map_or(0, |found| found.end());
                    continue;
                }
                let body = end_of_tag(text, at);
                let tag = &lower[at..body];
                at = if tag.ends_with("/>") { body } else { end_of_block(&lower, body, name) };
                if name == "script" && at > body {
                    scripts.extend(script(format, tag, body..at));
                }
            }
            _ => {}
        }
    }
    scripts
}

/// The script in a `<script>` tag, unless the tag holds data.
fn script(format: Format, tag: &str, range: Range<usize>) -> Option<Script> {
    let attribute = |name: &str| {
        let found = ATTRIBUTE.captures_iter(tag).find(|found| &found[1] == name)?;
        found.iter().skip(2).flatten().next().map(|value| value.as_str())
    };
    let media_type = attribute("type").map(|name| name.rsplit('/').next().unwrap_or(name));
    let extension = match attribute("lang").or(media_type) {
        None | Some("module") if format == Format::Astro => Some("ts"),
        None | Some("module" | "js" | "jsx" | "javascript" | "babel") => Some("js"),
        Some("ts" | "typescript") => Some("ts"),
        Some("tsx") => Some("tsx"),
        Some(_) if attribute("lang").is_some() => None,
        Some(_) => return None,
    };
    Some(Script { range, extension })
}

/// What lies between the two `---` that an Astro component starts with.
fn front_matter(text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().strip_prefix("---")?.len();
    let fences = text[start..].match_indices("---").map(|(at, _)| start + at);
    let mut fences = fences.filter(|&at| {
        text[..at].trim_end_matches([' ', '\t']).ends_with(['\n', '\r'])
            && !text[at + 3..].starts_with('-')
    });
    let is_in_code = |at: &usize| {
        let code = &text[start..*at];
        code.matches('`').count().is_multiple_of(2) && code.rfind("\n/*") <= code.rfind("*/")
    };
    let end = fences.clone().find(is_in_code).or_else(|| fences.next());
    Some(start..end?)
}

/// The offset after the `>` of a tag. Its attributes may hold others.
fn end_of_tag(text: &str, from: usize) -> usize {
    let (mut quote, mut braces) = (None, 0_usize);
    let end = text[from..].bytes().position(|byte| {
        match (quote, byte) {
            (Some(open), _) => quote = quote.filter(|_| open != byte),
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'{') => braces += 1,
            (None, b'}') => braces = braces.saturating_sub(1),
            _ => {}
        }
        byte == b'>' && quote.is_none() && braces == 0
    });
    end.map_or(text.len(), |end| from + end + 1)
}

/// The offset of the tag that closes a block. Only Vue's `<template>` can hold its like.
fn end_of_block(lower: &str, from: usize, name: &str) -> usize {
    let mut depth = 0_usize;
    let mut tags = lower[from..].match_indices(name).map(|(at, _)| from + at);
    let end = tags.find(|&at| {
        let is_comment =
            || name == "template" && lower[from..at].rfind("<!--") > lower[from..at].rfind("-->");
        if !lower[at + name.len()..].starts_with(|c: char| c == '>' || c.is_whitespace())
            || is_comment()
        {
            false
        } else if lower[..at].ends_with("</") {
            depth.checked_sub(1).map(|outer| depth = outer).is_none()
        } else {
            let opens = name == "template" && lower[..at].ends_with('<');
            depth += usize::from(opens && !lower[..end_of_tag(lower, at)].ends_with("/>"));
            false
        }
    });
    end.map_or(lower.len(), |at| at - "</".len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_scripts_are_code() {
        for (format, text, extension, expected) in [
            (
                Format::Vue,
                "<template><template #a/><template v-if=\"a > b\">é <script>no</script></template></template>\
                 <!-- <script>no</script> --><docs><script>no</script></docs>\
                 <script>a</script><SCRIPT setup generic=\"T extends A<B>\" lang='ts'>b</SCRIPT>",
                Some("ts"),
                "a; b;",
            ),
            (Format::Vue, "<template>a</template>", Some("js"), ""),
            (Format::Vue, "<script lang=coffee>a", None, "a"),
            (
                Format::Vue,
                "<template><!-- <template> --></template><script>a</script>",
                Some("js"),
                "a;",
            ),
            (
                Format::Svelte,
                "<input title=\"<script>\"><p>{\"{\"}</p><script>a</script>",
                Some("js"),
                "a;",
            ),
            (
                Format::Astro,
                "---\na`\n---\n`\n---\n{dev && <script>b</script>}",
                Some("ts"),
                "a` --- ` b;",
            ),
            (
                Format::Svelte,
                "<script context=\"module\">a</script>{@html `<script>no</script>`}<p>it's</p>\
                 <script type=\"application/ld+json\">no</script><style>p { }</style><script>b</script>",
                Some("js"),
                "a; b;",
            ),
            (
                Format::Astro,
                "---\r\na\r\n---\r\n<Script>no</Script><script set:html={a > b} /><script>b</script>",
                Some("ts"),
                "a b;",
            ),
        ] {
            let code = code(format, text);
            assert_eq!(code.len(), text.len());
            assert_eq!(base::text::one_line(&code), expected, "{text}");
            assert_eq!(extension_for(format, text), extension, "{text}");
        }
    }
}
