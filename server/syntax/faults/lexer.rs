//! Cuts code into tokens, and pairs its brackets.

use std::collections::HashSet;
use std::ops::Range;

use super::{Fault, Tokens};

/// Strings inside strings must not exhaust the stack.
const MOST_NESTING: usize = 100;
/// What a template engine replaces before the file is code.
pub const TEMPLATE_MARKS: &[&str] = &["<%", "{%", "{{#", "{{-", "{{/", "{{if ", "{{ if ", "<#"];

/// Why a text was not read to its end.
pub enum Stop {
    /// It is certainly wrong here.
    Fault(Fault),
    /// It may mean something that the lexer does not know.
    Unsure,
}

/// The outcome of reading a part of the text.
pub type Step = Result<(), Stop>;

/// One token outside comments and strings.
#[derive(Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// Whether a line ends between the token before and this one.
    pub starts_line: bool,
    /// The innermost bracket around it, or nothing.
    pub inside: &'a str,
    /// The index of the bracket that it closes, or else of the innermost one around it.
    pub opener: Option<usize>,
    /// Whether it is among the arguments of a Rust macro, where anything may follow anything.
    pub is_in_macro: bool,
    /// Whether it is a bracket whose content ends in a comma, and so is no block.
    pub opens_list: bool,
}

/// The sorts of token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// Any other complete value, such as a regular expression.
    Value,
    Open,
    Close,
    Operator,
}

/// A bracket, or a Ruby keyword, that waits to be closed.
pub struct Opener<'a> {
    pub text: &'a str,
    pub start: usize,
    /// The index of its token.
    pub token: usize,
    indentation: usize,
    is_in_macro: bool,
}

/// A pass over one text.
pub struct Lexer<'a> {
    pub rules: Tokens,
    pub code: &'a str,
    pub at: usize,
    pub tokens: Vec<Token<'a>>,
    pub open: Vec<Opener<'a>>,
    /// The token that opened the bracket which was closed last.
    pub last_opened: usize,
    /// Whether a line has ended since the last token.
    pub starts_line: bool,
    /// The words that end Ruby's here documents, which start on the next line.
    pub heredocs: Vec<&'a str>,
    /// Where the innermost brace starts that is directly in a JSX element.
    pub brace_in_element: Option<usize>,
    /// How many more bytes may be read a second time.
    pub spare_bytes: usize,
    /// The words that the text has used as variables so far.
    pub variables: HashSet<&'a str>,
    /// The faults of the code inside elements, whose tokens are not kept.
    pub inner_faults: Vec<Fault>,
    nesting: usize,
    /// That of the line on which the current statement seems to start.
    indentation: usize,
    /// Pairs whose closer is indented less than their opener, which hints at a lost closer.
    misaligned: Vec<(&'a str, Range<usize>)>,
}

impl<'a> Lexer<'a> {
    /// A lexer at the start of `code`.
    pub fn new(rules: Tokens, code: &'a str) -> Self {
        Self {
            rules,
            code,
            at: 0,
            tokens: Vec::new(),
            open: Vec::new(),
            last_opened: 0,
            starts_line: true,
            heredocs: Vec::new(),
            brace_in_element: None,
            spare_bytes: code.len() * 4,
            variables: HashSet::new(),
            inner_faults: Vec::new(),
            nesting: 0,
            indentation: 0,
            misaligned: Vec::new(),
        }
    }

    /// Reads the whole text.
    pub fn read_all(&mut self) -> Step {
        if self.rules == Tokens::Php {
            self.php_markup()?;
        } else if self.rules == Tokens::Java && self.has_escaped_delimiter() {
            return Err(Stop::Unsure);
        } else if self.sees("#!") && !self.sees("#![") {
            self.skip_line();
        }
        while self.skip_space()? {
            self.token()?;
        }
        if self.open.is_empty() { Ok(()) } else { Err(self.innermost_unclosed()) }
    }

    /// Reads the bracket at the current place, and all up to its closer.
    pub fn bracketed(&mut self) -> Step {
        let depth = self.open.len();
        self.opener(1);
        self.nested(|lexer| lexer.read_while(|lexer| lexer.open.len() > depth))
    }

    /// Reads tokens inside a bracket for as long as `goes_on` holds before each.
    pub fn read_while(&mut self, goes_on: impl Fn(&Self) -> bool) -> Step {
        while goes_on(self) {
            if !self.skip_space()? {
                return Err(self.innermost_unclosed());
            } else if goes_on(self) {
                self.token()?;
            }
        }
        Ok(())
    }

    /// Runs `read` one level deeper, and gives up if that is too deep.
    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        if self.nesting == MOST_NESTING {
            return Err(Stop::Unsure);
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Makes one token of all that `read` passes over.
    pub fn whole(&mut self, kind: Kind, read: impl FnOnce(&mut Self) -> Step) -> Step {
        let (start, count, starts_line) = (self.at, self.tokens.len(), self.starts_line);
        let result = read(self);
        self.tokens.truncate(count);
        result?;
        self.starts_line = starts_line;
        self.push(kind, start);
        Ok(())
    }

    fn token(&mut self) -> Step {
        if self.sees_any(TEMPLATE_MARKS) && !(self.rules == Tokens::Ruby && self.sees("{%")) {
            return Err(Stop::Unsure);
        }
        match self.rules {
            Tokens::Python => self.python_token(),
            Tokens::Jsx | Tokens::TypeScript => self.ecmascript_token(),
            Tokens::Go | Tokens::Java => self.go_or_java_token(),
            Tokens::Rust => self.rust_token(),
            Tokens::Php => self.php_token(),
            Tokens::Ruby => self.ruby_token(),
        }
    }

    /// Reads a token that all languages spell alike.
    pub fn common_token(&mut self) -> Step {
        match self.byte(0) {
            b'(' | b'[' | b'{' => self.opener(1),
            b')' | b']' | b'}' => return self.closer(1),
            b'\\' if matches!(self.rules, Tokens::Go | Tokens::Rust) => {
                return Err(fault(self.at..self.at + 1, "`\\` is outside a string".to_owned()));
            }
            b'\\' => return Err(Stop::Unsure),
            b'0'..=b'9' => {
                let length = self.length_of(|byte| is_word(byte) || byte == b'.');
                self.take(Kind::Number, length);
            }
            byte if is_word(byte) => self.take(Kind::Word, self.length_of(is_word)),
            first => {
                let joins = |byte: u8| b"=!>&|+-*^~?:.".contains(&byte);
                let rest = self.rest()[1..].iter().take_while(|&&byte| {
                    (first == b'<' && byte == b'<') || (joins(byte) && !b",;".contains(&first))
                });
                self.take(Kind::Operator, 1 + rest.count());
            }
        }
        Ok(())
    }

    /// Takes the next bytes as a token that opens something.
    pub fn opener(&mut self, length: usize) {
        let mut before = self.tokens.iter().rev().take(2);
        let is_in_macro = self.open.last().is_some_and(|outer| outer.is_in_macro)
            || (self.rules == Tokens::Rust
                && before.any(|token| token.text.ends_with(['!', '#']) || token.text == "macro"));
        let (start, token) = (self.at, self.tokens.len());
        self.take(Kind::Open, length);
        let (text, indentation) = (&self.code[start..self.at], self.indentation);
        self.open.push(Opener { text, start, token, indentation, is_in_macro });
    }

    /// Takes the next bytes as a token that closes what was opened last.
    pub fn closer(&mut self, length: usize) -> Step {
        let range = self.at..self.at + length;
        let text = &self.code[range.clone()];
        let fits = |opener: &Opener| match opener.text {
            "(" => text == ")",
            "[" => text == "]",
            "{" => text == "}",
            _ => text == "end",
        };
        let Some(opener) = self.open.pop_if(|opener| fits(opener)) else {
            return Err(if self.open.iter().any(fits) {
                self.innermost_unclosed()
            } else {
                fault(range, format!("`{text}` closes nothing"))
            });
        };
        if self.starts_line && self.indentation < opener.indentation {
            self.misaligned.push((opener.text, opener.start..range.end));
        }
        self.indentation = self.indentation.min(opener.indentation);
        self.last_opened = opener.token;
        if let [bracket, .., last] = self.tokens.get_mut(opener.token..).unwrap_or_default() {
            bracket.opens_list = last.text == ",";
        }
        self.take(Kind::Close, length);
        Ok(())
    }

    /// The fault of the bracket that was opened last, or of a likelier one inside it.
    pub fn innermost_unclosed(&self) -> Stop {
        let Some(opener) = self.open.last() else { return Stop::Unsure };
        let mut inner = self.misaligned.iter();
        let likelier = inner.find(|(text, range)| {
            range.start > opener.start && (*text == opener.text || text.len() > 1)
        });
        let (text, range) = likelier.cloned().unwrap_or((opener.text, opener.start..self.at));
        fault(range, format!("`{text}` is never closed"))
    }

    /// Reads a string from its opening `quote` to the same again. `inner` may read something
    /// special at the current place, and says whether it did.
    pub fn string(
        &mut self,
        quote: &str,
        spans_lines: bool,
        inner: impl Fn(&mut Self) -> Result<bool, Stop>,
    ) -> Step {
        let start = self.at;
        self.at += quote.len();
        while !self.sees(quote) {
            if self.rest().is_empty() || (self.byte(0) == b'\n' && !spans_lines) {
                return Err(unclosed("a string", start..self.at));
            } else if !inner(self)? {
                self.skip_character();
            }
        }
        self.at += quote.len();
        Ok(())
    }

    /// Reads a string in which only a backslash is special.
    pub fn plain_string(&mut self, quote: &str, spans_lines: bool) -> Step {
        self.whole(Kind::String, |lexer| lexer.string(quote, spans_lines, |_| Ok(false)))
    }

    /// Runs `read` on a string that may span lines. If it does, and runs straight into a word, then
    /// its last quote was meant to open another.
    pub fn long_string(&mut self, words_after: &str, read: impl FnOnce(&mut Self) -> Step) -> Step {
        let start = self.at;
        read(self)?;
        let word = self.word();
        let is_joined = word.starts_with(char::is_alphabetic)
            && !words_after.split(' ').any(|known| known.eq_ignore_ascii_case(word));
        match self.code[start..self.at].find('\n') {
            Some(length) if is_joined => Err(unclosed("a string", start..start + length)),
            _ => Ok(()),
        }
    }

    /// Reads an opening of `length` bytes and all up to `end`, with nothing special between them.
    pub fn raw(&mut self, what: &str, length: usize, end: &str) -> Step {
        let found = self.code[self.at + length..].find(end);
        let found = found.ok_or_else(|| unclosed(what, self.at..self.code.len()))?;
        self.at += length + found + end.len();
        Ok(())
    }

    /// Passes one byte of a string, or a backslash and what it escapes.
    pub fn skip_character(&mut self) {
        let length = if self.sees("\\\r\n") { 3 } else { 1 + usize::from(self.sees("\\")) };
        self.at = (self.at + length).min(self.code.len());
    }

    /// Goes to the end of the line.
    pub fn skip_line(&mut self) {
        self.at += self.length_of(|byte| byte != b'\n');
    }

    /// Passes white space and comments, and says whether any text is left.
    pub fn skip_space(&mut self) -> Result<bool, Stop> {
        let has_hashes = matches!(self.rules, Tokens::Python | Tokens::Ruby);
        loop {
            match self.byte(0) {
                b'\n' => {
                    self.at += 1;
                    self.starts_line = true;
                    if self.rules == Tokens::Ruby {
                        self.ruby_line_start()?;
                    }
                    self.indentation = self.length_of(|byte| matches!(byte, b' ' | b'\t'));
                }
                b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c' => self.at += 1,
                b'\\' if has_hashes && self.sees_any(&["\\\n", "\\\r\n"]) => self.skip_character(),
                b'#' if has_hashes => self.skip_line(),
                b'#' | b'/' if self.rules == Tokens::Php && self.skip_php_comment() => {}
                b'/' if !has_hashes && self.sees("//") => self.skip_line(),
                b'/' if self.rules == Tokens::Rust && self.sees("/*") => self.rust_comment()?,
                b'/' if !has_hashes && self.sees("/*") => {
                    let start = self.at;
                    self.raw("a comment", 2, "*/")?;
                    self.starts_line |= self.code[start..self.at].contains('\n');
                }
                _ => return Ok(!self.rest().is_empty()),
            }
        }
    }

    /// Takes the next bytes as a token.
    pub fn take(&mut self, kind: Kind, length: usize) {
        let start = self.at;
        self.at = self.code.ceil_char_boundary(start + length);
        self.push(kind, start);
    }

    fn push(&mut self, kind: Kind, start: usize) {
        let around = self.open.last();
        self.tokens.push(Token {
            kind,
            text: &self.code[start..self.at],
            start,
            starts_line: std::mem::take(&mut self.starts_line),
            inside: around.map_or("", |opener| opener.text),
            opener: match kind {
                Kind::Close => Some(self.last_opened),
                _ => around.map(|opener| opener.token),
            },
            is_in_macro: around.is_some_and(|opener| opener.is_in_macro),
            opens_list: false,
        });
        if let [.., before, word, after] = &self.tokens[..]
            && word.kind == Kind::Word
            && word.text.starts_with(char::is_lowercase)
            && ((after.text == "." && word.end() == after.start)
                || (before.is_among("( [ , = return") && after.is_among(", ) ] ;"))
                || after.is_among("= :="))
        {
            self.variables.insert(word.text);
        }
    }

    /// The bytes that are left.
    pub fn rest(&self) -> &'a [u8] {
        &self.code.as_bytes()[self.at..]
    }

    /// The byte this far ahead, or 0 past the end.
    pub fn byte(&self, ahead: usize) -> u8 {
        self.rest().get(ahead).copied().unwrap_or_default()
    }

    /// Whether these bytes come next.
    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    /// Whether one of these comes next.
    pub fn sees_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.sees(text))
    }

    /// How many of the next bytes pass a test.
    pub fn length_of(&self, test: impl Fn(u8) -> bool) -> usize {
        self.rest().iter().take_while(|&&byte| test(byte)).count()
    }

    /// The word that comes next, which may be empty.
    pub fn word(&self) -> &'a str {
        &self.code[self.at..self.at + self.length_of(is_word)]
    }
}

impl Token<'_> {
    /// What stands for a token where there is none.
    pub const NONE: Token<'static> = Token {
        kind: Kind::Operator,
        text: "",
        start: 0,
        starts_line: false,
        inside: "",
        opener: None,
        is_in_macro: false,
        opens_list: false,
    };

    /// The offset after it.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is one of these tokens, which are separated by spaces.
    pub fn is_among(&self, tokens: &str) -> bool {
        tokens.split(' ').any(|known| known == self.text)
    }

    /// Like [`Self::is_among`], whatever the case of its letters.
    pub fn is_among_in_any_case(&self, words: &str) -> bool {
        words.split(' ').any(|known| known.eq_ignore_ascii_case(self.text))
    }

    /// Whether the innermost bracket around it is one of these.
    pub fn is_in(&self, brackets: &str) -> bool {
        brackets.split(' ').any(|known| known == self.inside)
    }
}

/// Whether a byte can be part of a name.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

/// A fault past which nothing can be read.
pub fn fault(range: Range<usize>, cause: String) -> Stop {
    Stop::Fault(Fault { range, cause, hides_the_rest: true })
}

/// The fault of something that has no end.
pub fn unclosed(what: &str, range: Range<usize>) -> Stop {
    fault(range, format!("{what} is never closed"))
}
