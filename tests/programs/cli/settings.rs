//! The settings' schema in a real validator, and completions in a real shell.

use support::project::Project;

/// Prints the keys that each document of its input fails on.
const VALIDATOR: &str = "
const check = new (require('ajv'))({allErrors: true}).compile(require(process.argv[1]));
for (const settings of JSON.parse(require('fs').readFileSync(0, 'utf8'))) {
  if (!check(settings)) console.log(check.errors.map((it) => it.params.additionalProperty ?? it.dataPath).join(' '));
}";

#[test]
fn the_json_schema_takes_the_manuals_examples_and_marks_mistakes() {
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let pages = docs.read_dir().unwrap().map(|entry| entry.unwrap().path());
    // Cases for `eval` are TOML too.
    let pages = pages.filter(|it| it.extension().is_some_and(|it| it == "md"));
    let pages = pages.filter(|it| !it.ends_with("evaluation.md"));
    let manual: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let examples = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    // So is Helix's own configuration.
    let is_for_helix = |it: &str| it.starts_with("[language-server.") || it.starts_with("[editor.");
    let examples = examples.filter(|it| !is_for_helix(it));
    let mistakes = "[model]\nprovider = 'opnai'\nnmae = 'x'\n[limits]\nagent_steps = 'many'";
    let documents: Vec<toml::Value> =
        examples.chain([mistakes]).map(|it| toml::from_str(it).unwrap()).collect();
    assert!(documents.len() > 5);
    let mut command = Project::without_git().command("sarif-node");
    command.current_dir(&docs).args(["-e", VALIDATOR]).arg(docs.join("settings.schema.json"));
    let run = support::project::Run::of(&mut command, &serde_json::json!(documents).to_string());
    assert_eq!(run.stdout, "nmae .model.provider .limits.agent_steps\n", "{}", run.stderr);
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::without_git();
    let script = project.run(&["completions", "bash"]).stdout;
    let complete = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let (place, last, before) =
            (words.len() - 1, words[words.len() - 1], words[words.len() - 2]);
        let ask = format!(
            "COMP_WORDS=({line}) COMP_CWORD={place}; _secondlook secondlook {last} {before}; echo \"${{COMPREPLY[*]}}\""
        );
        support::project::Run::of(&mut project.command("bash"), &format!("{script}\n{ask}")).stdout
    };
    assert_eq!(complete("secondlook up"), "upgrade\n");
    assert_eq!(complete("secondlook review --fail"), "--fail-on\n");
}
