//! Regular expressions for lines of valid code that a grammar rejects.

/// Python's type parameters with defaults, and lazy imports.
pub const PYTHON: &[&str] =
    &[r"\b(def|class|type) \w+\[(.*[^=!<>]=[^=].*\] ?[(:=]|$)", r"^\s*lazy (import|from) "];

/// TypeScript's newer and rarer forms of imports, exports and declarations.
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

/// Rust's newer items, some macros, and attributes and ranges in rare places.
pub const RUST: &[&str] = &[
    r"\bsafe (fn|static) |\bpub\S* type \w+;|<raw>|\): [A-Z]",
    r"\b(str|char|bool|try|[iuf][0-9]+)!\s*[(\[{]",
    r"\$[^(\w]|~",
    r"(^\s+|[{,] )#\[cfg",
    r"(^|[({,|])\s*\.\.=?-?[\w']+\s*(=>|\|)",
];

/// PHP's `clone` as a function, the `(void)` cast, and final properties.
pub const PHP: &[&str] = &[r"\bclone\(", r"\(void\)", r"\bfinal [\w ?|\\]*\$"];

/// JavaScript's import assertions, and deferred and source imports.
pub const JAVASCRIPT: &[&str] =
    &[r"\bassert \{", r"\bimport (defer|source) |\bimport\.(defer|source)\("];

/// Go's `new` of an expression.
pub const GO: &[&str] = &[r"\bnew\("];

/// A line of Ruby that starts with a logical operator.
pub const RUBY: &[&str] = &[r"^\s*(&&|\|\||and |or )"];

/// Java's late constructor calls, module imports, annotated varargs and record patterns.
pub const JAVA: &[&str] =
    &[r"\b(super|this)\(", r"\bimport module ", r"@\w+ ?\.\.\.", r"\bcase .*[.]\w+\("];

/// A file that a template engine turns into code, in any language.
pub const TEMPLATE: &[&str] = &[r"<%|\{%|\{\{ ?[\w.#/]+[^{}:]*\}\}"];

/// The comment near the top of a file that announces Flow's types, which are no JavaScript.
pub const FLOW_PRAGMA: &str = "@flow";
/// How many lines are searched for [`FLOW_PRAGMA`].
pub const HEADING_LINES: usize = 30;
