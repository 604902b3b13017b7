//! Ids as people type them: in any letter case, and only as far as it takes to tell them apart.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

/// How many of the ids that an ambiguous start stands for are named.
const CANDIDATES_NAMED: usize = 5;

/// The one of the `known` ids that starts with `typed`. `None` if none does; an error if several do.
pub fn complete<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Result<Option<&'a str>> {
    let typed = typed.trim().to_lowercase();
    if typed.is_empty() {
        return Ok(None);
    }
    let matching: BTreeSet<_> = known.into_iter().filter(|id| id.starts_with(&typed)).collect();
    if matching.len() > 1 && !matching.contains(typed.as_str()) {
        let named: Vec<_> = matching.iter().take(CANDIDATES_NAMED).copied().collect();
        bail!(
            "`{typed}` is the start of {} ids, such as {}; give more of it",
            matching.len(),
            named.join(", ")
        );
    }
    Ok(matching.first().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_is_enough_only_if_one_id_has_it() {
        let known = ["ab12", "ab34", "ab34", "cd56", "cd56ef"];
        assert_eq!(complete(" AB3 ", known).unwrap(), Some("ab34"));
        assert_eq!(complete("cd56", known).unwrap(), Some("cd56"));
        assert_eq!(complete("12", known).unwrap(), None);
        let error = complete("ab", known).unwrap_err().to_string();
        assert!(error.contains("2 ids, such as ab12, ab34"), "{error}");
        assert_eq!(complete(" ", ["ab12"]).unwrap(), None);
    }
}
