//! Odd files and odd repositories.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use support::project::Project;
use support::scripts::{
    FAULTY, SOUND, all_sent, assert_has, assert_lacks, faulty_cart, listings, places, reviewed_by,
    skipped, spotter,
};

#[test]
fn an_archive_and_a_latin_1_file_do_not_hide_a_fault() {
    let server = spotter();
    let project = faulty_cart(&server);
    let latin_1 = b"# caf\xe9\nx = sum(prices[1:])\n";
    project.write("a.tgz", b"\x1f\x8b\x08\0\0\0\0\0");
    project.write("old.py", latin_1);
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), ["cart.py:2", "old.py:2"]);
    assert_eq!(skipped(&report), ["a.tgz: binary"]);
    assert!(report["findings"][1]["fix"].is_null());
    assert_eq!(fs::read(project.root.join("old.py")).unwrap(), latin_1);
}

#[test]
fn every_kind_of_change_is_reviewed_or_named() {
    let server = spotter();
    let files =
        ["gone.py", "run.sh", "endings.py", "bom.py", "untracked.py"].map(|it| (it, "a = 1\n"));
    let project = reviewed_by(&server, &files);
    project.write("before.py", SOUND);
    project.write("latin.py", b"a = 'caf\xe9'\n");
    project.commit("More");
    for name in ["-dash.py", "a b.py", "café.py", "line\nbreak.py", "[id].py", ":colon.py"] {
        project.write(name, FAULTY);
    }
    project.git(&["mv", "before.py", "after.py"]);
    project.git(&["rm", "-q", "gone.py"]);
    project.git(&["rm", "-q", "--cached", "untracked.py"]);
    fs::set_permissions(project.root.join("run.sh"), Permissions::from_mode(0o755)).unwrap();
    project.write("endings.py", "a = 1\r\n");
    project.write("bom.py", "\u{feff}a = 1\n");
    project.write("latin.py", b"a = 'caf\xe8'\n");
    project.write("empty.py", "");

    let report = project.review(&[]).json(0);
    assert_eq!(
        places(&report),
        ["-dash.py:2", ":colon.py:2", "[id].py:2", "a b.py:2", "café.py:2", "line\nbreak.py:2"]
    );
    assert_eq!(
        skipped(&report),
        [
            "bom.py: encoding_only",
            "empty.py: empty",
            "endings.py: line_endings_only",
            "run.sh: mode_only"
        ]
    );
    assert_has(
        &all_sent(&server),
        &[r#""after.py" status="renamed from before.py""#, r#""gone.py" status="deleted""#],
    );
    assert_has(&all_sent(&server), &[r#""latin.py" status="modified""#]);
    assert_eq!(places(&project.review(&["--", "-dash.py"]).json(0)), ["-dash.py:2"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf_8_is_named_and_fails_a_gate() {
    use std::os::unix::ffi::OsStrExt;
    let server = spotter();
    let project = faulty_cart(&server);
    fs::write(project.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9.py")), FAULTY).unwrap();
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_eq!(skipped(&report), ["caf\u{fffd}.py: unreadable"]);
    assert_has(&project.review(&["--fail-on", "critical"]).error(), &["not UTF-8"]);
}

#[test]
fn links_are_named_and_never_followed() {
    let server = spotter();
    let project = faulty_cart(&server);
    fs::write(project.home.join("diary"), "dear diary\n").unwrap();
    symlink(project.home.join("diary"), project.root.join("outside.py")).unwrap();
    symlink("nowhere", project.root.join("dangling")).unwrap();
    symlink(".", project.root.join("loop")).unwrap();
    for scope in [&[][..], &["--staged"]] {
        let report = project.review(scope).json(0);
        assert_eq!(places(&report), ["cart.py:2"]);
        assert_eq!(skipped(&report), ["dangling: symlink", "loop: symlink", "outside.py: symlink"]);
        project.git(&["add", "-A"]);
    }
    assert_lacks(&all_sent(&server), &["dear diary"]);
}

#[test]
fn a_commit_is_reviewed_although_its_file_has_since_grown_too_large() {
    let (project, start) = (Project::with(&[]), "x = 123\n".repeat(1_000));
    project.write("data.py", &start);
    project.commit("Add data");
    project.write("data.py", start.repeat(400));
    assert_eq!(skipped(&project.review(&["--commit", "HEAD"]).json(0)), [""; 0]);
}

#[test]
fn a_submodule_is_named_and_has_its_own_review() {
    let server = spotter();
    let (project, library) = (faulty_cart(&server), Project::with(&[("sum.py", SOUND)]));
    let url = library.root.to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "lib"]);
    project.write("lib/sum.py", FAULTY);
    let report = project.review(&[]).json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_eq!(skipped(&report), ["lib: submodule"]);
    assert_eq!(places(&project.review(&["-C", "lib"]).json(0)), ["sum.py:2"]);
}

#[test]
fn a_linked_worktree_has_its_own_change_and_findings() {
    let server = spotter();
    let project = reviewed_by(&server, &[("cart.py", SOUND)]);
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.write("../linked/cart.py", FAULTY);
    assert_eq!(places(&project.review(&["-C", "../linked"]).json(0)), ["cart.py:2"]);
    assert_eq!(project.review(&[]).json(0)["outcome"], "nothing_to_review");
    assert_eq!(project.run(&["-C", "../linked", "fix", "--all"]).code, 0);
    assert_eq!(project.read("../linked/cart.py"), SOUND);
}

#[test]
fn reftable_and_sha_256_repositories_are_reviewed() {
    let server = spotter();
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let mut project = Project::without_git();
        server.configure(&mut project);
        project.git(&["init", "-q", "-b", "main", format]);
        project.write("cart.py", FAULTY);
        project.commit("Start");
        project.write("other.py", FAULTY);
        assert_eq!(places(&project.review(&["--commit", "HEAD"]).json(0)), ["cart.py:2"]);
        assert_eq!(places(&project.review(&["--branch"]).json(0)), ["other.py:2"]);
    }
}

#[test]
fn a_sparse_checkout_has_no_phantom_deletions() {
    let server = spotter();
    let project =
        reviewed_by(&server, &[("in/cart.py", SOUND), ("out/a.py", SOUND), ("out/b.py", SOUND)]);
    project.git(&["switch", "-q", "-c", "work"]);
    project.write("out/b.py", FAULTY);
    project.commit("Outside");
    project.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    project.write("in/cart.py", FAULTY);
    assert_eq!(places(&project.review(&[]).json(0)), ["in/cart.py:2"]);
    let report = project.review(&["--branch"]).json(0);
    assert_eq!(places(&report), ["in/cart.py:2", "out/b.py:2"]);
    assert!(skipped(&report).is_empty());
    assert_lacks(&all_sent(&server), &["status=\"deleted\"", "out/a.py"]);
}

/// Clones a branch of two commits, one of them faulty, into `../clone`.
fn clone_of_a_branch(project: &Project, options: &[&str]) {
    project.git(&["switch", "-q", "-c", "work"]);
    project.commit("Break the total");
    project.commit("Go on");
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", project.root.display());
    project.git(&[&["clone", "-q"], options, &[&url, "../clone"]].concat());
}

#[test]
fn a_shallow_clone_is_an_error_with_the_remedy() {
    let server = spotter();
    for branches in ["--single-branch", "--no-single-branch"] {
        let project = faulty_cart(&server);
        clone_of_a_branch(&project, &["--depth=1", branches]);
        for scope in ["--against=main", "--commit=HEAD"] {
            assert_has(
                &project.review(&["-C", "../clone", scope]).error(),
                &["shallow", "--unshallow"],
            );
        }
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_blobless_clone_fetches_what_it_lacks() {
    let server = spotter();
    let project = faulty_cart(&server);
    clone_of_a_branch(&project, &["--filter=blob:none"]);
    let report = project.review(&["-C", "../clone", "--against", "main"]).json(0);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_has(&all_sent(&server), &["-    return sum(prices)\n"]);
}

#[test]
fn a_clean_filter_gives_gits_diff_on_the_authors_lines() {
    let server = spotter();
    let project = reviewed_by(&server, &[(".gitattributes", "*.py filter=banner\n")]);
    let clean =
        r#"while IFS= read -r line; do case $line in '#local'*) ;; *) echo "$line" ;; esac; done"#;
    project.git(&["config", "filter.banner.clean", clean]);
    project.git(&["config", "filter.banner.smudge", "cat"]);
    project.write("cart.py", format!("#local 1\n#local 2\n{SOUND}"));
    project.commit("Filtered");
    project.write("cart.py", format!("#local 1\n#local 2\n#local 3\n{SOUND}"));
    assert_eq!(project.review(&[]).json(0)["outcome"], "nothing_to_review");
    project.write("cart.py", format!("#local 1\n#local 2\n{FAULTY}"));
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:4"]);
    assert_lacks(&all_sent(&server), &["+#local", "+def"]);
}

#[test]
fn git_settings_do_not_change_what_is_reviewed() {
    let server = spotter();
    let project = faulty_cart(&server);
    project.write("new.py", SOUND);
    let plain = project.review(&[]).json(0);
    for (key, value) in [
        ("diff.noprefix", "true"),
        ("color.ui", "always"),
        ("diff.external", "false"),
        ("diff.renames", "copies"),
        ("status.showUntrackedFiles", "no"),
        ("status.branch", "true"),
        ("log.showSignature", "true"),
        ("core.autocrlf", "true"),
    ] {
        project.git(&["config", "--global", key, value]);
    }
    project.write("README.md", "# Sample\r\n");
    project.write("cart.py", FAULTY.replace('\n', "\r\n"));
    let styled = project.review(&["--no-cache"]).json(0);
    assert_eq!(styled["findings"], plain["findings"]);
    let requests = server.requests();
    assert_eq!(listings(&requests[0]), listings(&requests[1]));
}

#[test]
fn a_review_never_writes_the_index() {
    let server = spotter();
    let project = faulty_cart(&server);
    // The same content with another time is what makes git want to refresh the index.
    let readme = fs::File::options().write(true).open(project.root.join("README.md")).unwrap();
    readme.set_modified(std::time::UNIX_EPOCH).unwrap();
    let index = || fs::read(project.root.join(".git/index")).unwrap();
    let before = index();
    for scope in [&[][..], &["--staged"], &["--branch"], &["--commit=HEAD"]] {
        project.review(scope).json(0);
    }
    assert_eq!(index(), before);
    project.write(".git/index.lock", "");
    assert_eq!(places(&project.review(&[]).json(0)), ["cart.py:2"]);
}
