//! Property tests of splitting a diff into its files.

use proptest::option;
use proptest::prelude::*;

use super::files;
use base::path::RepoPath;
use repo::diff;
use strategies::check;

/// Files by name, each before and after.
type Changes = Vec<(String, [Option<String>; 2])>;

fn changes() -> impl Strategy<Value = Changes> {
    let change = |number: u8| {
        let absent_side = option::weighted(1.0 / 3.0, 0..2_usize);
        (strategies::file_name(), strategies::files(), absent_side).prop_map(
            move |(name, files, absent_side)| {
                let mut sides = files.map(Some);
                if let Some(side) = absent_side {
                    sides[side] = None;
                }
                (format!("{name}{number}"), sides)
            },
        )
    };
    vec![change(0), change(1), change(2)]
}

fn printed(changes: &Changes) -> String {
    let patches = changes.iter().map(|(name, sides)| {
        let [old, new] = sides.each_ref().map(|side| side.as_deref().map(str::as_bytes));
        diff::unified(&RepoPath::new(name).unwrap(), old, new).unwrap()
    });
    patches.collect()
}

#[test]
fn each_file_gets_its_own_names_and_hunks() {
    check(700, changes(), |changes| {
        let files = files(&printed(changes)).unwrap();
        assert_eq!(files.len(), changes.len());
        for (file, (name, sides)) in files.into_iter().zip(changes) {
            let names = sides.each_ref().map(|side| side.as_ref().map(|_| name.clone()));
            assert_eq!([file.old_path, file.new_path], names);
            let [old, new] = sides.each_ref().map(|side| side.as_deref().unwrap_or_default());
            assert_eq!(file.patch.unwrap_or_default().apply(old).as_deref(), Some(new));
        }
    });
}

#[test]
fn a_damaged_diff_leaves_the_file_before_it_alone() {
    const FIRST: &str = "diff --git a/z b/z\n@@ -1 +1 @@\n-a\n+b\ndiff --git a/y b/y\n";
    const RENAME: &str =
        "diff --git a/é \"b/\\303\"\nrename from é\nrename to \"\\303\"\ncopy to é\n";
    let inputs = (changes(), strategies::damage())
        .prop_map(|(changes, damage)| damage.to_text(&printed(&changes), RENAME));
    check(1_500, inputs, |damaged| {
        let Ok(files) = files(&format!("{FIRST}{damaged}")) else { return };
        assert!(files.len() <= 2 + damaged.matches("diff --git ").count());
        assert_eq!(files[0].patch.as_ref().unwrap().apply("a\n").unwrap(), "b\n");
    });
}

#[test]
fn a_hunk_in_place_of_the_names_is_refused() {
    assert!(files("diff --git @@ ").is_err());
}
