//! Versions as every registry spells them, read just far enough to order them.

use std::cmp::Ordering;

/// A package's version, reduced to its numbers and whether it is a pre-release.
#[derive(Clone, Debug)]
pub struct Version {
    numbers: Vec<u64>,
    is_prerelease: bool,
}

impl Version {
    /// Parses a version, with or without a leading `v`. `None` for a branch or a tag.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches(['v', 'V']).to_lowercase();
        let end = text
            .find(|character: char| !character.is_ascii_digit() && character != '.')
            .unwrap_or(text.len());
        let numbers =
            text[..end].trim_end_matches('.').split('.').map(|number| number.parse().ok());
        let suffix = text[end..].trim_start_matches(['-', '_']);
        let is_final = suffix.is_empty()
            || ["+", "*", "x", "post", "patch"].iter().any(|start| suffix.starts_with(start));
        Some(Self { numbers: numbers.collect::<Option<_>>()?, is_prerelease: !is_final })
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
        partial.numbers.iter().enumerate().all(|(place, number)| self.at(place) == *number)
    }

    /// Whether this version meets Python's comparisons, such as `>=1.2,<2`. What cannot be read is
    /// taken to be met.
    pub fn meets(&self, specifiers: &str) -> bool {
        specifiers.split(',').map(str::trim).all(|clause| {
            let bound = clause.trim_start_matches(['<', '>', '=', '!', '~', ' ']);
            let operator = clause[..clause.len() - bound.len()].trim();
            let is_wild = bound.ends_with('*');
            let Some(mut bound) = Self::parse(bound) else { return true };
            let is_equal = if is_wild { self.is_within(&bound) } else { *self == bound };
            match operator {
                "<" => *self < bound,
                "<=" => *self <= bound,
                ">" => *self > bound,
                ">=" => *self >= bound,
                "!=" => !is_equal,
                "~=" => *self >= bound && bound.numbers.pop().is_some() && self.is_within(&bound),
                _ => is_equal,
            }
        })
    }

    fn series(&self) -> &[u64] {
        let first = self.numbers.iter().position(|number| *number != 0);
        first.map_or(&self.numbers, |place| &self.numbers[..=place])
    }

    fn at(&self, place: usize) -> u64 {
        self.numbers.get(place).copied().unwrap_or_default()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let places = 0..self.numbers.len().max(other.numbers.len());
        let by_numbers =
            places.clone().map(|place| self.at(place)).cmp(places.map(|place| other.at(place)));
        by_numbers.then(other.is_prerelease.cmp(&self.is_prerelease))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

/// Whether an npm range rules the version out. One that cannot be read does not.
pub fn range_excludes(range: &str, version: &str) -> bool {
    let Ok(version) = semver::Version::parse(version) else { return false };
    range.split("||").all(|choice| {
        let mut clauses = Vec::new();
        let mut operator = String::new();
        let choice = match choice.split_once(" - ") {
            Some((low, high)) => format!(">={low} <={high}"),
            None => choice.to_owned(),
        };
        for word in choice.split_whitespace() {
            operator += word;
            if word.contains(|character: char| character.is_alphanumeric() || character == '*') {
                // To npm a bare version is exact, where Cargo's rules would add a caret.
                let is_bare = operator.starts_with(|character: char| character.is_ascii_digit());
                clauses.push(format!("{}{operator}", if is_bare { "=" } else { "" }));
                operator.clear();
            }
        }
        semver::VersionReq::parse(&clauses.join(","))
            .is_ok_and(|allowed| !allowed.matches(&version))
    })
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
