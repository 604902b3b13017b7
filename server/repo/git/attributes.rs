//! What `.gitattributes` says about paths, in the working tree, the index or a commit.

use std::collections::HashMap;

use anyhow::Result;

use super::commits::listed;
use super::{Repository, succeeded};
use base::path::RepoPath;
use base::store;

/// The git attributes of one path that matter to a review.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// Whether git rewrites the file on its way into the index.
    pub filtered: bool,
    /// Whether `working-tree-encoding` says that the file is not UTF-8 on disk.
    pub encoded: bool,
    /// The value of `linguist-generated`, if it is given either way.
    pub generated: Option<bool>,
    /// The value of `linguist-vendored`, if it is given either way.
    pub vendored: Option<bool>,
    /// Whether a manifest or a licence marks its folder as a dependency. It is not git that says so.
    pub marked: bool,
}

/// The attributes of some paths. A path that has none is left out.
pub type AttributesByPath = HashMap<String, Attributes>;

const VENDORED: &str = "linguist-vendored";
const QUERY: [&str; 8] = [
    "check-attr",
    "-z",
    "--stdin",
    "filter",
    "ident",
    "working-tree-encoding",
    "linguist-generated",
    VENDORED,
];
const BAD_USAGE: i32 = 129;

impl Repository {
    /// Reads these paths' attributes as the working tree gives them.
    pub async fn attributes_on_disk(&self, paths: &[&RepoPath]) -> Result<AttributesByPath> {
        if paths.is_empty() || !self.is_repo() {
            return Ok(AttributesByPath::new());
        }
        parse(&self.run(&QUERY, &listed(paths.iter().copied())).await?)
    }

    /// A path's `linguist-vendored` in the working tree, for a caller that cannot await.
    pub(crate) fn vendored_attribute_blocking(&self, path: &RepoPath) -> Option<bool> {
        // Few repositories use it, and the others are spared a process.
        let file = path.under(&self.root);
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.top()));
        let files = folders.map(|folder| folder.join(".gitattributes"));
        let mut files = files.chain([self.common_dir.join("info/attributes")]);
        let mentions = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(VENDORED);
        if !files.any(|file| store::read_small(&file).ok().flatten().is_some_and(mentions)) {
            return None;
        }
        let output = self.attempt_blocking(&["check-attr", "-z", VENDORED, "--", path.as_str()])?;
        parse(&output).ok()?.into_values().next()?.vendored
    }

    /// Whether git ignores a path, for a caller that cannot await.
    pub(crate) fn is_ignored_blocking(&self, path: &RepoPath) -> bool {
        self.attempt_blocking(&["check-ignore", "-q", "--", &format!("./{path}")]).is_some()
    }

    /// The output of a git command, if it succeeds.
    fn attempt_blocking(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        succeeded(self.command(arguments).into_std().output().ok()?, arguments).ok()
    }

    /// Reads these paths' attributes as the index gives them.
    pub async fn attributes_in_index(&self, paths: &[&RepoPath]) -> Result<AttributesByPath> {
        parse(&self.run(&query_with("--cached"), &listed(paths.iter().copied())).await?)
    }

    /// Reads these paths' attributes as a commit or tree gives them.
    pub async fn attributes_in_tree(
        &self,
        tree: &str,
        paths: &[&RepoPath],
    ) -> Result<AttributesByPath> {
        if !self.is_repo() {
            return Ok(AttributesByPath::new());
        }
        let source = format!("--source={tree}");
        let request = listed(paths.iter().copied());
        let output = self.attempt(&query_with(&source), &request).await?;
        if output.status.code() != Some(BAD_USAGE) {
            return parse(&succeeded(output, &QUERY)?);
        }
        // Git before 2.40 lacks `--source`, but can read the tree into an index of our own.
        parse(self.index_of(tree).await?.run(&query_with("--cached"), &request).await?.as_bytes())
    }
}

fn query_with(option: &str) -> Vec<&str> {
    QUERY.into_iter().chain([option]).collect()
}

fn parse(output: &[u8]) -> Result<AttributesByPath> {
    let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
    let mut by_path = AttributesByPath::new();
    for [path, name, value] in fields.as_chunks().0.iter().filter(|row| row[2] != b"unspecified") {
        let attributes = by_path.entry(str::from_utf8(path)?.to_owned()).or_default();
        let is_on = !matches!(*value, b"unset" | b"false");
        match *name {
            b"linguist-generated" => attributes.generated = Some(is_on),
            b"linguist-vendored" => attributes.vendored = Some(is_on),
            b"working-tree-encoding" => {
                let is_named = |name: &&str| value.eq_ignore_ascii_case(name.as_bytes());
                attributes.encoded = !["", "set", "unset", "utf-8", "utf8"].iter().any(is_named);
            }
            _ => attributes.filtered |= *value != b"unset",
        }
    }
    Ok(by_path)
}
