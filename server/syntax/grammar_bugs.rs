//! Patterns of valid code that a grammar rejects.

pub const PYTHON: &[&str] =
    &[r"\b(def|class|type) \w+\[(.*[^=!<>]=[^=].*\] ?[(:=]|$)", r"^\s*lazy (import|from) "];

pub const TYPESCRIPT: &[&str] = &[
    r"\bexport type \*|>`",
    r"\btypeof import\(|\bimport\([^()]*\)\.[A-Z]",
    r"\bfrom .* with \{",
    r"\bimport (defer|source) ",
    r"[<,]\s*(in|out|in out) [A-Z]",
    r"[\s{;]global \{",
    r"\babstract\??:",
    r"\bexport default (async )?function\b[^{]*;$",
    r"\((await )?using \w",
];

/// Generic call signatures with no semicolon before them, and Qt's translation files.
pub const ANGLE_BRACKET: &[&str] = &[r"^\s*<(\w|$)", r"<\?xml"];

/// An ampersand in markup that starts no entity.
pub const JSX: &[&str] = &[r#"=["'][^"'\n]*&|(>|^)[^<>{}=|\n]*[^&]&[^&]"#];

pub const RUST: &[&str] = &[
    r"\bsafe (fn|static) |\bpub\S* type \w+;|<raw>|\): [A-Z]",
    r"\b(str|char|bool|try|[iuf][0-9]+)!\s*[(\[{]",
    r"\$[^(\w]|~",
    r"(^\s+|[{,] )#\[cfg",
    r"(^|[({,|])\s*\.\.=?-?[\w']+\s*(=>|\|)",
];

pub const PHP: &[&str] = &[r"\bclone\(", r"\(void\)", r"\bfinal [\w ?|\\]*\$"];

pub const JAVASCRIPT: &[&str] =
    &[r"\bassert \{", r"\bimport (defer|source) |\bimport\.(defer|source)\("];

pub const GO: &[&str] = &[r"\bnew\("];

pub const RUBY: &[&str] = &[r"^\s*(&&|\|\||and |or )"];

pub const JAVA: &[&str] =
    &[r"\b(super|this)\(", r"\bimport module ", r"@\w+ ?\.\.\.", r"\bcase .*[.]\w+\("];

/// A file that a template engine turns into code, in any language.
pub const TEMPLATE: &[&str] = &[r"<%|\{%|\{\{ ?[\w.#/]+[^{}:]*\}\}"];

/// Flow's types are no JavaScript, and a comment near the top announces them.
pub const FLOW_PRAGMA: &str = "@flow";
pub const HEADING_LINES: usize = 30;
