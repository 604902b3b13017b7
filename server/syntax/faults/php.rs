//! PHP's strings and comments, and the markup around its code.

use super::lexer::{Kind, Lexer, Step, Stop, is_word, unclosed};

impl Lexer<'_> {
    /// Reads one token of PHP.
    pub fn php_token(&mut self) -> Step {
        match self.byte(0) {
            b'?' if self.sees("?>") => self.whole(Kind::Operator, Self::php_markup),
            // An operator must not swallow the `?>` after it.
            b':' | b'+' | b'-' | b'\\' => {
                let length = 1 + usize::from(self.sees_any(&["::", "++", "--", "->", "+=", "-="]));
                self.take(Kind::Operator, length);
                Ok(())
            }
            b'\'' => {
                self.long_string("and as instanceof or xor", |lexer| lexer.plain_string("'", true))
            }
            quote @ (b'"' | b'`') => self.whole(Kind::String, |lexer| {
                lexer.string(if quote == b'"' { "\"" } else { "`" }, true, |lexer| {
                    let has_code = lexer.sees_any(&["{$", "${"]);
                    if has_code {
                        lexer.at += usize::from(lexer.sees("$"));
                        lexer.bracketed()?;
                    }
                    Ok(has_code)
                })
            }),
            b'<' if self.sees("<<<") => self.whole(Kind::String, Self::php_heredoc),
            _ if self.word().eq_ignore_ascii_case("__halt_compiler") => Err(Stop::Unsure),
            _ => self.common_token(),
        }
    }

    /// Passes what is not code, up to the tag that starts the next code.
    pub fn php_markup(&mut self) -> Step {
        while let Some(found) = self.code[self.at..].find("<?") {
            self.at += found + "<?".len();
            if self.sees("=") || self.word().eq_ignore_ascii_case("php") {
                self.at += if self.sees("=") { 1 } else { "php".len() };
                return Ok(());
            } else if !self.sees("xml") {
                // A setting decides whether a bare `<?` starts code.
                return Err(Stop::Unsure);
            }
        }
        self.at = self.code.len();
        Ok(())
    }

    /// Passes a line comment, if one comes next. It ends at `?>` too.
    pub fn skip_php_comment(&mut self) -> bool {
        let is_comment = self.sees("//") || (self.sees("#") && !self.sees("#["));
        while is_comment && !self.rest().is_empty() && !self.sees_any(&["\n", "?>"]) {
            self.at += 1;
        }
        is_comment
    }

    fn php_heredoc(&mut self) -> Step {
        let start = self.at;
        self.at += self.length_of(|byte| b"< \t'\"".contains(&byte));
        let name = Some(self.word()).filter(|name| !name.is_empty()).ok_or(Stop::Unsure)?;
        loop {
            self.skip_line();
            if self.rest().is_empty() {
                return Err(unclosed("a string", start..self.at));
            }
            self.at += self.length_of(|byte| byte.is_ascii_whitespace());
            if self.sees(name) && !is_word(self.byte(name.len())) {
                self.at += name.len();
                return Ok(());
            }
        }
    }
}
