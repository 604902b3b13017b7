//! Which language a file is in.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Php,
    Ruby,
    Go,
    Rust,
    Java,
    CSharp,
    C,
    Cpp,
}

const EXTENSIONS: [(Language, &[&str]); 11] = [
    (Language::Python, &["py", "pyi"]),
    (Language::JavaScript, &["js", "jsx", "mjs", "cjs"]),
    (Language::TypeScript, &["ts", "tsx", "mts", "cts"]),
    (Language::Php, &["php"]),
    (Language::Ruby, &["rb", "rake"]),
    (Language::Go, &["go"]),
    (Language::Rust, &["rs"]),
    (Language::Java, &["java"]),
    (Language::CSharp, &["cs"]),
    (Language::C, &["c"]),
    (Language::Cpp, &["h", "cc", "cpp", "cxx", "hpp"]),
];

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        EXTENSIONS.iter().find(|(_, known)| known.contains(&extension)).map(|it| it.0)
    }

    /// Languages of one family use each other's definitions.
    pub fn family(self) -> Self {
        match self {
            Self::TypeScript => Self::JavaScript,
            Self::Cpp => Self::C,
            other => other,
        }
    }

    /// Git pathspecs for the files of the family.
    pub fn pathspecs(self) -> Vec<String> {
        let relatives = EXTENSIONS.iter().filter(|(other, _)| other.family() == self.family());
        relatives.flat_map(|it| it.1).map(|extension| format!("*.{extension}")).collect()
    }

    /// Whether another file's function has to be imported before it is called.
    pub fn needs_imports(self) -> bool {
        matches!(self.family(), Self::Python | Self::JavaScript)
    }

    /// Whether a method can be called with no receiver written.
    pub fn has_implicit_receiver(self) -> bool {
        matches!(self, Self::Ruby | Self::Java | Self::CSharp | Self::Cpp)
    }

    pub(super) fn grammar(self, path: &str) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript if path.ends_with('x') => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
        }
        .into()
    }
}
