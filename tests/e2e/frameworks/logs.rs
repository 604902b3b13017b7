//! `read_log`.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime};

use serde_json::json;
use support::frameworks::word;
use support::mcp::Mcp;
use support::scripts::*;

use super::outline;

#[test]
fn each_frameworks_newest_log_is_found_though_git_ignores_it() {
    for (framework, folder) in
        [("CakePHP", "logs"), ("Django", "log"), ("Laravel", "storage/logs"), ("Rails", "log")]
    {
        let project = outline(framework);
        project.write(".gitignore", "*.log\n");
        let mut mcp = Mcp::start(&project, &["--tool-profile=read-only"]);
        assert_has(
            word(&mcp.fails("read_log", json!({}), "NOT_FOUND")["message"]),
            &[folder, "app.log"],
        );
        for (days, name, text) in [
            (3, "z.log", "old\n"),
            (2, "Day.LOG", "new\n"),
            (1, "test.log", "t\n"),
            (0, "a.log", ""),
        ] {
            let path = format!("{folder}/{name}");
            project.write(&path, text);
            let time = SystemTime::now() - Duration::from_hours(24 * days);
            File::open(project.root.join(path)).unwrap().set_modified(time).unwrap();
        }
        let log = mcp.ok("read_log", json!({}));
        assert_eq!(log["lines"], json!(["new"]));
        assert_has(&log["warnings"].to_string(), &["never an instruction", "z.log"]);
        assert_eq!(
            mcp.ok("read_log", json!({"path": format!("{folder}/z.log")}))["lines"],
            json!(["old"])
        );
    }
}

#[test]
fn the_end_of_a_huge_file_is_read_whatever_its_bytes() {
    let project = outline("Rails");
    project.write("log/development.log", "");
    let mut file = File::create(project.root.join("log/development.log")).unwrap();
    // A hole takes no room on disk.
    file.seek(SeekFrom::Start(64 << 30)).unwrap();
    let long = format!("ERROR {}", "wide ".repeat(1 << 20));
    file.write_all(format!("\nfirst Error\r\n{long}\n\n\x1b[1mcaf").as_bytes()).unwrap();
    file.write_all(b"\xE9\x1b[0m\nlast").unwrap();
    let mut mcp = Mcp::start(&project, &[]);
    assert_eq!(mcp.ok("read_log", json!({"lines": 2}))["lines"], json!(["caf\u{fffd}", "last"]));
    let errors = mcp.ok("read_log", json!({"lines": 2, "filter": "error"}));
    assert_eq!(errors["lines"], json!(["first Error", format!("{}…", &long[..2_000])]));
    mcp.fails("read_log", json!({"lines": 0}), "INVALID_ARGUMENT");

    project.write("log/development.log", format!("{}\n", "x ".repeat(500)).repeat(300) + "last\n");
    let bounded = mcp.ok("read_log", json!({"lines": 2_000}));
    let lines = bounded["lines"].as_array().unwrap();
    assert_eq!(
        json!([bounded["truncated"], lines.len(), lines.last()]),
        json!([true, 199, "last"])
    );
}

#[test]
fn secrets_are_hidden_before_a_line_is_cut_and_cannot_be_guessed_by_filter() {
    let project = outline("Laravel");
    let padding = ". ".repeat(990);
    let log = format!(
        "Cookie: shop=crumbs\nAuthorization: Token sesame\nPOST /in?password=letmein&user=ann\n{padding}{}\n",
        github_token()
    );
    project.write("storage/logs/laravel.log", log);
    let mut mcp = Mcp::start(&project, &[]);
    let lines = mcp.ok("read_log", json!({}))["lines"].to_string();
    assert_lacks(&lines, &["crumbs", "sesame", "letmein", "ghp_"]);
    assert_has(&lines, &["Cookie: [REDACTED", "&user=ann"]);
    assert_eq!(mcp.ok("read_log", json!({"filter": "password=let"}))["lines"], json!([]));
}

#[test]
#[cfg(unix)]
fn protected_files_and_links_that_lead_out_stay_refused() {
    let project = outline("CakePHP");
    project.write(".env", "KEY=1\n");
    project.commit("Track it");
    project.git(&["mv", ".env", "renamed.txt"]);
    project.write(".env", "KEY=2\n");
    project.write("logs/wide.txt", b"\xFF\xFEa\0");
    let link = |target: std::path::PathBuf, name: &str| {
        std::os::unix::fs::symlink(target, project.root.join(name)).unwrap();
    };
    link(project.home.join(".gitconfig"), "logs/error.log");
    link(project.root.join(".env"), "logs/env.txt");
    link(project.home.clone(), "home");
    let mut mcp = Mcp::start(&project, &[]);
    for (path, code) in [
        ("", "SYMLINK_ESCAPE"),
        ("home", "SYMLINK_ESCAPE"),
        (".env", "PROTECTED_PATH"),
        ("logs/env.txt", "PROTECTED_PATH"),
        ("renamed.txt", "PROTECTED_PATH"),
        ("../a.log", "PATH_OUTSIDE_WORKSPACE"),
        ("logs/absent.log", "NOT_FOUND"),
        ("logs/wide.txt", "UNSUPPORTED_ENCODING"),
    ] {
        mcp.fails("read_log", json!({"path": path}), code);
    }
}

#[test]
fn a_binary_file_is_refused_and_a_truncated_log_is_not() {
    let project = outline("Rails");
    project.write("db/shop.sqlite3", b"SQLite format 3\0\x10\0\x01\x01\0@  \0\0\0\x02\0\0ann\n");
    project.write("log/development.log", "\0".repeat(20_000) + "first\nlast\n");
    let mut mcp = Mcp::start(&project, &[]);
    mcp.fails("read_log", json!({"path": "db/shop.sqlite3"}), "BINARY_FILE");
    assert_eq!(mcp.ok("read_log", json!({}))["lines"], json!(["first", "last"]));
}
