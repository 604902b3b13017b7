//! Both sides of each changed file, anywhere in the repository, so that no rename is missed.

use anyhow::{Context, Result, bail};

use super::{Repository, records};

/// The two sides of one changed file.
#[derive(Clone, Debug)]
pub struct Delta {
    /// The file before the change. `None` if it did not exist.
    pub old: Option<DeltaSide>,
    /// The file after the change. `None` if it no longer exists.
    pub new: Option<DeltaSide>,
}

/// A file on one side of a [`Delta`].
#[derive(Clone, Debug)]
pub struct DeltaSide {
    /// Its name from the top of the working tree.
    pub name: String,
    /// Its mode as git prints it, such as `100644`.
    pub mode: String,
    /// The id of its content. `None` for the file on disk.
    pub id: Option<String>,
}

impl DeltaSide {
    /// The mode of a symbolic link.
    pub const SYMLINK: &str = "120000";
    /// The mode of a submodule.
    pub const SUBMODULE: &str = "160000";

    /// Makes a side from git's fields. `None` if the mode says that there is no file.
    pub(super) fn new(name: &str, mode: &str, id: Option<&str>) -> Option<Self> {
        let name = name.to_owned();
        let id = id.map(str::to_owned);
        (mode != "000000").then(|| Self { name, mode: mode.to_owned(), id })
    }
}

/// The rename limit is given, since the user's own could turn the search off.
const RAW: [&str; 5] = ["--raw", "-z", "--find-renames", "-l2000", "--ignore-submodules=dirty"];

impl Repository {
    /// The files that a commit changed against its first parent, also for a merge.
    pub async fn deltas_of(&self, commit: &str) -> Result<Vec<Delta>> {
        let since = async |parent: &str| {
            self.run(&[&["diff-tree", "-r"], &RAW[..], &[parent, commit, "--"]].concat(), b"").await
        };
        // Only a root commit, or the edge of a shallow clone, needs the slower question.
        match since(&format!("{commit}^")).await {
            Ok(output) => parse(&output),
            Err(_) => parse(&since(&self.parent(commit).await?).await?),
        }
    }

    /// The files that differ between `head` and the index. With no `head`, all of them are new.
    pub async fn staged_deltas(&self, head: Option<&str>) -> Result<Vec<Delta>> {
        let base = match head {
            Some(head) => head.to_owned(),
            None => self.empty_tree().await?,
        };
        let command = ["diff-index", "--cached", "--ita-invisible-in-index"];
        parse(&self.run(&[&command, &RAW[..], &[&base, "--"]].concat(), b"").await?)
    }
}

fn parse(output: &[u8]) -> Result<Vec<Delta>> {
    let mut records = records(output).map(String::from_utf8_lossy);
    let mut deltas = Vec::new();
    while let Some(header) = records.next() {
        let fields: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else {
            bail!("git printed a diff that cannot be read");
        };
        let mut name = || records.next().context("git's diff ended early");
        let old_name = name()?;
        let new_name = if status.starts_with('R') { name()? } else { old_name.clone() };
        // A conflict has no staged content.
        if status != "U" {
            deltas.push(Delta {
                old: DeltaSide::new(&old_name, old_mode, Some(old_id)),
                new: DeltaSide::new(&new_name, new_mode, Some(new_id)),
            });
        }
    }
    Ok(deltas)
}

/// Decodes a name that git may have written as a C string.
pub fn unquote(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let mut rest = inner.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', b'a', ..] => (b'\x07', 2),
            [b'\\', b'b', ..] => (b'\x08', 2),
            [b'\\', b'v', ..] => (b'\x0b', 2),
            [b'\\', b'f', ..] => (b'\x0c', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_escape_that_git_writes_is_decoded() {
        let name = unquote(r#""\a\b\t\n\v\f\r\"\\\303\251""#);
        assert_eq!(name, "\x07\x08\t\n\x0b\x0c\r\"\\é");
    }
}
