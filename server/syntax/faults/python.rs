//! Python's strings, with the code inside formatted ones.

use super::lexer::{Kind, Lexer, Step, Stop, fault};

/// No keyword is as short and spelled with only these.
const PREFIX_LETTERS: &str = "bfrtuBFRTU";

impl Lexer<'_> {
    /// Reads one token of Python.
    pub fn python_token(&mut self) -> Step {
        let prefix = self.word();
        let is_prefix = prefix.len() <= 2 && prefix.chars().all(|c| PREFIX_LETTERS.contains(c));
        if is_prefix && matches!(self.byte(prefix.len()), b'"' | b'\'') {
            return self.whole(Kind::String, |lexer| lexer.python_string(prefix));
        }
        match self.byte(0) {
            // These start a line of IPython, or of a template.
            b'%' | b'!' | b'$' if self.starts_line && self.open.is_empty() => Err(Stop::Unsure),
            // In a formatted string, a `:` ends the code even before `=`.
            b':' => {
                self.take(Kind::Operator, 1 + usize::from(self.sees(":=")));
                Ok(())
            }
            b'=' | b'!' | b'*' | b'.' if self.byte(1) == b':' => {
                self.take(Kind::Operator, 1);
                Ok(())
            }
            _ => self.common_token(),
        }
    }

    fn python_string(&mut self, prefix: &str) -> Step {
        self.at += prefix.len();
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| self.sees(quote));
        let quote = quote.ok_or(Stop::Unsure)?;
        let is_formatted = prefix.contains(['f', 'F', 't', 'T']);
        self.string(quote, quote.len() > 1, |lexer| {
            match lexer.rest() {
                _ if !is_formatted => return Ok(false),
                [b'{', b'{', ..] | [b'}', b'}', ..] => lexer.at += 2,
                [b'\\', b'{' | b'}', ..] => lexer.at += 1,
                [b'}', ..] => {
                    return Err(fault(lexer.at..lexer.at + 1, "`}` closes nothing".to_owned()));
                }
                [b'{', ..] => lexer.nested(Self::python_field)?,
                _ => return Ok(false),
            }
            Ok(true)
        })
    }

    /// Reads a field of a formatted string. What follows its `:` is text, with further fields.
    fn python_field(&mut self) -> Step {
        self.opener(1);
        let depth = self.open.len();
        self.read_while(|lexer| lexer.open.len() > depth || !lexer.sees_any(&[":", "}"]))?;
        while !self.sees("}") {
            match self.byte(0) {
                b'{' => self.nested(Self::python_field)?,
                0 => return Err(Stop::Unsure),
                _ => self.at += 1,
            }
        }
        self.closer(1)
    }
}
