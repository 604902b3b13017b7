//! Removes the reasoning that some servers leave in a reply's text.

const TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

/// The text without the `<think>` block that it opens with. A chat template may have written the
/// opening tag itself, so a closing tag that the answer does not quote is enough.
pub fn without_thoughts(text: &str) -> &str {
    for (open, close) in TAGS {
        match (text.trim_start().starts_with(open), text.split_once(close)) {
            (true, Some((_, answer))) => return without_thoughts(answer.trim_start()),
            (true, None) => return "",
            (false, Some((thought, answer))) if !is_quoted(thought, open) => {
                return answer.trim_start();
            }
            (false, _) => {}
        }
    }
    text
}

/// Whether the text has a tag that closes a model's reasoning, quoted or not.
pub fn closes_thoughts(text: &str) -> bool {
    TAGS.iter().any(|(_, close)| text.contains(close))
}

/// Whether a closing tag after this text belongs to what the answer is about. It does if it, or its
/// opening tag, stands in code or inside a sentence.
fn is_quoted(before: &str, open: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_in_code = before.matches("```").count() % 2 == 1
        || ['`', '"'].into_iter().any(|mark| line.matches(mark).count() % 2 == 1);
    let ends_sentence = |text: &str| text.trim_end().ends_with(['.', '!', '?']);
    is_in_code
        || match before.split_once(open) {
            Some((lead, _)) => !ends_sentence(lead),
            None => {
                line.ends_with([' ', '\'', '(']) && !line.trim().is_empty() && !ends_sentence(line)
            }
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thoughts_are_left_out() {
        for text in [
            "<think>Hm.</think>Yes.",
            "\n<think>\n\n</think>\n\nYes.",
            "Hm.\n</think>\n\nYes.",
            "Hm, let me think.</think>Yes.",
            "Okay.\n<think>\nMaybe\n</think>\nYes.",
            "[THINK]Hm.[/THINK]Yes.",
            "<thinking>Hm.</thinking> <think>Well.</think> Yes.",
        ] {
            assert_eq!(without_thoughts(text), "Yes.", "{text}");
        }
        assert_eq!(without_thoughts("<think>Hm, and"), "");
    }

    #[test]
    fn an_answer_about_the_tags_is_kept_whole() {
        for text in [
            "It splits at `</think>` once.",
            "The tag is closed by </think>\nand the rest is kept.",
            "{\"message\": \"It drops a</think>b.\"}",
            "It turns\n<think>\na\n</think>\ninto nothing.",
            "The input is\n```\na\n</think>\n```",
        ] {
            assert_eq!(without_thoughts(text), text);
        }
    }
}
