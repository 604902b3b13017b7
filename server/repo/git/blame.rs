//! Which commit last changed each line.

use anyhow::Result;
use serde::Serialize;

use super::{Repository, unquote};
use base::path::RepoPath;

/// The commit that last changed one line. It does not hold the line's text, which must come from
/// the whole file, redacted.
#[derive(Debug, Default, Serialize)]
pub struct BlamedLine {
    /// The commit's id.
    pub commit: String,
    /// The line's number in that commit, from 1.
    pub original_line: usize,
    /// The line's number in the blamed version, from 1.
    pub line: usize,
    /// The author's name.
    pub author: String,
    /// The author's email address.
    pub author_mail: String,
    /// When the commit was authored, in seconds since 1970.
    pub author_time: i64,
    /// The first line of the commit's message.
    pub summary: String,
    /// The file's name in that commit, from the top of the working tree.
    #[serde(skip)]
    pub name: String,
}

impl Repository {
    /// Blames the lines from `first` to `last`, counted from 1, in a commit or else on disk.
    pub async fn blame(
        &self,
        commit: Option<&str>,
        path: &RepoPath,
        first: usize,
        last: usize,
    ) -> Result<Vec<BlamedLine>> {
        let range = format!("-L{first},{last}");
        let mut arguments = vec!["blame", "--line-porcelain", "--encoding=UTF-8", &range];
        arguments.extend(["--no-textconv", "--no-ignore-revs-file"].into_iter().chain(commit));
        let output = self.list(&arguments, &[path.as_str()]).await?;
        let mut lines = Vec::new();
        let mut next = BlamedLine::default();
        for row in String::from_utf8_lossy(&output).split('\n') {
            let (key, value) = row.split_once(' ').unwrap_or((row, ""));
            match key {
                _ if row.starts_with('\t') => lines.push(std::mem::take(&mut next)),
                _ if next.commit.is_empty() => {
                    let mut numbers = value.split(' ').flat_map(str::parse);
                    (next.original_line, next.line) =
                        numbers.next().zip(numbers.next()).unwrap_or_default();
                    key.clone_into(&mut next.commit);
                }
                "author" => value.clone_into(&mut next.author),
                "author-mail" => value.trim_matches(['<', '>']).clone_into(&mut next.author_mail),
                "author-time" => next.author_time = value.parse().unwrap_or_default(),
                "summary" => value.clone_into(&mut next.summary),
                "filename" => next.name = unquote(value),
                _ => {}
            }
        }
        Ok(lines)
    }
}
