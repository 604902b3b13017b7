use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use fastrand::Rng;

use super::{Patch, PatchAction, PatchHunk, matcher};
use crate::ChangeSet;
use base::path::RepoPath;
use base::samples::{self, BOM, ENDINGS, check, pick};
use base::text::Text;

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
pub fn uniform(rng: &mut Rng) -> [String; 2] {
    let (mark, ending) = (pick(rng, &["", "", BOM]), pick(rng, ENDINGS));
    samples::versions(rng, &[ending]).map(|content| format!("{mark}{content}"))
}

fn printed(before: &Files, after: &Files) -> String {
    let mut changes = ChangeSet::default();
    for name in before.keys().chain(after.keys()) {
        let [old, new] = [before, after].map(|files| files.get(name).map(|it| decode(it)));
        changes.record(&RepoPath::new(name).unwrap(), old, new).unwrap();
    }
    changes.patch().unwrap()
}

fn trees(rng: &mut Rng) -> [Files; 2] {
    let mut trees = [Files::new(), Files::new()];
    for _ in 0..rng.usize(1..4) {
        let (name, absent) = (samples::name(rng), rng.usize(..8));
        for (side, content) in uniform(rng).into_iter().enumerate() {
            trees[side].remove(name);
            trees[side].extend((side != absent).then(|| (name.to_owned(), content)));
        }
    }
    trees
}

fn one(content: &str) -> Files {
    Files::from([("f".to_owned(), content.to_owned())])
}

#[test]
fn a_printed_change_set_gives_the_new_files_byte_for_byte() {
    check(1_000, trees, |[before, after]| {
        if before != after {
            let patch = printed(before, after);
            assert_eq!(&applied(&patch, before).unwrap(), after);
            assert_eq!(&applied(&patch.replace('\n', "\r\n"), before).unwrap(), after);
        }
    });
}

#[test]
fn with_mixed_endings_only_the_endings_may_differ() {
    check(1_000, samples::files, |[before, after]| {
        if before != after {
            let files = applied(&printed(&one(before), &one(after)), &one(before)).unwrap();
            assert_eq!(files["f"].replace('\r', ""), after.replace('\r', ""));
        }
    });
}

#[test]
fn an_envelope_changes_its_line_and_no_other_byte() {
    let make = |rng: &mut Rng| {
        let mut lines = samples::lines(rng);
        lines.insert(rng.usize(..=lines.len()), "old");
        let (mark, endings) = (pick(rng, &["", BOM]), pick(rng, &[&ENDINGS[..2], &ENDINGS[2..]]));
        let content = samples::join(rng, &lines, endings);
        let tail = if content.ends_with("old") { "" } else { pick(rng, &["", "\r"]) };
        format!("{mark}{content}{tail}")
    };
    check(500, make, |content| {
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
    let make = |rng: &mut Rng| {
        let [before, after] = samples::files(rng);
        let valid = printed(&one(&before), &one(&after));
        let mut patches = [valid.as_str(), pick(rng, OTHERS)];
        rng.shuffle(&mut patches);
        (samples::damaged_text(rng, patches[0], patches[1]), before)
    };
    check(3_000, make, |(patch, before)| {
        let Ok(files) = applied(patch, &one(before)) else { return };
        assert!(files.values().map(String::len).sum::<usize>() <= before.len() + patch.len());
        assert!(files.keys().all(|it| !it.starts_with('/') && it.split('/').all(|it| it != "..")));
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
