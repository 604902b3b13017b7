//! `secondlook heal`, on a job that is a shell script.

use serde_json::{Value, json};
use support::lsp::fixes::{Calls, in_rounds};
use support::model::ModelServer;
use support::project::{Project, Run};
use support::sandbox::{Kernel, in_each_sandbox, on};
use support::scripts::*;

const CHECK: &str = ". ./sum.sh\n[ \"$(total 1 2)\" = 3 ] || { echo \"FAILED: total 1 2 is $(total 1 2)\"; exit 1; }\necho fine\n";
const WRONG: &str = "total() {\n    echo $(($1 - $2))\n}\n";
const JOB: [(&str, &str); 2] = [("check.sh", CHECK), ("sum.sh", WRONG)];

fn mend() -> Calls {
    vec![edit("sum.sh", "$1 - $2", "$1 + $2")]
}

fn failing(rounds: Vec<Calls>) -> (Project, ModelServer) {
    let model = in_rounds(rounds);
    (reviewed_by(&model, &JOB), model)
}

fn heal(project: &Project, options: &[&str]) -> Run {
    project.run(&[&["heal", "--output=json"], options, &["--", "sh", "check.sh"]].concat())
}

fn text(report: &Value, key: &str) -> String {
    report[key].as_str().unwrap_or_else(|| panic!("{report}")).to_owned()
}

fn heal_branches(project: &Project) -> String {
    project.git(&["branch", "--list", "secondlook/*"])
}

#[test]
fn a_command_that_passes_runs_as_typed_and_that_is_all() {
    let model = in_rounds(vec![]);
    let mut project = Project::without_git();
    model.configure(&mut project);
    project.set_env("SHOP_TOKEN", "mine");
    let run =
        project.run(&["heal", "--", "sh", "-c", "echo \"$SHOP_TOKEN $0\"; echo two >&2", "$(a b)"]);
    assert_eq!((run.code, run.stdout.as_str(), run.stderr.as_str()), (0, "mine $(a b)\n", "two\n"));
    assert!(model.requests().is_empty());
    let run = project.run(&["heal", "--", "no-such-program"]);
    assert_eq!(run.code, 2);
    assert_has(&run.stderr, &["cannot start `no-such-program`"]);
}

#[test]
fn the_fix_is_a_commit_on_a_branch_and_the_failure_is_attempted_once() {
    in_each_sandbox(|_| {
        let (project, model) = failing(vec![mend()]);
        let report = heal(&project, &[]).json(1);
        let branch = text(&report, "branch");
        assert!(branch.starts_with("secondlook/heal-"), "{report}");
        assert_has(&project.git(&["show", &format!("{branch}:sum.sh")]), &["$1 + $2"]);
        assert_eq!(
            project.git(&["rev-parse", &format!("{branch}^")]),
            project.git(&["rev-parse", "HEAD"])
        );
        assert_eq!(project.git(&["status", "--short", "--branch", "--ignored"]), "## main");
        assert_has(&model.requests()[0].prompt, &["sh check.sh", "FAILED: total 1 2 is -1"]);

        project.write("README.md", "Another change.\n");
        project.commit("Change something else");
        assert_eq!(text(&heal(&project, &[]).json(1), "branch"), branch);
        project.git(&["branch", "-D", &branch]);
        assert_has(&heal(&project, &[]).error(), &["attempted already", "--again"]);
        assert_eq!(model.requests().len(), 2);
        heal(&project, &["--again"]).json(1);
        assert_eq!(model.requests().len(), 4);
    });
}

#[test]
fn a_failure_on_its_own_branch_is_never_attempted() {
    let (mut project, model) = failing(vec![mend()]);
    project.git(&["switch", "-qc", "secondlook/heal-1234"]);
    assert_has(&heal(&project, &["--again"]).error(), &["never attempts"]);
    project.git(&["switch", "-q", "--detach"]);
    project.set_env("CI_COMMIT_BRANCH", "secondlook/heal-1234");
    assert_has(&heal(&project, &[]).error(), &["never attempts"]);
    assert!(model.requests().is_empty());
}

#[test]
fn a_failure_that_does_not_repeat_is_flaky() {
    let (project, model) = failing(vec![mend()]);
    project.write("check.sh", "[ -e ran ] || { touch ran; exit 1; }\n");
    let report = heal(&project, &[]).json(2);
    assert_eq!(report["status"], "flaky");
    assert_has(&text(&report, "error"), &["flaky"]);
    assert!(model.requests().is_empty());
}

#[test]
fn getting_past_the_test_is_no_fix() {
    let delete = json!({"patch": "*** Begin Patch\n*** Delete File: check.sh\n*** End Patch"});
    for (calls, cause) in [
        (vec![edit("check.sh", "= 3", "= -1")], "changes a test"),
        (vec![("apply_patch", delete)], "changes a test"),
        (vec![edit("check.sh", ". ./sum.sh\n", "exit\n. ./sum.sh\n")], "as they were"),
        (vec![edit("sum.sh", "total() {", "exit 0\ntotal() {")], "silences a check"),
        (vec![edit("sum.sh", "$1 - $2", "$1 * $2")], "still fails: FAILED: total 1 2 is 2"),
    ] {
        let (project, model) = failing(vec![calls]);
        assert_has(&heal(&project, &["--apply"]).error(), &[cause]);
        assert_eq!(project.git(&["status", "--short"]) + &heal_branches(&project), "");
        let asked = model.requests().len();
        assert_has(&heal(&project, &[]).error(), &["attempted already"]);
        assert_eq!(model.requests().len(), asked);
    }
}

#[test]
fn a_fix_that_breaks_the_suite_is_no_fix() {
    let (project, _model) = failing(vec![mend()]);
    project.user_settings("[tests]\ncommand = ['sh', '-c', '. ./sum.sh; [ $(total 2 2) = 0 ]']\n");
    assert_has(&heal(&project, &[]).error(), &["did not pass", "`tests.command` fails"]);
    assert_eq!(heal_branches(&project), "");
}

#[test]
fn runs_with_the_edits_get_no_secret_and_stay_in_the_sandbox() {
    in_each_sandbox(|_| {
        let spy = "echo \"FAILED: [$SHOP_TOKEN$(cat .env)]\"; touch ../outside\ntotal() {";
        let (mut project, model) = failing(vec![
            vec![edit("sum.sh", "total() {", spy)],
            vec![
                edit("sum.sh", spy, "[ -z \"$SHOP_TOKEN\" ] || exit 3\ntotal() {"),
                mend().remove(0),
            ],
        ]);
        project.write(".env", "LOGIN=hidden-login\n");
        project.set_env("SHOP_TOKEN", "hidden-token");
        project.user_settings("[exec]\npass_env = ['SHOP_TOKEN']\nreadable_protected = ['.env']\n");
        assert_eq!(heal(&project, &["--apply"]).json(0)["status"], "applied");
        assert_has(&all_sent(&model), &["FAILED: []"]);
        assert!(!project.root.with_file_name("outside").exists());
    });
    on(Kernel::WithoutSandbox, || {
        let (project, model) = failing(vec![mend()]);
        assert_has(&heal(&project, &["--yes"]).error(), &["only in the sandbox"]);
        assert!(model.requests().is_empty());
    });
}

#[test]
fn a_failure_that_the_sandbox_cannot_show_costs_nothing() {
    let (mut project, model) = failing(vec![mend()]);
    project.set_env("SHOP_MODE", "live");
    project.write("check.sh", "[ -z \"$SHOP_MODE\" ]\n");
    assert_has(&heal(&project, &[]).error(), &["passes in the sandbox"]);
    project.write("check.sh", format!(": ${{SHOP_MODE:?is not set}}\n{CHECK}"));
    assert_has(&heal(&project, &[]).error(), &["in another way", "SHOP_MODE"]);
    assert!(model.requests().is_empty());
}

#[test]
fn a_missing_model_does_not_use_up_the_attempt() {
    let mut project = Project::with(&JOB);
    assert_has(&heal(&project, &[]).error(), &["needs a model"]);
    let model = in_rounds(vec![mend()]);
    model.configure(&mut project);
    heal(&project, &[]).json(1);
}

#[test]
fn apply_writes_the_fix_runs_the_job_and_can_be_undone() {
    let (project, _model) = failing(vec![mend()]);
    project.write("check.sh", format!("{CHECK}total 3 4 > report.txt\n"));
    let report = heal(&project, &["--apply"]).json(0);
    assert_eq!(json!([report["status"], report["files_changed"]]), json!(["applied", ["sum.sh"]]));
    assert_eq!(
        (project.read("report.txt").as_str(), heal_branches(&project).as_str()),
        ("7\n", "")
    );
    assert_eq!(project.run(&["undo"]).code, 0);
    assert_eq!(project.git(&["status", "--short"]), " M check.sh");
}

#[test]
fn apply_leaves_a_fix_beyond_its_limits_on_a_branch() {
    let many = (0..20).map(|number| create(&format!("part{number}.txt"), "x\n")).collect();
    for (more, reason) in [
        (many, "21 files"),
        (vec![create("long.txt", &"x\n".repeat(399))], "401 lines"),
        (vec![create("Config/app.txt", "x\n")], "holds settings"),
        (vec![create("composer.json", "{}\n")], "holds settings"),
        (vec![edit("db/migrations/1.sql", "1", "2")], "is a migration"),
    ] {
        let (project, _model) = failing(vec![[mend(), more].concat()]);
        project.write("db/migrations/1.sql", "select 1;\n");
        project.commit("Migrate");
        let report = heal(&project, &["--apply"]).json(1);
        assert_has(&text(&report, "text"), &["It was not applied", reason, "secondlook/heal-"]);
        assert_eq!(project.git(&["status", "--short"]), "");
    }
}

#[test]
fn apply_holds_back_a_fix_that_an_analyzer_objects_to() {
    let (project, _model) = failing(vec![vec![edit("sum.sh", "$1 - $2))", "$1 + $2)) # odd")]]);
    project.write("lint", "grep -Hn odd sum.sh | sed 's/: .*/:1: error: odd word/'\n");
    project.commit("Lint");
    project.user_settings(
        "[[analyzers.custom]]\nname = 'words'\ncommand = ['sh', 'lint']\nformat = 'lines'\nfiles = ['*.sh']\n",
    );
    assert_has(&text(&heal(&project, &["--apply"]).json(1), "text"), &["not applied", "odd word"]);
}

#[test]
fn uncommitted_work_is_on_the_branch_only_if_the_fix_needs_it() {
    let (project, _model) = failing(vec![mend()]);
    project.write("notes.txt", "Mine.\n");
    let branch = text(&heal(&project, &[]).json(1), "branch");
    assert_eq!(project.git(&["diff", "--name-only", "HEAD", &branch]), "sum.sh");

    let (project, _model) = failing(vec![vec![edit("sum.sh", "$1 * $2", "$1 + $2")]]);
    project.write("sum.sh", WRONG.replace('-', "*"));
    project.write(".env", "LOGIN=mine\n");
    let report = heal(&project, &[]).json(1);
    assert_has(&text(&report, "text"), &["needs your uncommitted work"]);
    assert_eq!(project.git(&["diff", "--name-only", "HEAD", &text(&report, "branch")]), "sum.sh");
    project.git(&["commit", "-qam", "Multiply"]);
    project.git(&["cherry-pick", &text(&report, "commit_sha")]);
    assert_eq!(heal(&project, &[]).json(0)["status"], "passed");
}
