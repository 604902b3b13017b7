//! The file of dismissals, under other writers, git and people.

use support::project::Project;
use support::scripts::*;

const FILE: &str = ".secondlook/dismissed.toml";

/// As version 1 stores it. Every later release must still read this.
const STORED: &str = r#"version = 1
dismissed = [
  { id = "5c6c415173", path = "old.py", title = "The first price is left out", reason = "A header.", severity = "critical", source = "model", category = "bug", message = "Every total is too low.", code = "return sum(prices[1:])", near = "^d003 <d003" },
]
"#;

/// A repository with this many findings of a check, and their ids.
fn with_findings(count: usize) -> (Project, Vec<String>) {
    let project = Project::with(&[(".gitignore", "")]);
    (0..count)
        .for_each(|it| project.write(&format!("{it:02}.py"), format!("x = {it}\nbreakpoint()\n")));
    let ids = ids(&project.review(&[]).json(0));
    assert_eq!(ids.len(), count);
    (project, ids)
}

fn dismissed(project: &Project) -> u64 {
    let run = project.review(&[]);
    assert_lacks(&run.stderr, &["shown again"]);
    run.json(0)["dismissed"].as_u64().unwrap()
}

#[test]
fn the_stored_format_hides_its_finding_however_it_is_saved() {
    let server = spotter();
    let project = faulty_cart(&server);
    for text in [STORED.to_owned(), format!("\u{feff}{}", STORED.trim_end().replace('\n', "\r\n"))]
    {
        project.write(FILE, text);
        assert_eq!(dismissed(&project), 1);
    }
}

#[test]
fn writers_at_once_lose_nothing() {
    let (project, ids) = with_findings(16);
    let writers: Vec<_> = ids.iter().map(|id| project.spawn(&["dismiss", id])).collect();
    assert!(writers.into_iter().all(|writer| writer.wait_with_output().unwrap().status.success()));
    assert_eq!(dismissed(&project), 16);
}

#[test]
fn a_killed_writer_loses_nothing_and_blocks_nobody() {
    let (project, ids) = with_findings(40);
    let mut finished = Vec::new();
    for (round, id) in ids[1..].iter().enumerate() {
        let mut writer = project.spawn(&["dismiss", id]);
        std::thread::sleep(std::time::Duration::from_millis(round as u64));
        writer.kill().unwrap();
        finished.extend(writer.wait().unwrap().success().then_some(id.as_str()));
    }
    assert_eq!(project.run(&["dismiss", &ids[0]]).code, 0);
    assert_has(&project.read(FILE), &finished);
    assert!(dismissed(&project) > finished.len() as u64);
    assert_eq!(std::fs::read_dir(project.root.join(".secondlook")).unwrap().count(), 2);
}

#[test]
fn two_branches_dismissals_merge_without_a_conflict() {
    let (project, ids) = with_findings(6);
    // First both branches create the file, and then both add to it.
    for (round, ids) in ids.chunks(3).enumerate() {
        let branch = format!("side-{round}");
        project.git(&["branch", &branch]);
        for (name, own) in [(branch.as_str(), &ids[..2]), ("main", &ids[1..])] {
            project.git(&["switch", "-q", name]);
            for id in own {
                assert_eq!(project.run(&["dismiss", id, "--reason", name]).code, 0);
            }
            project.git(&["add", ".secondlook"]);
            project.git(&["commit", "-qm", "Dismiss"]);
        }
        project.git(&["merge", "-q", "--no-edit", &branch]);
    }
    assert_eq!(dismissed(&project), 6);
    project.run(&["dismiss", "--undo", &ids[1]]);
    assert_eq!(dismissed(&project), 5);
}

#[test]
fn comments_unknown_keys_and_line_endings_are_kept() {
    let (project, ids) = with_findings(1);
    let text = STORED.replace("  { id", "  # Ask before removing.\n  { owner = \"billing\", id");
    let text = format!("\u{feff}# Ours.\n{text}").replace('\n', "\r\n");
    project.write(FILE, &text);
    project.run(&["dismiss", &ids[0]]);
    assert_eq!(dismissed(&project), 1);
    assert_eq!(
        project.read(FILE).matches('\n').count(),
        project.read(FILE).matches("\r\n").count()
    );
    project.run(&["dismiss", "--undo", &ids[0]]);
    assert_eq!(project.read(FILE), text);
}

#[test]
fn a_reason_stays_text_and_outlasts_a_second_dismissal() {
    let (project, ids) = with_findings(1);
    let reason = "-\"}, ]\nversion = 2 # \\u0041 \x7f\x1b é";
    project.run(&["dismiss", &ids[0], "--reason", reason]);
    project.run(&["dismiss", &ids[0]]);
    let stored: toml::Value = toml::from_str(&project.read(FILE)).unwrap();
    assert_eq!(stored["dismissed"].as_array().unwrap().len(), 1);
    assert_eq!(stored["dismissed"][0]["reason"].as_str().unwrap(), reason.replace('\n', " "));
    assert_eq!(project.read(FILE).lines().count(), 5);
}

#[test]
fn a_file_that_cannot_be_read_hides_nothing_and_is_never_overwritten() {
    let (project, ids) = with_findings(1);
    for (text, cause) in [
        (STORED.replace("]\n", "<<<<<<< HEAD\n]\n"), "line 4"),
        (STORED.replace("version = 1", "version = 2"), "newer secondlook"),
        (STORED.replace("dismissed =", "Dismissed ="), "rename it to `dismissed`"),
        (STORED.replace("title =", "titel ="), "missing field `title`"),
    ] {
        project.write(FILE, &text);
        assert_has(&project.run(&["dismiss", &ids[0], "--output=json"]).error(), &[FILE, cause]);
        assert_has(&project.review(&["00.py"]).stderr, &["shown again", FILE, cause]);
        assert_eq!(project.read(FILE), text);
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_its_place_is_not_written_through() {
    let (project, ids) = with_findings(1);
    std::os::unix::fs::symlink(&project.home, project.root.join(".secondlook")).unwrap();
    assert_has(&project.run(&["dismiss", &ids[0], "--output=json"]).error(), &["symbolic link"]);
    assert!(!project.home.join("dismissed.toml").exists());
}
