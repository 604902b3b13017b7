//! Names as one word, however a framework spells them: `OrderLine`, `orderLines`, `order_lines`.

use std::collections::HashSet;

/// A name without its case, separators and plural ending, so that its spellings are equal.
pub fn stem(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    match letters.strip_suffix("ies") {
        Some(start) => format!("{start}y"),
        // The same is cut from the singular, so that `address` meets `addresses`.
        None => letters.trim_end_matches(['e', 's']).to_owned(),
    }
}

/// The [`stem`] of every identifier in the text.
pub fn stems_in(text: &str) -> HashSet<String> {
    let names: HashSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    names.into_iter().map(stem).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_meet_and_others_do_not() {
        for (one, other) in
            [("OrderLine", "order_lines"), ("address", "Addresses"), ("Category", "categories")]
        {
            assert_eq!(stem(one), stem(other));
        }
        assert_ne!(stem("order"), stem("order_id"));
    }
}
