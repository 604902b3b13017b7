//! Syntax errors that are beyond doubt.
//!
//! A grammar rejects some valid code, and all syntax that is newer than it, so its errors prove
//! nothing. A fault is what no version of a language allows, such as a bracket or string that is
//! never closed. `lexer.rs` finds those, with a file for the strings and comments of each language,
//! and `sequences.rs` finds tokens that cannot follow each other. They give up on anything unusual,
//! and a fault counts only if the grammar rejects the text too.

mod compiled;
mod cursor;
mod ecmascript;
mod go;
mod halves;
mod lexer;
mod php;
mod python;
mod ruby;
mod semicolons;
mod separators;
mod sequences;

use std::ops::Range;

use self::lexer::{Lexer, Stop};
use crate::Parsed;

/// A syntax error that is beyond doubt.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The bytes within which the mistake was made.
    pub range: Range<usize>,
    /// What is wrong, as a clause such as "`(` is never closed".
    pub cause: String,
    /// Whether the text after it could not be read.
    pub hides_the_rest: bool,
}

/// The rules by which a language is cut into tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    Python,
    /// JavaScript and TSX, where `<` may start an element.
    Jsx,
    TypeScript,
    Go,
    Rust,
    Java,
    Php,
    Ruby,
}

impl Parsed {
    /// The faults of a text that was parsed whole. There are none in a language with a
    /// preprocessor, or in a text of unknown encoding, whose quotes may be parts of other characters.
    pub fn faults(&self) -> Vec<Fault> {
        let errors = self.errors();
        let rules = self.language.tokens.filter(|_| !errors.is_empty() && !self.text.is_garbled());
        let Some(rules) = rules else { return Vec::new() };
        let mut lexer = Lexer::new(rules, self.code());
        let last = match lexer.read_all() {
            Ok(()) => None,
            Err(Stop::Fault(fault)) => Some(fault),
            Err(Stop::Unsure) => return Vec::new(),
        };
        let mut faults = sequences::faults(&lexer);
        faults.retain(|fault| {
            let lines = self.text.lines_of(&fault.range);
            let near = self.text.span(lines.start.saturating_sub(1)..lines.end + 1);
            let next = errors.partition_point(|error| error.range.end < near.start);
            errors.get(next).is_some_and(|error| error.range.start <= near.end)
        });
        if let ([error], None) = (&errors[..], &last) {
            faults.extend(sequences::missing_semicolon(&lexer, error));
        }
        faults.extend(last);
        faults
    }
}

#[cfg(test)]
mod tests;
