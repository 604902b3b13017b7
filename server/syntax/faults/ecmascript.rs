//! The strings, templates, regular expressions and elements of JavaScript and TypeScript.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::lexer::{Kind, Lexer, Step, Stop, TEMPLATE_MARKS, fault, is_word, unclosed};
use super::{Tokens, sequences};

const WORDS_BEFORE_VALUES: &str =
    "await case default delete do else in instanceof new of return throw typeof void yield";

/// The start of what may be type parameters as well as an element.
static TYPE_PARAMETERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^<\s*(?:const\s|[\w$]+\s*(?:[,=:]|extends\s|>\s*\())").expect("it is valid")
});

impl Lexer<'_> {
    /// Reads one token of JavaScript or TypeScript.
    pub fn ecmascript_token(&mut self) -> Step {
        match self.byte(0) {
            b'"' => self.plain_string("\"", false),
            b'\'' => self.plain_string("'", false),
            b'`' => self.whole(Kind::Value, |lexer| {
                lexer.string("`", true, |lexer| {
                    let has_code = lexer.sees("${");
                    if has_code {
                        lexer.at += 1;
                        lexer.bracketed()?;
                    }
                    Ok(has_code)
                })
            }),
            b'/' if self.is_in_element()
                && self.sees("/>")
                && self.tokens.last().is_some_and(|last| last.text == "}") =>
            {
                Err(self.innermost_unclosed())
            }
            b'/' if self.expects_value() => self.whole(Kind::Value, Self::regular_expression),
            // Qt keeps its translations as XML, in `.ts` files.
            b'<' if self.sees_any(&["<!", "<?xml", "<TS"]) && self.starts_line => Err(Stop::Unsure),
            b'<' | b'/' if self.is_in_element() && self.sees_any(&["</", "/>"]) => {
                Err(self.innermost_unclosed())
            }
            b'<' if self.rules == Tokens::Jsx && self.expects_value() => self.element_or_types(),
            b'<' if self.sees("</") => Err(Stop::Unsure),
            _ => self.common_token(),
        }
    }

    /// Whether the innermost bracket is a brace among an element's attributes or children.
    fn is_in_element(&self) -> bool {
        self.open.last().is_some_and(|opener| Some(opener.start) == self.brace_in_element)
    }

    /// Reads a brace among an element's attributes or children, and the code in it.
    fn code_in_element(&mut self) -> Step {
        let outer = self.brace_in_element.replace(self.at);
        let first = self.tokens.len();
        let result = self.bracketed();
        self.brace_in_element = outer;
        if result.is_ok() {
            let faults = sequences::after_tokens(self, first + 1);
            self.inner_faults.extend(faults);
        }
        result
    }

    /// Whether a value comes next, and not an operator.
    fn expects_value(&self) -> bool {
        let Some((last, earlier)) = self.tokens.split_last() else { return true };
        let before = earlier.last();
        match last.kind {
            Kind::Open => true,
            Kind::Word => {
                last.is_among(WORDS_BEFORE_VALUES)
                    && before.is_none_or(|before| !before.text.ends_with('.'))
            }
            // TypeScript's `!` follows its value with no space.
            Kind::Operator if last.text == "!" => before.is_none_or(|before| {
                before.end() < last.start || matches!(before.kind, Kind::Open | Kind::Operator)
            }),
            Kind::Operator => !last.is_among("++ -- ?."),
            Kind::Close if last.text == ")" => {
                let keyword = self.last_opened.checked_sub(1).and_then(|at| self.tokens.get(at));
                keyword.is_some_and(|keyword| keyword.is_among("if while for"))
            }
            Kind::Close => last.text == "}" && self.starts_line,
            Kind::Number | Kind::String | Kind::Value => false,
        }
    }

    fn regular_expression(&mut self) -> Step {
        let is_certain =
            self.tokens.last().is_some_and(|last| last.is_among("( [ , = : . .. return"));
        let (start, mut is_in_class) = (self.at, false);
        self.at += 1;
        while is_in_class || !self.sees("/") {
            match self.byte(0) {
                0 | b'\n' if is_certain => {
                    return Err(unclosed("a regular expression", start..self.at));
                }
                0 | b'\n' => return Err(Stop::Unsure),
                b'[' => is_in_class = true,
                b']' => is_in_class = false,
                _ => {}
            }
            self.skip_character();
        }
        self.at += 1;
        self.at += self.word().len();
        Ok(())
    }

    fn element_or_types(&mut self) -> Step {
        let (start, depth, starts_line) = (self.at, self.open.len(), self.starts_line);
        let faults = self.inner_faults.len();
        let may_be_types = TYPE_PARAMETERS.is_match(self.rest());
        let result = self.whole(Kind::Value, |lexer| lexer.element(may_be_types));
        if result.is_ok() || !may_be_types {
            return result;
        }
        self.spare_bytes = self.spare_bytes.checked_sub(self.at - start).ok_or(Stop::Unsure)?;
        (self.at, self.starts_line) = (start, starts_line);
        self.open.truncate(depth);
        self.inner_faults.truncate(faults);
        self.common_token()
    }

    /// Reads an element with all that it holds. Some compilers let its text have a `>`, which in
    /// what `may_be_types` is more likely an arrow.
    fn element(&mut self, may_be_types: bool) -> Step {
        let start = self.at;
        self.at += 1;
        let name = self.element_name()?;
        if self.attributes()? {
            return Ok(());
        }
        let never_closed = |end| unclosed(&format!("`<{name}>`"), start..end);
        loop {
            match self.byte(0) {
                b'{' => self.code_in_element()?,
                b'<' if self.rest()[1..].trim_ascii_start().starts_with(b"/") => break,
                b'<' => self.nested(|lexer| lexer.element(false))?,
                b'>' if may_be_types => return Err(Stop::Unsure),
                0 | b'}' => return Err(never_closed(self.at)),
                _ => self.at += 1,
            }
        }
        self.at += self.length_of(|byte| byte != b'/') + 1;
        if self.element_name()? != name {
            return Err(never_closed(self.at));
        }
        self.skip_space()?;
        self.sees(">").then(|| self.at += 1).ok_or(Stop::Unsure)
    }

    fn element_name(&mut self) -> Result<String, Stop> {
        self.skip_space()?;
        let start = self.at;
        self.at += self.length_of(|byte| is_word(byte) || b".:-".contains(&byte));
        Ok(self.code[start..self.at].to_owned())
    }

    /// Reads the rest of an opening tag, and says whether it closes itself.
    fn attributes(&mut self) -> Result<bool, Stop> {
        // Only an element has attributes with values, and type parameters have other marks.
        let mut has_value = false;
        loop {
            self.skip_space()?;
            match self.byte(0) {
                b'>' | b'/' if self.sees_any(&[">", "/>"]) => {
                    let closes = self.sees("/>");
                    self.at += 1 + usize::from(closes);
                    return Ok(closes);
                }
                b'{' => self.code_in_element()?,
                b'=' => {
                    self.attribute_value()?;
                    has_value = true;
                }
                b'"' | b'\'' => return Err(malformed_attribute(self.at)),
                b'<' if !has_value => self.type_arguments()?,
                byte if is_word(byte) || b":-".contains(&byte) => self.at += 1,
                _ if self.sees("...") || (has_value && !self.sees_any(TEMPLATE_MARKS)) => {
                    return Err(malformed_attribute(self.at));
                }
                _ => return Err(Stop::Unsure),
            }
        }
    }

    fn attribute_value(&mut self) -> Step {
        let start = self.at;
        self.at += 1;
        self.skip_space()?;
        match self.byte(0) {
            b'"' => self.raw("a string", 1, "\""),
            b'\'' => self.raw("a string", 1, "'"),
            b'{' => self.code_in_element(),
            b'<' => Err(Stop::Unsure),
            _ => Err(malformed_attribute(start)),
        }
    }

    fn type_arguments(&mut self) -> Step {
        let mut depth = 0_usize;
        loop {
            match self.byte(0) {
                0 | b'/' | b'"' | b'\'' | b'`' => return Err(Stop::Unsure),
                b'=' if self.sees("=>") => self.at += 1,
                b'<' => depth += 1,
                b'>' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Ok(());
            }
        }
    }
}

fn malformed_attribute(at: usize) -> Stop {
    fault(at..at, "an attribute lacks its `=`, a quote or a brace".to_owned())
}
