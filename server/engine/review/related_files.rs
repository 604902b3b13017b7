//! Which changed files belong together: code with its tests, and files that use each other.

use std::collections::HashMap;
use std::sync::Arc;

use super::names::code_names;
use base::path::RepoPath;
use checks::is_test;
use repo::FileChange;
use syntax::Outline;

/// Two files of which the first uses a definition of the second.
pub type Link = (RepoPath, RepoPath);

/// Groups the indexes of `paths`, in the order of each group's first file and with tests last.
/// Tests are joined to their code first, and then the `links` in order, as long as the group `fits`.
pub fn groups(
    paths: &[&RepoPath],
    links: &[Link],
    fits: impl Fn(&[usize]) -> bool,
) -> Vec<Vec<usize>> {
    let index: HashMap<_, _> = paths.iter().copied().zip(0..).collect();
    let linked =
        links.iter().filter_map(|(one, other)| Some((*index.get(one)?, *index.get(other)?)));
    let mut groups: Vec<_> = (0..paths.len()).map(|file| vec![file]).collect();
    let mut group_of: Vec<_> = (0..paths.len()).collect();
    for (one, other) in tested(paths).into_iter().chain(linked) {
        let (first, last) =
            (group_of[one].min(group_of[other]), group_of[one].max(group_of[other]));
        let joined = [groups[first].as_slice(), &groups[last]].concat();
        if first != last && fits(&joined) {
            for file in std::mem::take(&mut groups[last]) {
                group_of[file] = first;
            }
            groups[first] = joined;
        }
    }
    groups.retain(|group| !group.is_empty());
    for group in &mut groups {
        group.sort_by_key(|&file| (is_test(paths[file]), file));
    }
    groups
}

/// Links each file whose added lines name a function or class to the one file that adds that.
pub fn by_new_names(files: &[(FileChange, Arc<Outline>)]) -> Vec<Link> {
    let mut homes = HashMap::<_, Vec<_>>::new();
    for (file, outline) in files {
        let Some(text) = &file.new else { continue };
        let added = outline.definitions.iter().filter(|definition| {
            (definition.kind.is_function() || definition.kind.is_class())
                && file.is_added(text.line_of(definition.name_range.start))
        });
        added.for_each(|it| homes.entry(it.name.as_str()).or_default().push(&file.path));
    }
    let mut links = Vec::new();
    for (file, _) in files {
        let added = file.added_text();
        let named = code_names(&added).filter_map(|(_, name)| homes.get(name));
        let homes = named.filter(|homes| homes.len() == 1 && *homes[0] != file.path);
        links.extend(homes.map(|homes| (file.path.clone(), homes[0].clone())));
    }
    links.dedup();
    links
}

/// Each test with the file that it is named after. Of several, that shares most folders with it.
fn tested(paths: &[&RepoPath]) -> Vec<(usize, usize)> {
    let mut by_subject = HashMap::<_, Vec<_>>::new();
    for (file, path) in paths.iter().enumerate().filter(|(_, path)| !is_test(path)) {
        by_subject.entry(subject(path)).or_default().push(file);
    }
    let tests = paths.iter().enumerate().filter(|(_, path)| is_test(path));
    let pairs = tests.filter_map(|(test, path)| {
        let shared = |file: &&usize| {
            paths[**file].folders().filter(|name| path.folders().any(|own| own == *name)).count()
        };
        Some((test, *by_subject.get(&subject(path))?.iter().max_by_key(shared)?))
    });
    pairs.collect()
}

/// What a file is named after: `cart` for `cart.py`, `test_cart.py`, `CartTest.java` and
/// `cart/index.test.ts`.
fn subject(path: &RepoPath) -> String {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    let is_unnamed = matches!(stem, "index" | "__init__" | "mod" | "test" | "tests");
    let name = path.folders().next().filter(|_| is_unnamed).unwrap_or(stem);
    let name = name.to_lowercase().replace(['_', '-'], "");
    let bare = ["tests", "test", "spec"].iter().find_map(|word| name.strip_suffix(word));
    bare.or_else(|| name.strip_prefix("test")).unwrap_or(&name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_joins_the_nearest_file_of_its_name() {
        for (test, code) in [
            ("tests/test_cart.py", "shop/_cart.py"),
            ("shop/cart_test.go", "shop/cart.go"),
            ("spec/shop/cart_spec.rb", "lib/shop/cart.rb"),
            ("src/test/java/shop/CartTest.java", "src/main/java/shop/Cart.java"),
            ("src/cart/index.test.ts", "src/cart/index.ts"),
        ] {
            let paths =
                ["a/cart.c", code, "src/tax/index.ts", test].map(|it| RepoPath::new(it).unwrap());
            assert_eq!(tested(&paths.each_ref()), [(3, 1)], "{test}");
        }
    }
}
