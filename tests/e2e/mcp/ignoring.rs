//! Listings and searches leave out what git ignores, and nothing else.

use serde_json::json;
use support::mcp::Mcp;
use support::project::Project;

use super::files::each;

fn listed(project: &Project, flags: &[&str]) -> Vec<String> {
    let listing = Mcp::start(project, flags).ok("list_files", json!({}));
    each(&listing["files"], "path").into_iter().map(str::to_owned).collect()
}

#[test]
fn what_is_ignored_is_gits_word_at_any_depth_of_new_folders() {
    let project = Project::with(&[(".gitignore", "logs/*\n!logs/keep\n*.{a,b}\n*.tmp\n")]);
    let mut mcp = Mcp::start(&project, &[]);
    for path in ["logs/keep", "logs/drop", "x.a", "new/deep/y.tmp", "new/deep/y.py", "new/out/z"] {
        project.write(path, "words\n");
    }
    project.write("new/.gitignore", "out\n");
    let expected = ["README.md", "logs/keep", "new/deep/y.py", "x.a"];
    assert_eq!(each(&mcp.ok("list_files", json!({}))["files"], "path"), expected);
    let found = mcp.ok("search_text", json!({"query": "words"}));
    assert_eq!(each(&found["matches"], "path"), expected[1..]);
}

#[test]
fn a_blank_crlf_line_changes_nothing_where_nothing_is_tracked() {
    let project = Project::without_git();
    project.git(&["init", "-q"]);
    project.write(".gitignore", "logs/\r\n\r\nlocal.yml\r\n");
    for path in ["local.yml", "app/local.yml", "app/main.py", "logs/today"] {
        project.write(path, "words\n");
    }
    assert_eq!(listed(&project, &[]), ["app/main.py"]);
    assert_eq!(listed(&project, &["--workspace", "app"]), ["main.py"]);
    assert_eq!(listed(&project, &["--workspace", "logs"]), ["today"]);
}

#[test]
fn a_submodule_says_what_is_ignored_in_it() {
    let library = Project::with(&[("lib/core.py", ""), ("conf.json", ""), ("kept.log", "")]);
    let project = Project::with(&[(".gitignore", "lib/\n*.json\n")]);
    let url = library.root.to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "dep"]);
    project.write(".git/modules/dep/info/exclude", "*.log\n");
    project.write("dep/run.log", "");
    let expected =
        ["README.md", "dep/README.md", "dep/conf.json", "dep/kept.log", "dep/lib/core.py"];
    assert_eq!(listed(&project, &[]), expected);
}

#[test]
fn the_pathspec_variables_of_a_hook_change_nothing() {
    let mut project = Project::with(&[(".gitignore", "*.log\n")]);
    project.write("new.py", "");
    project.write("run.log", "");
    project.set_env("GIT_LITERAL_PATHSPECS", "1");
    assert_eq!(listed(&project, &[]), ["README.md", "new.py"]);
}
