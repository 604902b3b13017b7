//! The block between two `---` lines that opens a rule file and says where it applies.
//!
//! It looks like YAML, but real ones often are not: Cursor itself writes `globs: *.ts,*.tsx`, and
//! descriptions have bare colons. So it is read line by line.

use std::sync::LazyLock;

use regex::Regex;

use base::text::{Text, pattern};

static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?([\w-]+)["']?\s*:(.*)"#));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|\s)#.*"));

/// The fields of a file's front matter. A file without one has none.
#[derive(Default)]
pub struct FrontMatter {
    /// Each key, with the lines of its value.
    fields: Vec<(String, Vec<String>)>,
    /// The line at which the rest of the file starts, from 0.
    pub end: usize,
}

impl FrontMatter {
    /// Reads the front matter of a text. `None` if one starts and does not end.
    pub fn of(text: &Text) -> Option<Self> {
        let mut lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        let Some((_, opening)) = lines.next().filter(|(_, line)| line.trim() == "---") else {
            return Some(Self::default());
        };
        let mut fields = Vec::<(String, Vec<String>)>::new();
        let mut margin = None;
        for (number, line) in lines {
            if line.trim_end() == opening.trim_end() {
                // Without a field, the dashes are rules across the page.
                return Some(Self { end: if fields.is_empty() { 0 } else { number + 1 }, fields });
            }
            let content = COMMENT.replace(line.trim(), "");
            if content.is_empty() {
                continue;
            }
            let indentation = line.len() - line.trim_start().len();
            let is_outermost = indentation <= *margin.get_or_insert(indentation);
            match (KEY.captures(&content).filter(|_| is_outermost), fields.last_mut()) {
                (Some(field), _) => fields.push((field[1].to_owned(), vec![field[2].to_owned()])),
                (None, Some((_, value))) => value.push(content.trim_start_matches("- ").to_owned()),
                (None, None) => return Some(Self::default()),
            }
        }
        fields.is_empty().then(Self::default)
    }

    /// The items of a field, whether it is a list or has commas between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        let field = self.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        let value = field.map(|(_, lines)| lines.join(",")).unwrap_or_default();
        let value = value.trim_matches(|letter: char| letter == ',' || letter.is_whitespace());
        let value =
            value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(value);
        // A comma between braces is part of a glob.
        let mut depth = 0_usize;
        let items = value.split(|letter| {
            match letter {
                '{' => depth += 1,
                '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            letter == ',' && depth == 0
        });
        items
            .map(|item| item.trim().trim_matches(['"', '\'', '“', '”', '‘', '’']).trim())
            .filter(|item| !["", "null", "~", "|", "|-", ">", ">-"].contains(item))
            .map(str::to_owned)
            .collect()
    }

    /// Whether a field is this word, or a list that has it.
    pub fn has(&self, key: &str, word: &str) -> bool {
        self.list(key).iter().any(|item| item.eq_ignore_ascii_case(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn globs(fields: &str) -> Vec<String> {
        FrontMatter::of(&Text::new(format!("---\n{fields}\n---\nText\n"))).unwrap().list("globs")
    }

    #[test]
    fn a_list_is_read_however_it_is_written() {
        for fields in [
            "globs: *.{ts,tsx},src/[id]/**",
            "description: Rules: all of them\nGlobs:*.{ts,tsx}, src/[id]/** # the sources\nother: 1",
            "globs: \"*.{ts,tsx}, src/[id]/**\"",
            "globs: ['*.{ts,tsx}', \"src/[id]/**\"]",
            "globs:\n  [\n    '*.{ts,tsx}',\n    'src/[id]/**',\n  ]",
            "# A note\nglobs:\n- '*.{ts,tsx}'\n# Another\n- src/[id]/**",
            "description: |\n  globs: none\nglobs: >-\n  *.{ts,tsx},\n  src/[id]/**",
            "  globs: *.{ts,tsx},src/[id]/**\n  other: 1",
        ] {
            assert_eq!(globs(fields), ["*.{ts,tsx}", "src/[id]/**"], "{fields}");
        }
        for fields in ["globs:", "globs: []", "globs: \"\"", "globs: null", "other: 1"] {
            assert_eq!(globs(fields), [""; 0], "{fields}");
        }
    }

    #[test]
    fn rules_across_the_page_are_no_front_matter() {
        for text in
            ["---\nKeep it short.\n---\nMore\n", "---\n# Title\n---\n", "Text\n---\na: b\n---\n"]
        {
            assert_eq!(FrontMatter::of(&Text::new(text)).unwrap().end, 0, "{text}");
        }
    }
}
