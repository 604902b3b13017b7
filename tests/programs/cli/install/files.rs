//! Workflows and hooks, held to their linters.

use support::install::install;
use support::project::{Project, Run, checkout};

#[test]
fn the_workflows_pass_actionlint_and_the_hook_passes_shellcheck() {
    let local =
        ["--provider=ollama", "--model=a \"b\": #c", "--source=https://forge.test/tools/it"];
    for (forge, options) in [("github", &[][..]), ("github", &local), ("gitea", &[])] {
        let project = Project::with(&[]);
        for purpose in ["review", "respond", "heal"] {
            install(&project, &[&[purpose, "--forge", forge], options].concat());
            let path = format!(".{forge}/workflows/secondlook-{purpose}.yml");
            let run = Run::of(project.command("actionlint").arg(&path), "");
            assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
            assert_eq!(project.read(&path).contains("contents: write"), purpose != "review");
        }
    }
    let project = Project::with(&[]);
    let run =
        Run::of(project.command("shellcheck").arg("-"), &install(&project, &["hook", "--print"]));
    assert_eq!(run.code, 0, "{}", run.stdout);
}

#[test]
fn our_own_release_workflow_passes_actionlint() {
    assert_passes_actionlint("release.yml");
}

#[test]
fn our_own_ci_workflow_passes_actionlint() {
    assert_passes_actionlint("ci.yml");
}

#[track_caller]
fn assert_passes_actionlint(name: &str) {
    let workflow = checkout().join(".github/workflows").join(name);
    let run = Run::of(Project::without_git().command("actionlint").arg(workflow), "");
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}
