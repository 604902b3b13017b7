//! Property tests of parsing and applying one file's hunks.

use proptest::prelude::*;

use super::ForgePatch;
use base::path::RepoPath;
use repo::diff;
use strategies::check;

fn printed([old, new]: &[String; 2]) -> String {
    diff::unified(&RepoPath::new("f").unwrap(), Some(old.as_bytes()), Some(new.as_bytes())).unwrap()
}

#[test]
fn a_patch_by_git_gives_the_new_text_and_pairs_equal_lines() {
    check(2_000, strategies::files(), |files| {
        let written = printed(files);
        let patch = ForgePatch::parse(&written);
        assert_eq!(patch.apply(&files[0]).as_ref(), Some(&files[1]));
        let [old, new] =
            files.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let body = written.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
        let shown = body.filter(|line| line.starts_with([' ', '+']));
        let rows = (0..new.len() + 2).filter_map(|line| {
            let mark = patch.row(line)?.old_line.map_or('+', |old_line| {
                assert_eq!(old[old_line - 1], new[line - 1]);
                ' '
            });
            Some(format!("{mark}{}\n", new[line - 1].trim_end_matches('\n')))
        });
        assert_eq!(rows.collect::<Vec<_>>(), shown.collect::<Vec<_>>());
    });
}

#[test]
fn a_damaged_patch_is_refused_or_adds_no_more_than_it_holds() {
    let inputs = (strategies::files(), strategies::files(), strategies::damage());
    let inputs = inputs.prop_map(|(files, others, damage)| {
        (damage.to_text(&printed(&files), &printed(&others)), files[0].clone())
    });
    check(3_000, inputs, |(written, old)| {
        let patch = ForgePatch::parse(written);
        assert!(patch.apply(old).is_none_or(|new| new.len() <= old.len() + written.len()));
        let rows = (0..30).chain([usize::MAX]).filter_map(|line| patch.row(line));
        assert!(rows.count() <= written.lines().count());
    });
}

#[test]
fn a_line_number_that_no_file_has_opens_no_hunk() {
    assert_eq!(ForgePatch::parse("@@ -18446744073709551615,2 +1,2 @@\n a\n b\n").row(2), None);
}

#[test]
fn a_repeated_note_takes_only_the_newline() {
    assert_eq!(ForgePatch::parse("@@ -0,0 +1 @@\n+a\n\\\n\\\n").apply("").unwrap(), "a");
}
