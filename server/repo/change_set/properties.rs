use std::sync::Arc;

use fastrand::Rng;

use super::{FileEdit, merge};
use base::samples::{self, ENDINGS, check, pick};
use base::text::Text;

#[test]
fn an_edit_to_an_unchanged_file_gives_the_new_text() {
    check(3_000, samples::files, |contents| {
        let [before, after] = contents.each_ref().map(|content| Arc::new(Text::new(content)));
        let edit = FileEdit { before: Some(Arc::clone(&before)), after: Some(Arc::clone(&after)) };
        assert_eq!(before.edited(edit.replacements()).as_str(), after.as_str());
        assert_eq!(merge(&before, &after, &before).unwrap().as_str(), after.as_str());
    });
}

#[test]
fn edits_to_different_lines_both_arrive_in_the_current_endings() {
    let make = |rng: &mut Rng| {
        // Before, ours, theirs and both. No two lines are equal, so only one merge is right.
        let mut versions = [const { Vec::new() }; 4];
        for number in 0..rng.usize(1..6) {
            let [old, new] = ["old", "néw"].map(|word| {
                (0..rng.usize(..3)).map(|it| format!("{word} {number}.{it}")).collect::<Vec<_>>()
            });
            let editor = rng.usize(1..3);
            for (index, lines) in versions.iter_mut().enumerate() {
                lines.extend_from_slice(if index == editor || index == 3 { &new } else { &old });
                lines.push(format!("kept {number}"));
            }
        }
        let (was, is) = (pick(rng, ENDINGS), pick(rng, ENDINGS));
        let [before, ours, theirs, both] = versions;
        [(before, was), (ours, was), (theirs, is), (both, is)]
            .map(|(lines, ending)| lines.join(ending) + ending)
    };
    check(1_000, make, |contents| {
        let [before, ours, theirs, both] = contents.each_ref().map(Text::new);
        assert_eq!(merge(&before, &ours, &theirs).unwrap().as_str(), both.as_str());
    });
}
