//! A token, with the way to those around it.

use super::Tokens;
use super::lexer::{Kind, Lexer, Token};

/// After these, parentheses hold no arguments.
const WORDS_BEFORE_PARENTHESES: &str = "if elseif else for foreach while do declare return echo print \
    throw yield case assert and or xor public protected private pub with await from clone include \
    include_once require require_once in";

/// The most tokens that a rule looks past, since a minified line must not take quadratic time.
pub const MOST_LOOKED_AT: usize = 100;

/// A place among a lexer's tokens. One before the first or past the last has an empty text.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    lexer: &'a Lexer<'a>,
    index: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at each token from an index on.
    pub fn at_each(lexer: &'a Lexer<'a>, first: usize) -> impl Iterator<Item = Self> {
        (first..lexer.tokens.len()).map(move |index| Self { lexer, index })
    }

    /// The rules of the language.
    pub fn rules(self) -> Tokens {
        self.lexer.rules
    }

    /// The token before.
    pub fn previous(self) -> Self {
        Self { index: self.index.checked_sub(1).unwrap_or(usize::MAX / 2), ..self }
    }

    /// The token after.
    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }

    /// The bracket that this token closes, or else the innermost one around it.
    pub fn opener(self) -> Self {
        Self { index: self.opener.unwrap_or(usize::MAX / 2), ..self }
    }

    /// The token before the dotted name that this word ends.
    pub fn before_path(self) -> Self {
        let mut marks =
            std::iter::successors(Some(self.previous()), |mark| Some(mark.previous().previous()));
        marks.find(|mark| mark.text != ".").unwrap_or(self)
    }

    /// Whether it is a number or a string.
    pub fn is_literal(self) -> bool {
        matches!(self.kind, Kind::Number | Kind::String)
    }

    /// Whether it is a word that is spelled as no keyword is, or that follows a dot.
    pub fn is_name(self) -> bool {
        self.kind == Kind::Word
            && (self.text.contains(|c: char| c.is_uppercase() || c == '_')
                || self.previous().text == ".")
    }

    /// Whether it is a word that the text uses as a variable. No new keyword is likely to be one.
    pub fn is_used_as_variable(self) -> bool {
        self.kind == Kind::Word && self.lexer.variables.contains(self.text)
    }

    /// Whether the text has this word with a parenthesis after it.
    pub fn is_called_somewhere(self) -> bool {
        self.lexer.tokens.windows(2).any(|pair| pair[0].text == self.text && pair[1].text == "(")
    }

    /// The tokens before it on its line, nearest first, if they are few.
    pub fn earlier_on_line(self) -> impl Iterator<Item = Self> {
        let back = |token: &Self| (!token.starts_line && token.index > 0).then(|| token.previous());
        std::iter::successors(back(&self), back).take(MOST_LOOKED_AT)
    }

    /// Whether it is a word of an annotation's name, or a Rust lifetime.
    pub fn is_marked(self) -> bool {
        self.before_path().is_among("@ '")
    }

    /// Whether it closes the arguments of a call, or the parameters of a function.
    pub fn ends_call(self) -> bool {
        let name = self.opener().previous();
        self.text == ")"
            && name.kind == Kind::Word
            && name.end() == self.opener().start
            && !name.is_among_in_any_case(WORDS_BEFORE_PARENTHESES)
            && !name.is_marked()
    }

    /// Whether it surely ends a value in PHP, whose keywords may have any case.
    pub fn ends_php_value(self) -> bool {
        let before = self.previous();
        self.is_literal()
            || self.ends_call()
            || (self.text == "]" && self.opener().previous().text != "#")
            || (self.kind == Kind::Word
                && (self.text.starts_with('$')
                    || before.is_among("-> ?-> ::")
                    || (self.is_among("true false null") && before.is_among("= => , return"))))
    }
}

impl<'a> std::ops::Deref for Cursor<'a> {
    type Target = Token<'a>;

    fn deref(&self) -> &Token<'a> {
        self.lexer.tokens.get(self.index).unwrap_or(&Token::NONE)
    }
}
