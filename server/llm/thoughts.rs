//! Removes the reasoning that some servers leave in a reply's text.

/// The text without the `<think>` block that it opens with. A chat template may have written the
/// opening tag itself, so a closing tag that ends or begins a line is enough.
pub fn without_thoughts(text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        match (text.trim_start().starts_with(open), text.split_once(close)) {
            (true, Some((_, answer))) => return without_thoughts(answer.trim_start()),
            (true, None) => return "",
            (false, Some((thought, answer))) if !is_quoted(thought, answer, open) => {
                return answer.trim_start();
            }
            (false, _) => {}
        }
    }
    text
}

/// Whether a closing tag between these two texts belongs to what the answer is about.
fn is_quoted(before: &str, after: &str, open: &str) -> bool {
    let stands_apart = before.ends_with('\n') || after.starts_with(['\r', '\n', '{']);
    !stands_apart || before.contains(open) || before.matches("```").count() % 2 == 1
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
            "It turns\n<think>\na\n</think>\ninto nothing.",
            "The input is\n```\na\n</think>\n```",
        ] {
            assert_eq!(without_thoughts(text), text);
        }
    }
}
