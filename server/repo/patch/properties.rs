//! Property tests of parsing and applying patches.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Patch, PatchAction, PatchHunk, matcher};
use crate::ChangeSet;
use base::path::RepoPath;
use base::text::Text;
use strategies::{BOM, ENDINGS, check};

/// Each file's name and what is stored in it.
pub type Files = BTreeMap<String, String>;

fn decode(content: &str) -> Arc<Text> {
    Arc::new(Text::decode(content.as_bytes()).unwrap())
}

/// As `Patch::applied_to` does it, but with no repository.
pub fn applied(patch: &str, files: &Files) -> Result<Files> {
    let mut files = files.clone();
    for file in Patch::parse(patch)?.files {
        let content = if let PatchAction::Add { .. } = file.action {
            file.hunks.iter().map(PatchHunk::new_text).collect()
        } else {
            let before = files.remove(file.path.as_str()).context("no such file")?;
            let before = Arc::new(Text::decode(before.as_bytes()).context("a binary file")?);
            String::from_utf8(matcher::apply(&before, &file.hunks)?.encode().unwrap())?
        };
        if file.action != PatchAction::Delete || !content.trim_start_matches(BOM).is_empty() {
            files.insert(file.destination().unwrap_or(&file.path).to_string(), content);
        }
    }
    Ok(files)
}

/// Two versions of a file with one kind of ending, since a patch does not convert them.
pub fn uniform_files() -> impl Strategy<Value = [String; 2]> {
    let endings = select(ENDINGS.chunks(1).collect::<Vec<_>>());
    (strategies::byte_order_mark(), strategies::versions(endings))
        .prop_map(|(mark, versions)| versions.map(|content| format!("{mark}{content}")))
}

fn printed(before: &Files, after: &Files) -> String {
    let mut changes = ChangeSet::default();
    for name in before.keys().chain(after.keys()) {
        let [old, new] =
            [before, after].map(|files| files.get(name).map(|content| decode(content)));
        changes.record(&RepoPath::new(name).unwrap(), old, new).unwrap();
    }
    changes.patch().unwrap()
}

/// A few files before and after a change, which may add or delete some.
fn trees() -> impl Strategy<Value = [Files; 2]> {
    let absent_side = option::weighted(0.25, 0..2_usize);
    vec((strategies::file_name(), uniform_files(), absent_side), 1..4).prop_map(|files| {
        let mut trees = [Files::new(), Files::new()];
        for (name, versions, absent_side) in files {
            for (side, content) in versions.into_iter().enumerate() {
                if absent_side == Some(side) {
                    trees[side].remove(name);
                } else {
                    trees[side].insert(name.to_owned(), content);
                }
            }
        }
        trees
    })
}

fn one(content: &str) -> Files {
    Files::from([("f".to_owned(), content.to_owned())])
}

#[test]
fn a_printed_change_set_gives_the_new_files_byte_for_byte() {
    check(1_000, trees(), |[before, after]| {
        if before != after {
            let patch = printed(before, after);
            assert_eq!(&applied(&patch, before).unwrap(), after);
            assert_eq!(&applied(&patch.replace('\n', "\r\n"), before).unwrap(), after);
        }
    });
}

#[test]
fn with_mixed_endings_only_the_endings_may_differ() {
    check(1_000, strategies::files(), |[before, after]| {
        if before != after {
            let files = applied(&printed(&one(before), &one(after)), &one(before)).unwrap();
            assert_eq!(files["f"].replace('\r', ""), after.replace('\r', ""));
        }
    });
}

#[test]
fn an_envelope_changes_its_line_and_no_other_byte() {
    let endings = select(vec![&ENDINGS[..2], &ENDINGS[2..]]);
    let style = (select(&["", BOM]), endings, strategies::joiner(), select(&["", "\r"]));
    let inputs = (strategies::lines(), any::<Index>(), style);
    let inputs = inputs.prop_map(|(mut lines, at, (mark, endings, joiner, tail))| {
        lines.insert(at.index(lines.len() + 1), "old");
        let content = joiner.join(&lines, endings);
        let tail = if content.ends_with("old") { "" } else { tail };
        format!("{mark}{content}{tail}")
    });
    check(500, inputs, |content| {
        let patch = "*** Begin Patch\n*** Update File: f\n@@\n-old\n+néw\n*** End Patch\n";
        assert_eq!(applied(patch, &one(content)).unwrap(), one(&content.replace("old", "néw")));
    });
}

#[test]
fn a_damaged_patch_is_refused_or_adds_no_more_than_it_holds() {
    const OTHERS: &[&str] = &[
        "*** Begin Patch\n*** Add File: n\n+é\n*** Update File: f\n*** Move to: g\n@@ if a:\n@@ f(a)\n \
         a\n-b\n+c\n*** End of File\n*** Delete File: g\n*** End Patch\n",
        "*** Begin Patch\n*** Update File: f\n@@ a\n+b\n@@\n-a\n\n+😀\n*** End Patch\n",
        "```diff\n--- old/f\t1970-01-01 00:00:00.000000000 +0000\n+++ new/f\n@@ -0,0 +1 @@\n+a\n```\n",
        "diff --git a/f \"b/caf\\303\\251\"\nold mode 100644\nnew mode 100755\nrename from f\n\
         rename to \"caf\\303\\251\"\n@@ -1,0 +2 @@\n+a\n-- \n2.43.0\n",
    ];
    let inputs = (strategies::files(), select(OTHERS), any::<bool>(), strategies::damage());
    let inputs = inputs.prop_map(|([before, after], other, damages_other, damage)| {
        let valid = printed(&one(&before), &one(&after));
        let patch = if damages_other {
            damage.to_text(other, &valid)
        } else {
            damage.to_text(&valid, other)
        };
        (patch, before)
    });
    check(3_000, inputs, |(patch, before)| {
        let Ok(files) = applied(patch, &one(before)) else { return };
        assert!(files.values().map(String::len).sum::<usize>() <= before.len() + patch.len());
        assert!(
            files
                .keys()
                .all(|name| !name.starts_with('/') && name.split('/').all(|part| part != ".."))
        );
    });
}

#[track_caller]
fn round_trip(before: &str, after: &str) {
    let (before, after) = (one(before), one(after));
    assert_eq!(applied(&printed(&before, &after), &before).unwrap(), after);
}

#[test]
fn a_file_with_no_lf_is_one_line_to_git() {
    round_trip("a\rb\r", "a\rc\r");
    round_trip("", "a\r\n");
    round_trip("a", "a\r\nb");
    round_trip(BOM, "\u{feff}a\n");
}

#[test]
fn a_file_with_no_ending_takes_that_of_the_patch() {
    let patch = "--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+b\r\n";
    assert_eq!(applied(patch, &one("a")).unwrap(), one("b\r\na"));
}

#[test]
fn a_byte_order_mark_further_down_is_content() {
    round_trip("a\n\u{feff}b\n", "c\n\u{feff}b\n");
    round_trip("a\n", "a\n\u{feff}b\n");
}

#[test]
fn a_cr_that_ends_no_line_is_kept() {
    round_trip("a\nb\r", "c\nb\r");
    round_trip("a\r\n", "b\r\r\n");
}

#[test]
fn a_last_change_that_looks_like_labels_is_a_change() {
    round_trip("-- a/x\n", "++ b/x\n");
}
