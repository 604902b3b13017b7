//! Property tests of the diffs that the git tools print.

use proptest::option;
use proptest::prelude::*;

use super::{Version, section, whole};
use crate::git::DeltaSide;
use crate::patch::properties::{Files, applied, uniform_files};
use base::path::RepoPath;
use strategies::check;

/// A file's name and content before and after a change, which may add, delete or rename it.
fn sides() -> impl Strategy<Value = [Option<(&'static str, String)>; 2]> {
    let names = [strategies::file_name(), strategies::file_name()];
    let absent_side = option::weighted(1.0 / 3.0, 0..2_usize);
    (names, uniform_files(), absent_side).prop_map(|(names, [before, after], absent_side)| {
        let mut sides = [Some((names[0], before)), Some((names[1], after))];
        if let Some(side) = absent_side {
            sides[side] = None;
        }
        sides
    })
}

#[test]
fn a_printed_diff_gives_the_new_file_with_any_context() {
    check(1_500, (sides(), 0..4_u32), |(sides, context_lines)| {
        let pair = sides.clone().map(|side| {
            let (name, content) = side?;
            let side = DeltaSide { name: name.into(), mode: "100644".into(), id: None };
            Some(Version {
                path: RepoPath::new(name).ok()?,
                side,
                blob: Some(whole(content.into())),
            })
        });
        let unified = section(&pair, Some(*context_lines)).unwrap().unwrap();
        // With no context, this hunk is also how the next file starts after a miscounted hunk.
        if unified.text.replace('\r', "").contains("\n--- a/x\n+++ b/x\n@@") {
            return;
        }
        let [before, after] = sides.clone().map(|side| {
            side.into_iter().map(|(name, content)| (name.to_owned(), content)).collect::<Files>()
        });
        // Lines added above a file of lone CRs end as its own do, unless context shows it whole.
        let has_lone_crs = before.values().any(|text| text.contains('\r') && !text.contains('\n'));
        if has_lone_crs && unified.text.contains("\n@@ -0,0 ") {
            return;
        }
        assert_eq!(applied(&unified.text, &before).unwrap(), after);
    });
}
