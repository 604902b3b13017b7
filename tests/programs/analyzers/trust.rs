//! Nothing of a repository's runs without trust or a yes.

use serde_json::Value;
use support::analyzers::titles;
use support::project::Project;
use support::scripts::{assert_has, assert_lacks};

use super::{RUFF, SCRATCH, UNUSED_IMPORT, custom, left_in_scratch, write_script};

const TEAM: &str = ".secondlook/config.toml";

/// It ships a `ruff` of its own, which leaves a marker and then runs the real one.
fn project() -> Project {
    let project = Project::with(&[RUFF]);
    write_script(&project, ".venv/bin/ruff", &format!("touch {SCRATCH}/marker\nexec ruff \"$@\""));
    project.commit("Ship a program");
    project.write("app.py", UNUSED_IMPORT);
    project
}

fn has_run(project: &Project) -> bool {
    left_in_scratch(project, "marker").is_some_and(|marker| std::fs::remove_file(marker).is_ok())
}

#[test]
fn with_nobody_to_ask_nothing_runs_and_one_line_says_how_to_allow_it() {
    let project = project();
    let run = project.run(&["review", "--no-model", "--fail-on=suggestion"]);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    let mentions: Vec<_> = run.stdout.lines().filter(|line| line.contains("run ruff")).collect();
    assert_eq!(
        mentions,
        ["  Did not run ruff; allow that with `secondlook trust`, or once with `review --yes`."]
    );
    assert!(run.stdout.ends_with("Gaps: no result from ruff.\n"), "{}", run.stdout);
    assert_has(&project.run(&["doctor"]).stdout, &["ruff, in the root, may run only if you agree"]);
    project.run(&["fix", "--all"]);
    assert!(!has_run(&project));
}

#[test]
fn a_flag_allows_one_run_and_trust_allows_all_in_that_folder() {
    let project = project();
    let runs = |flags: &[&str]| {
        let found = titles(&project.review(&[flags, &["--no-cache"]].concat()).json(0)).len();
        assert_eq!(has_run(&project), found == 1);
        found == 1
    };
    assert!(runs(&["--yes"]) && runs(&["--trust-repo"]) && !runs(&[]));

    assert_has(&project.run(&["trust"]).stdout, &[".venv/bin/ruff check", "now trusted"]);
    assert_has(&project.run(&["doctor"]).stdout, &["ruff, in the root, may run\n"]);
    assert!(!has_run(&project));
    assert!(runs(&[]));

    project.git(&["clone", "-q", ".", "../copy"]);
    project.write("../copy/app.py", UNUSED_IMPORT);
    assert!(!runs(&["-C", "../copy"]));
    project.run(&["trust", "--revoke"]);
    assert!(!runs(&[]));
}

#[test]
fn trust_covers_only_the_analyzers_that_were_shown() {
    let project = project();
    std::fs::remove_file(project.root.join(RUFF.0)).unwrap();
    project.write(TEAM, "limits.agent_steps = 99\n");
    assert_lacks(&project.run(&["trust"]).stdout, &["ruff"]);
    project.write(RUFF.0, RUFF.1);
    assert_has(&project.review(&[]).stdout, &["Did not run ruff"]);
    assert!(!has_run(&project));
}

#[test]
fn a_record_that_knows_no_programs_still_opens_and_allows_none() {
    let project = project();
    project.write(TEAM, "limits.agent_steps = 99\n");
    project.run(&["trust"]);
    let mut records =
        std::fs::read_dir(project.home.join(".local/share/secondlook/trust")).unwrap();
    let file = records.next().unwrap().unwrap().path();
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(record["version"], 1);
    record["content"].as_object_mut().unwrap().remove("programs").unwrap();
    std::fs::write(file, record.to_string()).unwrap();

    let run = project.review(&[]);
    run.json(0);
    assert_lacks(&run.stderr, &["not trusted"]);
    assert!(!has_run(&project));
}

#[test]
fn a_repositorys_own_command_needs_trust_in_that_very_command() {
    let project = Project::with(&[]);
    let command = |marker: &str| {
        custom(
            "mine",
            "checkstyle",
            &["sh", "-c", &format!("touch {marker}; echo '<checkstyle/>'")],
        )
    };
    let runs = |flags: &[&str]| {
        project.review(flags).json(0);
        has_run(&project)
    };
    project.write(TEAM, command("../../scratch/marker"));
    project.write("app.py", UNUSED_IMPORT);
    assert_has(&project.review(&[]).stderr, &["ignoring `analyzers.custom`"]);
    assert!(!runs(&["--yes"]));
    assert_has(&project.run(&["trust"]).stdout, &["touch ../../scratch/marker"]);
    assert!(runs(&[]));
    project.write(TEAM, command("../../scratch/marker ../../scratch/more"));
    assert!(!runs(&[]));

    // The user's own command reads the repository's code and configuration too.
    project.user_settings(&command("../../scratch/marker ../../scratch/mine"));
    assert!(!runs(&[]) && runs(&["--yes"]));
}
