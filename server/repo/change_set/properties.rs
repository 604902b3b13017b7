//! Property tests of applying an edit, and of merging it with another.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{FileEdit, merge};
use base::text::Text;
use strategies::{ENDINGS, check};

#[test]
fn an_edit_to_an_unchanged_file_gives_the_new_text() {
    check(3_000, strategies::files(), |contents| {
        let [before, after] = contents.each_ref().map(|content| Arc::new(Text::new(content)));
        let edit = FileEdit { before: Some(Arc::clone(&before)), after: Some(Arc::clone(&after)) };
        assert_eq!(before.edited(edit.replacements()).as_str(), after.as_str());
        assert_eq!(merge(&before, &after, &before).unwrap().as_str(), after.as_str());
    });
}

/// A text before any edit, with our edits, with theirs, and with both. No two lines are equal, so
/// only one merge is right.
fn parallel_edits() -> impl Strategy<Value = [String; 4]> {
    let edit = (0..3_usize, 0..3_usize, any::<bool>());
    (vec(edit, 1..6), select(ENDINGS), select(ENDINGS)).prop_map(|(edits, was, is)| {
        let version = |has_ours: bool, has_theirs: bool, ending: &str| {
            let mut content = String::new();
            for (number, &(old_count, new_count, is_ours)) in edits.iter().enumerate() {
                let is_edited = if is_ours { has_ours } else { has_theirs };
                let (word, count) =
                    if is_edited { ("néw", new_count) } else { ("old", old_count) };
                for line in 0..count {
                    content += &format!("{word} {number}.{line}{ending}");
                }
                content += &format!("kept {number}{ending}");
            }
            content
        };
        [
            version(false, false, was),
            version(true, false, was),
            version(false, true, is),
            version(true, true, is),
        ]
    })
}

#[test]
fn edits_to_different_lines_both_arrive_in_the_current_endings() {
    check(1_000, parallel_edits(), |contents| {
        let [before, ours, theirs, both] = contents.each_ref().map(Text::new);
        assert_eq!(merge(&before, &ours, &theirs).unwrap().as_str(), both.as_str());
    });
}
