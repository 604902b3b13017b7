//! The git tools, against the git command that gives the same answer.
//!
//! The commit's changes are in the working tree, unstaged.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::mcp::Server;
use super::{Goal, report_times};
use crate::product::Product;
use crate::scratch::{Commit, Scratch};
use crate::timing::{side_by_side, time_of};

pub fn run(scratch: &Scratch, product: &Product<'_>, commit: &Commit, runs: u16) -> Result<()> {
    scratch.check_out(&commit.id, &commit.parent)?;
    let mut server = Server::of(product)?;
    let edited = commit.files.iter().find(|it| it.old_blob.is_some() && it.new_blob.is_some());
    let (id, path) =
        (commit.id.as_str(), edited.context("the commit edits no file")?.path.as_str());
    let comparisons = [
        ("git_status", json!({}), "entries", vec!["status", "--short", "--branch", "-uall"]),
        ("git_diff", json!({"include_untracked": false}), "diff", vec!["diff"]),
        ("git_log", json!({}), "commits", vec!["log", "-20"]),
        ("git_show", json!({"rev": id}), "content", vec!["show", id]),
        ("git_blame", json!({"path": path}), "lines", vec!["blame", "-L1,200", "--", path]),
    ];
    for (tool, arguments, field, words) in comparisons {
        let answer = server.call(tool, &arguments)?.1[field].to_string();
        ensure!(answer.len() > 20, "{tool} answered {answer}");
        let mut git = scratch.command("git");
        git.arg("--no-optional-locks").args(&words);
        let times =
            side_by_side(runs, || Ok(server.call(tool, &arguments)?.0), || time_of(&mut git))?;
        let goal = Goal::TimesOrMillisecondsMore(1.2, 3.0);
        report_times(&format!("`{tool}`"), &format!("git {}", words[0]), times, goal);
    }
    Ok(())
}
