//! Ruby's many sorts of string, and the keywords that `end` closes.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::lexer::{Kind, Lexer, Step, Stop, is_word, unclosed};
use super::separators::RUBY_WORDS_AFTER_VALUES;

/// After these, `if` and its like start a block of their own.
const WORDS_BEFORE_VALUES: &str =
    "and or not then else elsif when in do ensure if unless while until";
const OPERATOR_METHOD: &str =
    r"\[\]=?|[+\-!~]@|<=>|===?|[=!]~|!=|<[<=]?|>[>=]?|\*\*?|[+\-/%&|^~!`]";

static METHOD_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^\s*(?:[@$\w]+(?:\.|::))?(?:\w+[?!=]?|{OPERATOR_METHOD})"))
        .expect("valid")
});
static SYMBOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^:(?:@{{0,2}}\w+[?!]?|{OPERATOR_METHOD})")).expect("it is valid")
});
static HEREDOC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<<(?:[~-]?(?:'([^'\n]*)'|"([^"\n]*)"|`([^`\n]*)`)|[~-](\w+)|([A-Z_]\w*))"#)
        .expect("it is valid")
});

impl Lexer<'_> {
    /// Reads one token of Ruby.
    pub fn ruby_token(&mut self) -> Step {
        let may_be_value = self.ruby_expects_value() || self.may_be_argument();
        let follows_dot = self.follows_dot();
        match self.byte(0) {
            b'`' | b'/' | b'%' if follows_dot => self.take(Kind::Word, 1),
            b'\'' => {
                return self
                    .long_string(RUBY_WORDS_AFTER_VALUES, |lexer| lexer.plain_string("'", true));
            }
            b'"' | b'`' => return self.whole(Kind::String, |lexer| lexer.delimited(true)),
            b'/' | b'%' if self.may_be_argument() && self.may_follow_variable() => {
                return Err(Stop::Unsure);
            }
            b'/' if may_be_value => return self.whole(Kind::Value, |lexer| lexer.delimited(true)),
            b'%' if may_be_value => return self.whole(Kind::Value, Self::percent_literal),
            b'<' if self.heredoc(may_be_value) => {}
            b'?' if may_be_value
                && !self.byte(1).is_ascii_whitespace()
                && !is_word(self.byte(2)) =>
            {
                self.take(Kind::Value, 2 + usize::from(self.sees("?\\")));
            }
            b'?' if may_be_value && self.sees("?\\") => self.take(Kind::Value, 3),
            b'$' if !is_word(self.byte(1)) || self.byte(1) == b'$' => self.take(Kind::Value, 2),
            b'@' => self.take(Kind::Value, self.length_of(|byte| is_word(byte) || byte == b'@')),
            b':' if self.sees("::") => self.take(Kind::Operator, 2),
            b':' => match SYMBOL.find(self.rest()) {
                Some(symbol) => self.take(Kind::Value, symbol.len()),
                None => self.take(Kind::Operator, 1),
            },
            byte if is_word(byte) && !byte.is_ascii_digit() => return self.ruby_word(),
            // What follows an operator may start a symbol or a character.
            b'=' | b'!' | b'>' | b'&' | b'|' | b'+' | b'-' | b'*' | b'?' | b'.' => {
                self.take(Kind::Operator, self.length_of(|byte| byte == self.byte(0)));
            }
            _ => return self.common_token(),
        }
        Ok(())
    }

    /// Passes what is no code at the start of a line: here documents, and `=begin` comments.
    pub fn ruby_line_start(&mut self) -> Step {
        for name in std::mem::take(&mut self.heredocs) {
            let mut lines = self.code[self.at..].split_inclusive('\n');
            let end = lines.find(|line| {
                self.at += line.len();
                line.trim() == name
            });
            end.ok_or(Stop::Unsure)?;
        }
        if self.sees("=begin") {
            self.raw("a comment", 0, "\n=end")?;
            self.skip_line();
        } else if self.word() == "__END__" {
            self.at = self.code.len();
        }
        Ok(())
    }

    fn ruby_word(&mut self) -> Step {
        let mut length = self.word().len();
        length += usize::from(b"?!".contains(&self.byte(length)) && self.byte(length + 1) != b'=');
        let word = &self.code[self.at..self.at + length];
        if self.byte(length) == b':' && self.byte(length + 1) != b':' {
            self.take(Kind::Operator, length + 1);
            return Ok(());
        }
        let names_method = self.tokens.iter().rev().take(2).any(|token| token.text == "alias");
        if names_method && matches!(word, "end" | "begin" | "class" | "module" | "do" | "for") {
            return Err(Stop::Unsure);
        }
        match word {
            _ if self.follows_dot() => self.take(Kind::Word, length),
            "end" => return self.closer(length),
            "def" => return self.method_heading(),
            "do" if self.is_in_loop_heading() => self.take(Kind::Word, length),
            "class" | "module" | "begin" | "case" | "for" | "do" => self.opener(length),
            "if" | "unless" | "while" | "until" if self.ruby_expects_value() => self.opener(length),
            _ => self.take(Kind::Word, length),
        }
        Ok(())
    }

    /// Reads `def` up to the end of its parameters. A method written with `=` has no `end`.
    fn method_heading(&mut self) -> Step {
        self.opener("def".len());
        self.take(Kind::Value, METHOD_NAME.find(self.rest()).ok_or(Stop::Unsure)?.len());
        self.at += self.length_of(|byte| byte == b' ');
        if self.sees("(") {
            self.bracketed()?;
            self.at += self.length_of(|byte| byte == b' ');
            self.tokens.last_mut().ok_or(Stop::Unsure)?.kind = Kind::Operator;
        }
        if self.sees("=") {
            self.open.pop();
        }
        Ok(())
    }

    fn is_in_loop_heading(&self) -> bool {
        self.open.last().is_some_and(|opener| {
            let heading = self.tokens.get(opener.token..).unwrap_or_default();
            let ends_heading = |pair: &[super::lexer::Token]| {
                pair[1].text == ";"
                    || (pair[1].starts_line
                        && pair[1].inside == opener.text
                        && !matches!(pair[0].kind, Kind::Operator)
                        && !pair[0].is_among("and or"))
            };
            matches!(opener.text, "while" | "until" | "for")
                && !heading.windows(2).any(ends_heading)
        })
    }

    fn follows_dot(&self) -> bool {
        self.tokens.last().is_some_and(|last| last.is_among(". ::"))
    }

    fn ruby_expects_value(&self) -> bool {
        let Some((last, earlier)) = self.tokens.split_last() else { return true };
        let is_method = earlier.last().is_some_and(|before| before.text == ".");
        self.starts_line
            || matches!(last.kind, Kind::Open | Kind::Operator)
            || (last.is_among(WORDS_BEFORE_VALUES) && !is_method)
    }

    /// Whether a method's argument may start here, as in `puts /a/` but not `a / b`.
    fn may_be_argument(&self) -> bool {
        self.tokens.last().is_some_and(|last| last.kind == Kind::Word && last.end() < self.at)
            && !matches!(self.byte(1), b' ' | b'=' | b'\n' | b'\r')
    }

    /// Whether the last word may be a local variable, which makes `a /2` a division.
    fn may_follow_variable(&self) -> bool {
        let Some((last, earlier)) = self.tokens.split_last() else { return false };
        let is_method = earlier.last().is_some_and(|before| before.text == ".");
        let declares = |pair: &[super::lexer::Token]| {
            pair[1].text.trim_end_matches(':') == last.text
                && (pair[0].is_among("( , | || * & => for") || pair[0].kind == Kind::Value)
                || (pair[0].text == last.text && pair[1].is_among("= , ||"))
        };
        !self.starts_line && !is_method && earlier.windows(2).any(declares)
    }

    /// Takes the start of a here document, if one comes next.
    fn heredoc(&mut self, may_be_value: bool) -> bool {
        let found = HEREDOC.captures(self.rest());
        let found = found.filter(|_| may_be_value || self.sees_any(&["<<~", "<<-"]));
        let Some(found) = found else { return false };
        let name = found.iter().skip(1).flatten().next().map_or(0..0, |name| name.range());
        self.heredocs.push(&self.code[self.at + name.start..self.at + name.end]);
        self.take(Kind::Value, found[0].len());
        true
    }

    fn percent_literal(&mut self) -> Step {
        let (start, letter) = (self.at, self.byte(1));
        let is_certain = self.ruby_expects_value() && b"iIwW".contains(&letter);
        self.at += 1 + usize::from(letter.is_ascii_alphabetic());
        if !self.byte(0).is_ascii_punctuation() {
            return Err(Stop::Unsure);
        }
        match self.delimited(!b"qwis".contains(&letter)) {
            Err(Stop::Unsure) if is_certain && self.rest().is_empty() => {
                Err(unclosed("a list of words", start..self.at))
            }
            result => result,
        }
    }

    /// Reads a string from its first delimiter. Brackets may nest in it.
    fn delimited(&mut self, has_code: bool) -> Step {
        let (start, open) = (self.at, self.byte(0));
        let close = b"([{<".iter().position(|&byte| byte == open).map_or(open, |at| b")]}>"[at]);
        let mut depth = 1_usize;
        self.at += 1;
        while depth > 0 {
            match self.byte(0) {
                // `/` and `%` may have been operators after all.
                0 if !matches!(open, b'"' | b'`') => return Err(Stop::Unsure),
                0 => return Err(unclosed("a string", start..self.at)),
                b'#' if has_code && self.sees("#{") => {
                    self.at += 1;
                    self.bracketed()?;
                    continue;
                }
                byte if byte == close => depth -= 1,
                byte if byte == open => depth += 1,
                _ => {}
            }
            self.skip_character();
        }
        Ok(())
    }
}
