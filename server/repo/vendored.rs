//! Which files are copies of other people's code. They are neither reviewed nor edited.
//!
//! A folder's name alone says so only if package managers own it, as with `node_modules`. One such
//! as `vendor` needs a marker: a manifest beside it, or a package manager's file or a licence in it.

use std::collections::HashMap;

use anyhow::Result;

use crate::git::{Attributes, Repository};
use crate::provenance::lists;
use base::path::RepoPath;
use base::policy::{Dependencies, is_installed};

const USUAL_FOLDERS: &str =
    "3rdparty pods third-party third_party thirdparty _vendor vendor vendored venv";
/// A folder's name, and the files beside it whose package manager fills a folder of that name.
const MARKERS_BESIDE: [(&str, &str); 2] = [
    ("vendor", "go.mod go.work Gopkg.toml composer.json Gemfile .cargo/config.toml"),
    ("pods", "Podfile"),
];
/// The files that count in the folder itself, or in any below it that holds the file.
const MARKERS_WITHIN: &str = "modules.txt vendor.txt composer/installed.json \
    autoload.php Manifest.lock pyvenv.cfg .cargo-checksum.json README.chromium .git LICENSE \
    LICENSE.txt LICENSE.md LICENSE.rst LICENSE-MIT LICENSE-APACHE LICENCE COPYING COPYING.txt";

impl Repository {
    /// Reads these paths' attributes in a tree, and whether that tree's markers cover them.
    pub(crate) async fn attributes_and_markers(
        &self,
        tree: &str,
        paths: &[&RepoPath],
    ) -> Result<HashMap<String, Attributes>> {
        let mut attributes = self.attributes_in_tree(tree, paths).await?;
        let unsure: Vec<_> = paths.iter().filter(|path| may_be_marked(path)).collect();
        if unsure.is_empty() {
            return Ok(attributes);
        }
        let entries = self.tree_entries(tree, &[]).await?;
        let mut by_folder = HashMap::new();
        for path in unsure {
            let look = || is_marked(path, |marker| entries.contains_key(marker));
            if *by_folder.entry(path.parent()).or_insert_with(look) {
                attributes.entry(path.to_string()).or_default().marked = true;
            }
        }
        Ok(attributes)
    }
}

impl Dependencies for Repository {
    fn contain(&self, path: &RepoPath) -> bool {
        let is_ignored = || may_be_marked(path) && self.is_ignored_blocking(path);
        let is_marked = || is_marked(path, |marker| marker.under(&self.root).exists());
        // What git ignores there was installed, and an edit to it would show in no diff.
        self.vendored_attribute_blocking(path).unwrap_or_else(is_marked) || is_ignored()
    }
}

fn may_be_marked(path: &RepoPath) -> bool {
    !is_installed(path) && path.folders().any(is_usual)
}

fn is_usual(folder: &str) -> bool {
    lists(USUAL_FOLDERS, &folder.to_ascii_lowercase())
}

fn is_marked(path: &RepoPath, exists: impl Fn(&RepoPath) -> bool) -> bool {
    let holds = |folder: &RepoPath, names: &str| {
        let within = |name| RepoPath::new(std::path::Path::new(folder.as_str()).join(name));
        names.split(' ').filter_map(|name| within(name).ok()).any(|marker| exists(&marker))
    };
    let folders = std::iter::successors(path.parent(), RepoPath::parent);
    folders.take_while(|folder| folder.as_str().split('/').any(is_usual)).any(|folder| {
        let is_named = |name: &str| name.eq_ignore_ascii_case(folder.file_name());
        let beside = MARKERS_BESIDE.iter().find(|(name, _)| is_named(name)).zip(folder.parent());
        holds(&folder, MARKERS_WITHIN)
            || beside.is_some_and(|((_, names), parent)| holds(&parent, names))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_counts_only_for_its_own_folder() {
        for (path, marker, expected) in [
            ("vendor/github.com/a/b.go", "go.mod", true),
            ("app/Vendor/a/b.php", "app/composer.json", true),
            ("ios/Pods/A/a.m", "ios/Podfile", true),
            ("third_party/zlib/src/a.c", "third_party/zlib/LICENSE", true),
            ("pip/_vendor/a.py", "pip/_vendor/vendor.txt", true),
            ("venv/bin/activate", "venv/pyvenv.cfg", true),
            ("shop/vendor/payouts.go", "go.mod", false),
            ("shop/vendor/payouts.py", "shop/LICENSE", false),
            ("shop/vendor/vendor.py", "shop/vendor/vendor.json", false),
            ("third_party/stripe.py", "third_party/zlib/LICENSE", false),
            ("third_party/stripe.go", "go.mod", false),
            ("Lib/venv/__init__.py", "LICENSE", false),
        ] {
            let path = RepoPath::new(path).unwrap();
            assert_eq!(is_marked(&path, |other| other.as_str() == marker), expected, "{path}");
        }
    }
}
