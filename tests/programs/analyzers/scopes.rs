//! What an analyzer is given to read, and what it must leave alone.

use support::analyzers::titles;
use support::project::Project;

use super::{CLEAN, RUFF, UNUSED_IMPORT, analyze, custom, spots, write_script};

#[test]
fn each_scope_analyzes_its_own_content() {
    let project = Project::with(&[RUFF, ("app.py", CLEAN)]);
    project.git(&["checkout", "-q", "-b", "work"]);
    let mut code = CLEAN.to_owned();
    let mut add = |name: &str| {
        code = format!("print({name})\n{code}");
        project.write("app.py", &code);
    };
    for name in ["first", "second"] {
        add(name);
        project.commit(name);
    }
    add("staged");
    project.git(&["add", "app.py"]);
    add("unstaged");
    for (scope, names) in [
        (&[][..], &["unstaged", "staged"][..]),
        (&["--staged"], &["staged"]),
        (&["--commit", "HEAD~"], &["first"]),
        (&["--against", "main"], &["second", "first"]),
        (&["--branch"], &["unstaged", "staged", "second", "first"]),
    ] {
        let expected: Vec<_> =
            names.iter().map(|it| format!("F821: Undefined name `{it}`")).collect();
        assert_eq!(titles(&analyze(&project, scope)), expected, "{scope:?}");
    }
}

#[test]
fn a_first_commit_has_no_old_code() {
    let project = Project::without_git();
    project.git(&["init", "-q"]);
    project.write(RUFF.0, RUFF.1);
    project.write("app.py", UNUSED_IMPORT);
    project.git(&["add", "-A"]);
    assert_eq!(spots(&analyze(&project, &["--staged"])), ["app.py:1:8-1:10 F401"]);
}

#[test]
fn a_tool_that_rewrites_files_touches_neither_the_users_nor_the_next_runs() {
    let project =
        Project::with(&[RUFF, ("app.py", CLEAN), ("lib.py", CLEAN), (".gitignore", "made/\n")]);
    project.write("made/kept.py", CLEAN);
    project.git(&["add", "-f", "made/kept.py"]);
    project.commit("Track it");
    project.git(&["rm", "-q", "--cached", "made/kept.py"]);
    project.write("made/kept.py", "# The user's own\n");
    let script = "ruff check --no-cache --output-format=sarif .; echo 'print(damage)' | tee lib.py app.py >litter.py";
    project.user_settings(&custom("ruff", "sarif", &["sh", "-c", script]));
    project.write("app.py", UNUSED_IMPORT);
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        write_script(&project, &format!(".git/hooks/{hook}"), "touch ~/hook-ran");
    }
    let state = || {
        let status = project.git(&["--no-optional-locks", "status", "--porcelain", "--ignored"]);
        let files = ["app.py", "lib.py", "made/kept.py", ".git/index"]
            .map(|it| std::fs::read(project.root.join(it)).unwrap());
        (status, files, project.git(&["count-objects"]), project.git(&["worktree", "list"]))
    };
    let before = state();
    for _ in 0..2 {
        assert_eq!(spots(&analyze(&project, &[])), ["app.py:1:8-1:10 F401"]);
    }
    assert_eq!(state(), before);
    assert!(!project.home.join("hook-ran").exists());
}

#[test]
fn protected_excluded_and_unselected_files_are_not_reported_on() {
    let project = Project::with(&[RUFF]);
    let everything = custom("all", "sarif", &["ruff", "check", "--output-format=sarif", "."]);
    let settings =
        "paths.protected = ['vault']\nreview.exclude = ['made']\nchecks.off = ['analyzer/ruff']";
    project.user_settings(&format!("{settings}\n{everything}"));
    for path in ["a.py", "b.py", "vault/c.py", "made/d.py"] {
        project.write(path, UNUSED_IMPORT);
    }
    assert_eq!(spots(&analyze(&project, &[])), ["a.py:1:8-1:10 F401", "b.py:1:8-1:10 F401"]);
    assert_eq!(spots(&analyze(&project, &["b.py"])), ["b.py:1:8-1:10 F401"]);
}

#[test]
fn reviews_at_the_same_time_do_not_see_each_others_code() {
    let project = Project::with(&[RUFF, ("app.py", UNUSED_IMPORT)]);
    project.write("app.py", format!("{UNUSED_IMPORT}print(staged)\n"));
    project.git(&["add", "-A"]);
    project.write("app.py", format!("{UNUSED_IMPORT}print(unstaged)\n"));
    std::thread::scope(|threads| {
        for (scope, name) in [(&["--staged"][..], "staged"), (&[], "unstaged")].repeat(3) {
            let project = &project;
            threads.spawn(move || {
                assert_eq!(
                    titles(&analyze(project, scope)),
                    [format!("F821: Undefined name `{name}`")]
                );
            });
        }
    });
}

#[test]
fn the_copy_of_a_repository_that_is_gone_is_removed() {
    let project = Project::with(&[RUFF]);
    let copies =
        || std::fs::read_dir(project.home.join(".cache/secondlook/checkouts")).unwrap().count();
    project.git(&["clone", "-q", ".", "../other"]);
    project.write("app.py", CLEAN);
    project.write("../other/app.py", CLEAN);
    analyze(&project, &["-C", "../other"]);
    analyze(&project, &[]);
    assert_eq!(copies(), 2);
    std::fs::remove_dir_all(project.root.join("../other")).unwrap();
    analyze(&project, &[]);
    assert_eq!((copies(), project.read("app.py")), (1, CLEAN.to_owned()));
}
