use fastrand::Rng;

use super::{Version, section, whole};
use crate::git::DeltaSide;
use crate::patch::properties::{Files, applied, uniform};
use base::path::RepoPath;
use base::samples::{self, check};

#[test]
fn a_printed_diff_gives_the_new_file_with_any_context() {
    let make = |rng: &mut Rng| {
        let [before, after] = uniform(rng).map(|content| Some((samples::name(rng), content)));
        let sides = match rng.usize(..6) {
            0 => [None, after],
            1 => [before, None],
            _ => [before, after],
        };
        (sides, rng.u32(..4))
    };
    check(1_500, make, |(sides, context_lines)| {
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
        let has_lone_crs = before.values().any(|it| it.contains('\r') && !it.contains('\n'));
        if has_lone_crs && unified.text.contains("\n@@ -0,0 ") {
            return;
        }
        assert_eq!(applied(&unified.text, &before).unwrap(), after);
    });
}
