//! The strings and comments of Go, Java and Rust.

use super::Tokens;
use super::lexer::{Kind, Lexer, Step, Stop, is_word, unclosed};

impl Lexer<'_> {
    /// Reads one token of Go or Java.
    pub fn go_or_java_token(&mut self) -> Step {
        match self.byte(0) {
            b'"' if self.rules == Tokens::Java && self.sees("\"\"\"") => {
                self.plain_string("\"\"\"", true)
            }
            b'"' => self.plain_string("\"", false),
            b'\'' => self.plain_string("'", false),
            b'`' => self.whole(Kind::String, |lexer| lexer.raw("a string", 1, "`")),
            _ => self.common_token(),
        }
    }

    /// Whether Java code spells a quote, a backslash or a line ending as `\u` and a number. The
    /// compiler replaces those before it reads anything else.
    pub fn has_escaped_delimiter(&self) -> bool {
        self.code.split("\\u").skip(1).any(|rest| {
            let number = rest.trim_start_matches('u').get(..4).unwrap_or_default();
            u8::from_str_radix(number, 16).is_ok_and(|byte| b"\"'\\\n\r*/".contains(&byte))
        })
    }

    /// Reads one token of Rust.
    pub fn rust_token(&mut self) -> Step {
        let word = self.word();
        let hashes = self.rest()[word.len()..].iter().take_while(|&&byte| byte == b'#').count();
        if matches!(word, "r" | "br" | "cr") && self.byte(word.len() + hashes) == b'"' {
            let end = format!("\"{}", "#".repeat(hashes));
            let opening = word.len() + hashes + 1;
            return self.whole(Kind::String, |lexer| lexer.raw("a string", opening, &end));
        }
        // Any other apostrophe starts a lifetime or a label.
        let is_character = || self.sees("'\\") || self.code[self.at..].chars().nth(2) == Some('\'');
        match self.byte(0) {
            b'"' => self.plain_string("\"", true),
            b'\'' if is_character() => self.plain_string("'", false),
            b'\'' if !is_word(self.byte(1)) => Err(unclosed("a character", self.at..self.at + 1)),
            // A script's front matter is not Rust.
            b'-' if self.tokens.is_empty() => Err(Stop::Unsure),
            _ => self.common_token(),
        }
    }

    /// Passes a block comment, which in Rust may hold others.
    pub fn rust_comment(&mut self) -> Step {
        let (start, mut depth) = (self.at, 0_usize);
        while !self.rest().is_empty() {
            let (opens, closes) = (self.sees("/*"), self.sees("*/"));
            depth = depth + usize::from(opens) - usize::from(closes);
            self.at += 1 + usize::from(opens || closes);
            if depth == 0 {
                return Ok(());
            }
        }
        Err(unclosed("a comment", start..self.at))
    }
}
