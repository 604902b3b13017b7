//! What differs by language, beyond the files in `queries/`.

use std::sync::OnceLock;

use crate::faults::Tokens;

/// A programming language that can be parsed and outlined.
pub struct Language {
    /// Its name, for people to read.
    pub name: &'static str,
    /// How its names work.
    pub dialect: &'static Dialect,
    /// The extensions of its files, without the dot.
    pub(crate) extensions: &'static [&'static str],
    /// Loads its tree-sitter grammar.
    pub(crate) grammar: fn() -> tree_sitter::Language,
    /// The sources that together make its query.
    pub(crate) queries: &'static [&'static str],
    /// How it is cut into tokens. `None` where a preprocessor lets even brackets go unpaired.
    pub(crate) tokens: Option<Tokens>,
    features: &'static [LanguageFeature],
    /// Its query, compiled on first use.
    pub(crate) compiled: OnceLock<tree_sitter::Query>,
}

/// How names work in a family of languages. Files of one dialect can use each other's definitions.
pub struct Dialect {
    /// How one file sees the definitions of another.
    pub naming: Naming,
    /// How an import finds its file.
    pub modules: Modules,
    features: &'static [LanguageFeature],
    /// The words for the current object.
    pub own_object: &'static [&'static str],
    /// The words for the current class.
    pub own_class: &'static [&'static str],
    /// The words for its superclass.
    pub superclass: &'static [&'static str],
    /// What starts a function, where a word does.
    pub function_keyword: Option<&'static str>,
    /// Members that let a class or module answer to any name.
    pub catch_alls: &'static [&'static str],
    /// Code that makes names which no query can see.
    pub definers: &'static [&'static str],
    /// The extensions of files in other languages that can define its names.
    pub companions: &'static [&'static str],
    /// The extensions of files in other languages that can use its names.
    pub callers: &'static [&'static str],
    /// Names that still mean something once the repository stops defining them. A `*` stands for any
    /// letters.
    built_ins: &'static str,
}

/// How one file sees the definitions of another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// Whatever a file defines or imports can be imported from it.
    Files,
    /// Only what a file exports can be imported from it.
    Exports,
    /// A qualified name means the same in every file.
    Namespaces,
    /// As with namespaces, where a file's namespace is its folder.
    Folders,
}

/// How an import finds its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modules {
    /// By Python's packages and relative imports.
    Python,
    /// By relative paths, `tsconfig.json` and `package.json`.
    Node,
    /// By Rust's `mod` items and Cargo's layout.
    Cargo,
    /// By the module path in `go.mod`.
    Go,
    /// By the end of its path, which follows `root` and lacks `extension`.
    Paths {
        /// The folder that specifiers start in, such as `lib/`.
        root: &'static str,
        /// The extension that specifiers leave out, with its dot.
        extension: &'static str,
    },
}

/// A rule about names or calls that only some languages have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LanguageFeature {
    /// A member needs no receiver inside its class.
    ImplicitSelf,
    /// A function is called by naming it.
    BareCalls,
    /// A call may name its arguments.
    NamedArguments,
    /// Keywords that a function does not declare arrive as one positional argument.
    KeywordsAsHash,
    /// Functions of one name differ by their parameters.
    Overloads,
    /// Arguments may be left out.
    FewerArguments,
    /// Arguments past the last parameter are dropped.
    SurplusArguments,
    /// The names of functions and classes match in any case.
    IgnoresCase,
    /// An import that nothing uses is never looked for.
    LazyImports,
    /// Another file can bring a namespace into view for this one.
    HiddenImports,
    /// Any name may come from a header outside the repository.
    SystemHeaders,
    /// A field and a method may share a name.
    FieldsApart,
    /// `_` stands for a value that is thrown away, and defines nothing.
    BlankIdentifier,
}

impl Dialect {
    /// Whether all languages of this dialect have a feature.
    pub fn has(&self, feature: LanguageFeature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether a name still means something once the repository stops defining it.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.built_ins.split_whitespace().any(|known| match known.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => known == name,
        })
    }

    /// Whether a qualified name means the same in every file.
    pub fn has_namespaces(&self) -> bool {
        matches!(self.naming, Naming::Namespaces | Naming::Folders)
    }
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Language {
    /// Whether the language or its dialect has a feature. JavaScript and TypeScript share a
    /// dialect, but only one of them forgives a wrong call.
    pub fn has(&self, feature: LanguageFeature) -> bool {
        self.dialect.has(feature) || self.features.contains(&feature)
    }
}

const PLAIN: Dialect = Dialect {
    naming: Naming::Namespaces,
    modules: Modules::Paths { root: "", extension: "" },
    features: &[LanguageFeature::ImplicitSelf, LanguageFeature::Overloads],
    own_object: &["this"],
    own_class: &[],
    superclass: &["super", "base"],
    function_keyword: None,
    catch_alls: &[],
    definers: &[],
    companions: &[],
    callers: &[],
    built_ins: "",
};

static PYTHON: Dialect = Dialect {
    naming: Naming::Files,
    modules: Modules::Python,
    features: &[LanguageFeature::NamedArguments],
    own_object: &["self"],
    own_class: &["cls"],
    superclass: &["super"],
    function_keyword: Some("def "),
    catch_alls: &["__getattr__", "__getattribute__"],
    definers: &["setattr(", "globals()", "metaclass="],
    companions: &["pyx", "pxd", "so", "pyd", "rs", "c", "cc", "cpp", "in"],
    callers: &["pyx", "pxd", "pxi", "ipy", "sage"],
    built_ins: include_str!("built_ins/python.txt"),
};

/// The dialect of JavaScript and TypeScript.
pub static ECMASCRIPT: Dialect = Dialect {
    naming: Naming::Exports,
    modules: Modules::Node,
    features: &[],
    superclass: &["super"],
    function_keyword: Some("function "),
    definers: &["Object.assign(", "defineProperty(", "new Proxy(", ".prototype["],
    companions: &[
        "coffee", "civet", "res", "re", "ml", "elm", "mdx", "gjs", "gts", "marko", "vue", "svelte",
    ],
    callers: &["coffee", "civet", "mdx", "gjs", "gts", "marko", "riot", "html", "htm"],
    built_ins: include_str!("built_ins/ecmascript.txt"),
    ..PLAIN
};

static PHP: Dialect = Dialect {
    features: &[
        LanguageFeature::NamedArguments,
        LanguageFeature::SurplusArguments,
        LanguageFeature::IgnoresCase,
        LanguageFeature::LazyImports,
        LanguageFeature::FieldsApart,
    ],
    own_object: &["$this"],
    own_class: &["self", "static"],
    superclass: &["parent"],
    function_keyword: Some("function "),
    catch_alls: &["__call", "__callStatic"],
    definers: &["enum ", "class_alias("],
    companions: &["inc", "phtml", "module"],
    callers: &["inc", "phtml", "module", "install", "theme"],
    built_ins: include_str!("built_ins/php.txt"),
    ..PLAIN
};

static RUBY: Dialect = Dialect {
    modules: Modules::Paths { root: "lib/", extension: ".rb" },
    features: &[
        LanguageFeature::ImplicitSelf,
        LanguageFeature::BareCalls,
        LanguageFeature::KeywordsAsHash,
    ],
    own_object: &["self"],
    own_class: &["new"],
    superclass: &["super"],
    function_keyword: Some("def "),
    catch_alls: &["method_missing", "const_missing"],
    definers: &[
        "define_",
        "delegate",
        "class_eval",
        "const_set",
        "included",
        "class_methods",
        "Struct.new",
        "Class.new",
        "Module.new",
        "Data.define",
    ],
    companions: &["c", "cpp", "rs", "java"],
    callers: &["erb", "haml", "slim", "jbuilder", "builder", "rabl", "thor"],
    built_ins: include_str!("built_ins/ruby.txt"),
    ..PLAIN
};

static GO: Dialect = Dialect {
    naming: Naming::Folders,
    modules: Modules::Go,
    features: &[LanguageFeature::BlankIdentifier],
    own_object: &[],
    superclass: &[],
    function_keyword: Some("func "),
    companions: &["proto", "templ", "y"],
    callers: &["templ"],
    built_ins: "any clear comparable max min",
    ..PLAIN
};

static RUST: Dialect = Dialect {
    naming: Naming::Files,
    modules: Modules::Cargo,
    features: &[LanguageFeature::FieldsApart, LanguageFeature::BlankIdentifier],
    own_object: &["self"],
    own_class: &["Self"],
    superclass: &[],
    function_keyword: Some("fn "),
    definers: &["include!("],
    built_ins: "AsMut AsRef Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend \
                Fn FnMut FnOnce From FromIterator Into IntoIterator Iterator None Ok Ord PartialEq \
                PartialOrd Send Sized Some Sync ToOwned ToString TryFrom TryInto Unpin \
                bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize \
                Result Option Box String Vec drop default clone from into to_string to_owned as_ref \
                as_str as_slice as_bytes is_empty into_iter iter_mut is_some is_none starts_with \
                get_ref get_mut into_inner contains_key push_str to_vec as_mut as_path",
    ..PLAIN
};

static JAVA: Dialect = Dialect {
    features: &[
        LanguageFeature::ImplicitSelf,
        LanguageFeature::Overloads,
        LanguageFeature::BlankIdentifier,
    ],
    definers: &["enum "],
    companions: &["kt", "scala", "groovy", "clj", "aj", "proto", "aidl"],
    callers: &["kt", "kts", "scala", "sc", "groovy", "clj", "cljc", "aj", "jsp"],
    built_ins: "toString hashCode equals compareTo isEmpty getName getMessage \
                AutoCloseable FunctionalInterface Iterable SafeVarargs",
    ..PLAIN
};
static C_SHARP: Dialect = Dialect {
    features: &[
        LanguageFeature::ImplicitSelf,
        LanguageFeature::Overloads,
        LanguageFeature::NamedArguments,
        LanguageFeature::HiddenImports,
        LanguageFeature::BlankIdentifier,
    ],
    companions: &["fs", "vb", "razor", "xaml", "proto", "tt"],
    callers: &["fs", "fsx", "vb", "razor", "cshtml", "csx"],
    built_ins: "ToString GetHashCode Equals GetType Action Enumerable Func Lazy Tuple ValueTuple",
    ..PLAIN
};
static C: Dialect = Dialect {
    features: &[
        LanguageFeature::ImplicitSelf,
        LanguageFeature::Overloads,
        LanguageFeature::HiddenImports,
        LanguageFeature::SystemHeaders,
    ],
    superclass: &[],
    companions: &[
        "m", "mm", "s", "asm", "cu", "cuh", "rs", "zig", "inc", "inl", "ipp", "tcc", "def", "cppm",
        "ixx", "in", "y", "l",
    ],
    callers: &[
        "m", "mm", "cu", "cuh", "inc", "inl", "ipp", "tcc", "cppm", "ixx", "ino", "y", "l", "pyx",
        "pxd", "swift",
    ],
    built_ins: "push_back c_str pthread_* clock_gettime snprintf vsnprintf strcasecmp strdup strlcat \
                strlcpy strncasecmp strndup strnlen",
    ..PLAIN
};

macro_rules! language {
    ($name:literal, $dialect:ident, $grammar:expr, $extensions:expr, [$($query:literal),+], $tokens:expr $(, $feature:ident)*) => {
        Language {
            name: $name,
            dialect: &$dialect,
            extensions: &$extensions,
            grammar: || $grammar.into(),
            queries: &[$(include_str!(concat!("queries/", $query, ".scm"))),+],
            tokens: $tokens,
            features: &[$(LanguageFeature::$feature),*],
            compiled: OnceLock::new(),
        }
    };
}

/// Every supported language.
#[rustfmt::skip]
pub(crate) static LANGUAGES: [Language; 12] = [
    language!("Python", PYTHON, tree_sitter_python::LANGUAGE, ["py", "pyi", "pyw", "wsgi"], ["python"], Some(Tokens::Python)),
    language!("JavaScript", ECMASCRIPT, tree_sitter_javascript::LANGUAGE, ["js", "mjs", "cjs", "jsx"],
        ["ecmascript", "javascript"], Some(Tokens::Jsx), FewerArguments, SurplusArguments),
    language!("TypeScript", ECMASCRIPT, tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["ts", "mts", "cts"],
        ["ecmascript", "typescript"], Some(Tokens::TypeScript)),
    language!("TSX", ECMASCRIPT, tree_sitter_typescript::LANGUAGE_TSX, ["tsx"],
        ["ecmascript", "typescript"], Some(Tokens::Jsx)),
    language!("Go", GO, tree_sitter_go::LANGUAGE, ["go"], ["go"], Some(Tokens::Go)),
    language!("Rust", RUST, tree_sitter_rust::LANGUAGE, ["rs"], ["rust"], Some(Tokens::Rust)),
    language!("PHP", PHP, tree_sitter_php::LANGUAGE_PHP, ["php"], ["php"], Some(Tokens::Php)),
    language!("Ruby", RUBY, tree_sitter_ruby::LANGUAGE, ["rb", "rake", "gemspec", "ru"], ["ruby"], Some(Tokens::Ruby)),
    language!("Java", JAVA, tree_sitter_java::LANGUAGE, ["java"], ["java"], Some(Tokens::Java)),
    language!("C#", C_SHARP, tree_sitter_c_sharp::LANGUAGE, ["cs"], ["c_sharp"], None),
    language!("C", C, tree_sitter_c::LANGUAGE, ["c"], ["c"], None),
    // A header may be either, and the C++ grammar reads nearly all C.
    language!("C++", C, tree_sitter_cpp::LANGUAGE, ["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"], ["c", "cpp"], None),
];
