//! Versions as every registry spells them, in one order, and the ranges that select them.

use pep440_rs::{PrereleaseKind, VersionSpecifier};
use semver::Prerelease;

/// The words after a `-` that mean to Python what they mean elsewhere. Others do not: `1.0-1`
/// follows 1.0 on PyPI, and precedes it on npm.
const COMMON_SUFFIXES: [&str; 5] = ["a", "b", "rc", "dev", "post"];
/// The pre-release label that SemVer puts before all others.
const EARLIEST_LABEL: &str = "0";

/// A package's version. Two spellings of one version, such as `2.0.0-RC.1` and `2.0rc1`, are equal.
// The order of the fields is the order of comparison.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// Its numbers alone.
    release: pep440_rs::Version,
    /// Its pre-release label, as SemVer would spell it. Empty for a final release.
    prerelease: Prerelease,
    /// As much of it as PEP 440 can express, which orders post-releases and development releases.
    python: pep440_rs::Version,
}

impl Version {
    /// Parses a version, with or without a leading `v`. `None` for a branch or a tag.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches(['v', 'V']).to_lowercase();
        // The name of a build makes no version newer.
        let text = text.split('+').next()?;
        let is_common = |suffix: &str| COMMON_SUFFIXES.iter().any(|word| suffix.starts_with(word));
        let may_be_python = text.split_once('-').is_none_or(|(_, suffix)| is_common(suffix));
        match text.parse() {
            Ok(version) if may_be_python => Self::from_python(version),
            _ => Self::from_numbers_and_label(text),
        }
    }

    fn from_python(python: pep440_rs::Version) -> Option<Self> {
        let label = match python.pre() {
            Some(pre) => match pre.kind {
                PrereleaseKind::Alpha => format!("alpha.{}", pre.number),
                PrereleaseKind::Beta => format!("beta.{}", pre.number),
                PrereleaseKind::Rc => format!("rc.{}", pre.number),
            },
            None if python.is_dev() && !python.is_post() => EARLIEST_LABEL.to_owned(),
            None => String::new(),
        };
        let release = python.only_release().with_epoch(python.epoch());
        Some(Self { release, prerelease: label.parse().ok()?, python })
    }

    /// Reads any count of numbers and what follows them, as in `1.0.0-canary.3` or `2.x`.
    fn from_numbers_and_label(text: &str) -> Option<Self> {
        let label = text.trim_start_matches(|character: char| matches!(character, '0'..='9' | '.'));
        let numbers = text.strip_suffix(label)?.trim_end_matches('.');
        let release: pep440_rs::Version = numbers.parse().ok()?;
        let label = label.trim_start_matches(['-', '_']);
        let is_final = ["*", "x", "post", "patch"].iter().any(|start| label.starts_with(start));
        let prerelease = if is_final {
            Prerelease::EMPTY
        } else {
            label.parse().or_else(|_| EARLIEST_LABEL.parse()).ok()?
        };
        Some(Self { python: release.clone(), release, prerelease })
    }

    /// Whether the step between two versions is a breaking one: the first number that is not zero
    /// differs, so that 0.3 to 0.4 counts.
    pub fn breaks_with(&self, other: &Self) -> bool {
        let (own, others) = (self.series(), other.series());
        !own.starts_with(others) && !others.starts_with(own)
    }

    /// The first version that breaks with this one.
    pub fn next_series(&self) -> String {
        let series = self.series();
        let next = series.iter().enumerate().map(|(place, number)| {
            number.saturating_add(u64::from(place + 1 == series.len())).to_string()
        });
        next.collect::<Vec<_>>().join(".")
    }

    /// Whether this version starts with the numbers of `partial`, as 2.1.3 is within 2 and within
    /// 2.1.
    pub fn is_within(&self, partial: &Self) -> bool {
        let numbers = partial.release.release();
        numbers.iter().enumerate().all(|(place, number)| self.at(place) == *number)
    }

    /// Whether this version meets Python's comparisons, such as `>=1.2,<2`. What cannot be read is
    /// taken to be met.
    pub fn meets(&self, specifiers: &str) -> bool {
        specifiers.split(',').filter_map(comparison).all(|comparison| {
            // Without its zeros, `pep440_rs` would find 2 within `==2.1.*`.
            let places = comparison.version().release().len().max(self.release.release().len());
            let numbers = (0..places).map(|place| self.at(place));
            comparison.contains(&self.python.clone().with_release(numbers))
        })
    }

    fn series(&self) -> &[u64] {
        let numbers = self.release.release();
        let first = numbers.iter().position(|number| *number != 0);
        first.map_or(numbers, |place| &numbers[..=place])
    }

    fn at(&self, place: usize) -> u64 {
        self.release.release().get(place).copied().unwrap_or_default()
    }
}

/// Parses one of Python's comparisons, such as `>=1.2`. PEP 440 forbids `>=1.*`, but older packages
/// have it.
pub fn comparison(text: &str) -> Option<VersionSpecifier> {
    let text = text.trim();
    text.parse().or_else(|_| text.trim_end_matches(".*").parse()).ok()
}

/// Whether an npm range rules the version out. One that cannot be read does not.
pub fn range_excludes(range: &str, version: &str) -> bool {
    let Ok(version) = semver::Version::parse(version) else { return false };
    range.split("||").all(|choice| {
        let allowed = semver::VersionReq::parse(&in_cargo_syntax(choice));
        allowed.is_ok_and(|allowed| !allowed.matches(&version))
    })
}

/// Respells an npm range that has no `||` for the `semver` crate, which wants commas.
fn in_cargo_syntax(range: &str) -> String {
    let range = match range.split_once(" - ") {
        Some((low, high)) => format!(">={low} <={high}"),
        None => range.to_owned(),
    };
    let mut clauses = Vec::new();
    let mut clause = String::new();
    for word in range.split_whitespace() {
        clause += word;
        if word.contains(|character: char| character.is_alphanumeric() || character == '*') {
            // To npm a bare version is exact, where Cargo's rules would add a caret.
            if clause.starts_with(|character: char| character.is_ascii_digit()) {
                clause.insert(0, '=');
            }
            clauses.push(std::mem::take(&mut clause));
        }
    }
    clauses.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        Version::parse(text).unwrap()
    }

    #[test]
    fn versions_are_ordered_by_their_numbers() {
        let rising = ["0.9", "v1.0.0-rc.1", "1.0", "1.9.1", "1.10.0b2", "1.10.0+build", "2"];
        assert!(rising.map(version).is_sorted_by(|one, next| one < next));
        assert_eq!(Version::parse("dev-main"), None);
    }

    #[test]
    fn releases_with_the_same_numbers_are_ordered_as_their_registry_does() {
        for rising in [
            "2.9.0.dev1 2.9.0a1.dev1 2.9.0a1 2.9.0b2 2.9.0rc1 2.9.0 2.9.0.post0 2.9.0.post1 1!0.1",
            "1.0.0-1 1.0.0-beta.2 1.0.0-canary.9 1.0.0-canary.10 1.0.0-preview.5 1.0.0-rc.1",
            "1.0.0-rc.1 1.0.0-rc.2 1.0.0-rc.10 1.0.0",
            "v3.0.0-beta9 v3.0.0-beta10 v3.0.0-RC1 v3.0.0",
        ] {
            assert!(
                rising.split(' ').map(version).is_sorted_by(|one, next| one < next),
                "{rising}"
            );
        }
    }

    #[test]
    fn spellings_of_one_version_are_equal() {
        for (one, other) in
            [("2.0.0-RC.1", "2.0rc1"), ("2.1.0+cpu", "2.1"), ("2.x", "2"), ("2.1.*", "v2.1.0")]
        {
            assert_eq!(version(one), version(other));
        }
    }

    #[test]
    fn comparisons_see_post_releases_and_missing_zeros() {
        assert!(!version("2.9.0.post0").meets("==2.9.0"));
        assert!(!version("2").meets("==2.1.*"));
        assert!(!version("2.1").meets(">=3.*"));
    }

    #[test]
    fn a_series_ends_where_the_first_number_that_is_not_zero_changes() {
        for (old, new, breaks) in [
            ("1.2.3", "1.9.0", false),
            ("1.2.3", "2.0.0", true),
            ("0.3.1", "0.4.0", true),
            ("0.3.1", "0.3.9", false),
            ("0.9", "1.0", true),
        ] {
            assert_eq!(version(old).breaks_with(&version(new)), breaks, "{old} {new}");
        }
        assert_eq!(["2.1", "0.3.1"].map(|text| version(text).next_series()), ["3", "0.4"]);
    }

    #[test]
    fn ranges_are_read_as_their_ecosystems_do() {
        for range in ["^1.2 || ~2.0.1", ">= 1.0.0 < 2", "1.x", "2.0.0", "1.0.0 - 2.0"] {
            assert!(range_excludes(range, "2.1.0"), "{range}");
        }
        for range in ["^1 || ^2", ">=1", "*", "2.x", "", "workspace:*"] {
            assert!(!range_excludes(range, "2.1.0"), "{range}");
        }
        let met = ["<2", ">=1, <3", "~=2.0", "~=2.0.0", "==2.*", "!=2.1.0", ""];
        let met = met.map(|specifiers| version("2.1").meets(specifiers));
        assert_eq!(met, [false, true, true, false, true, false, true]);
    }
}
