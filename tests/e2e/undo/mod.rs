//! Uncommitted work can be had back: the undo history, and the writing of files and output.

#![cfg(unix)]

mod commands;
mod editors;
mod edits;
mod history;
mod ignored_files;
mod interruptions;
mod stored_findings;
mod writing;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::{Project, Run};

const COMMITTED: &str = "one\ntwo\nthree\nfour\n";
const EDITED: &str = "one\nmine\nthree\nfour\n";

/// A repository whose `a.py` has an uncommitted edit.
fn edited_project() -> Project {
    let project = Project::with(&[("a.py", COMMITTED), (".gitignore", "*.local\nbuild/\n")]);
    project.write("a.py", EDITED);
    project
}

/// A server whose commands may do anything, even to the index.
fn unrestricted(project: &Project) -> Mcp {
    Mcp::start(project, &["--shell=yolo", "--permission-mode=dangerous"])
}

/// Runs a shell line that must succeed.
#[track_caller]
fn shell(mcp: &mut Mcp, line: &str) {
    let result = mcp.ok("exec_command", json!({"cmd": line, "yield_time_ms": 30_000}));
    assert_eq!(result["exit_code"], 0, "{result}");
}

/// Runs a shell line as the user.
#[track_caller]
fn by_hand(project: &Project, line: &str) {
    let run = Run::of(project.command("sh").args(["-ec", line]), "");
    assert_eq!(run.code, 0, "{run:?}");
}

fn try_undo(project: &Project, arguments: &[&str]) -> Run {
    project.run(&[&["undo", "--output=json"], arguments].concat())
}

#[track_caller]
fn undo(project: &Project, arguments: &[&str]) -> Value {
    try_undo(project, arguments).json(0)
}

/// The entries of `undo --list`, newest first.
#[track_caller]
fn listed(project: &Project) -> Vec<Value> {
    undo(project, &["--list"])["changes"].as_array().unwrap().clone()
}

/// Every file and link below `folder` but the top `.git`, with its mode and content.
fn files_below(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let git_dir = folder.join(".git");
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(move |entry| entry.path() != git_dir);
    let files = walk.build().filter_map(|entry| {
        let path = entry.unwrap().into_path();
        let metadata = path.symlink_metadata().unwrap();
        let content = match path.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if metadata.is_file() => std::fs::read(&path).unwrap(),
            Err(_) => return None,
        };
        Some((path, (metadata.mode(), content)))
    });
    files.collect()
}

/// The folder of the project's undo history.
fn history_folder(project: &Project) -> PathBuf {
    let all = project.home.join(".local/share/secondlook/history");
    all.read_dir().unwrap().next().unwrap().unwrap().path()
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(2);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::yield_now();
    }
}

fn reads_as(project: &Project, path: &str, text: &str) -> bool {
    std::fs::read(project.root.join(path)).is_ok_and(|bytes| bytes == text.as_bytes())
}
