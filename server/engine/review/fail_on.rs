//! What makes a gate fail.

use base::finding::{Finding, Severity};

/// The findings that fail a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// Those of this severity or worse.
    Severity(Severity),
    /// Those that a test shows.
    Proven,
}

impl FailOn {
    /// Whether this finding fails the gate.
    pub fn is_met_by(self, finding: &Finding) -> bool {
        match self {
            Self::Severity(least) => finding.severity >= least,
            Self::Proven => finding.is_proven(),
        }
    }

    /// The word for it after `--fail-on`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Severity(severity) => severity.name(),
            Self::Proven => "proven",
        }
    }
}

impl std::str::FromStr for FailOn {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name.trim().eq_ignore_ascii_case(Self::Proven.name()) {
            return Ok(Self::Proven);
        }
        let unknown = |_| format!("`{name}` is not critical, warning, suggestion or proven");
        name.parse().map(Self::Severity).map_err(unknown)
    }
}
