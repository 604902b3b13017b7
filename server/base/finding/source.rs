//! What made a finding.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What made a finding. It is shown and stored as a name such as `check/syntax`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Source {
    /// A model.
    Model,
    /// The built-in check with this name.
    Check(String),
    /// The analyzer with this name.
    Analyzer(String),
    /// The test runner with this name.
    Tests(String),
    /// Any other name, which a person may have written in a file of dismissals.
    Unknown(String),
}

impl Source {
    /// Whether it is one of the built-in checks.
    pub fn is_check(&self) -> bool {
        matches!(self, Self::Check(_))
    }

    /// Whether it is the built-in check with this name.
    pub fn is_check_named(&self, name: &str) -> bool {
        matches!(self, Self::Check(own) if own == name)
    }

    /// Whether it is an analyzer.
    pub fn is_analyzer(&self) -> bool {
        matches!(self, Self::Analyzer(_))
    }
}

impl From<String> for Source {
    fn from(name: String) -> Self {
        match name.split_once('/') {
            None if name == "model" => Self::Model,
            Some(("check", check)) => Self::Check(check.to_owned()),
            Some(("analyzer", analyzer)) => Self::Analyzer(analyzer.to_owned()),
            Some(("tests", runner)) => Self::Tests(runner.to_owned()),
            _ => Self::Unknown(name),
        }
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model => formatter.write_str("model"),
            Self::Check(name) => write!(formatter, "check/{name}"),
            Self::Analyzer(name) => write!(formatter, "analyzer/{name}"),
            Self::Tests(name) => write!(formatter, "tests/{name}"),
            Self::Unknown(name) => formatter.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stored_name_is_written_as_it_was_read() {
        for name in ["model", "check/syntax", "analyzer/a/b", "tests/tests.command", "Model", ""] {
            assert_eq!(Source::from(name.to_owned()).to_string(), name);
        }
        assert!(Source::from("check/syntax".to_owned()).is_check_named("syntax"));
    }
}
