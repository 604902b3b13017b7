//! A forge's own copy of a repository. Real git answers every question about it.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::http::{Request, Response};

pub struct Bare(pub PathBuf);

pub struct FileDiff {
    /// Git's letter for it.
    pub status: char,
    /// Both are set for an added or deleted file too.
    pub old_path: String,
    pub new_path: String,
    /// From the first `@@` on. Empty for a binary file or a plain rename.
    pub patch: String,
}

/// A line of a patch.
#[derive(Clone, Copy)]
pub struct Row {
    pub hunk: usize,
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// Where it ends in the patch.
    pub end: usize,
}

impl Bare {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_DIR", &self.0).args(arguments);
        command
    }

    pub fn bytes(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let output = self.command(arguments).output().unwrap();
        output.status.success().then_some(output.stdout)
    }

    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        self.bytes(arguments).map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned())
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")])
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.commit(&format!("refs/heads/{branch}"))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.git(&["merge-base", one, other])
    }

    /// Oldest first.
    pub fn commits(&self, from: &str, to: &str) -> Vec<String> {
        let list = self.git(&["rev-list", "--reverse", &format!("{from}..{to}")]).unwrap();
        list.lines().map(str::to_owned).collect()
    }

    pub fn file(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.bytes(&["cat-file", "blob", &format!("{commit}:{path}")])
    }

    pub fn diff(&self, from: &str, to: &str) -> String {
        String::from_utf8_lossy(&self.bytes(&["diff", "-M", from, to]).unwrap()).into_owned()
    }

    pub fn files(&self, from: &str, to: &str) -> Vec<FileDiff> {
        let names = self.git(&["diff", "-M", "--name-status", "-z", from, to]).unwrap();
        let diff = self.diff(from, to);
        let (mut names, mut sections) = (names.split_terminator('\0'), diff.split("\ndiff --git "));
        let mut files = Vec::new();
        while let Some(status) = names.next().and_then(|status| status.chars().next()) {
            let old_path = names.next().unwrap();
            let new_path = if status == 'R' { names.next().unwrap() } else { old_path };
            // Git shows a change of type as a deletion and an addition.
            let section = sections.nth(usize::from(status == 'T')).unwrap();
            let patch = section.find("\n@@").map_or("", |start| &section[start + 1..]);
            let patch = patch.trim_end_matches('\n').into();
            files.push(FileDiff {
                status,
                old_path: old_path.into(),
                new_path: new_path.into(),
                patch,
            });
        }
        files
    }

    /// Where a line has moved to, unless it was changed.
    pub fn follow(&self, path: &str, line: u64, from: &str, to: &str) -> Option<u64> {
        if from == to {
            return Some(line);
        }
        let diff = self.git(&["diff", "-U1000000", from, to, "--", path])?;
        let Some(start) = diff.find("\n@@") else { return Some(line) };
        rows(&diff[start + 1..]).iter().find(|row| row.old == Some(line))?.new
    }

    /// Git's smart HTTP. `route` is the part of the request's path that follows the repository.
    pub fn serve(&self, route: &str, request: &Request) -> Response {
        let mut command = self.command(&["http-backend"]);
        command.env("GIT_PROJECT_ROOT", &self.0).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "git"),
            ("PATH_INFO", route),
            ("REQUEST_METHOD", &request.method),
            ("QUERY_STRING", request.path.split_once('?').unwrap_or_default().1),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            ("GIT_PROTOCOL", request.header("git-protocol")),
        ]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.bytes).unwrap();
        Response::read(200, child.wait_with_output().unwrap().stdout.as_slice()).unwrap()
    }
}

impl FileDiff {
    pub fn rows(&self) -> Vec<Row> {
        rows(&self.patch)
    }
}

fn rows(patch: &str) -> Vec<Row> {
    let (mut rows, mut hunk, mut end) = (Vec::new(), 0, 0);
    let (mut old, mut new) = (0.., 0..);
    for line in patch.split_inclusive('\n') {
        end += line.len();
        let (old, new) = match line.as_bytes()[0] {
            b'@' => {
                let start = |sign| line.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
                (old, new, hunk) = (start('-').unwrap().., start('+').unwrap().., hunk + 1);
                continue;
            }
            b'-' => (old.next(), None),
            b'+' => (None, new.next()),
            b' ' => (old.next(), new.next()),
            _ => continue,
        };
        rows.push(Row { hunk, old, new, end });
    }
    rows
}
