//! What the workflow of `secondlook install heal` needs besides the others': the workflows that it
//! follows, and the command that it heals.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::workflows::WorkflowArguments;
use base::secrets::redact;
use base::store;
use base::text::Text;

const COMMAND_VARIABLE: &str = "SECONDLOOK_HEAL_COMMAND";

/// The arguments of `install heal`.
#[derive(Args)]
pub struct HealWorkflowArguments {
    /// The command to heal; by default, what the CI variable SECONDLOOK_HEAL_COMMAND holds
    #[arg(value_name = "COMMAND", last = true)]
    #[expect(clippy::doc_markdown, reason = "it is help text")]
    command: Vec<String>,
    /// The name of a workflow whose failures it answers; by default, all that are there
    #[arg(long, value_name = "NAME")]
    workflow: Vec<String>,
    #[command(flatten)]
    pub common: WorkflowArguments,
}

impl HealWorkflowArguments {
    /// The values for the template. `folder` holds the repository's other workflows.
    pub fn values(&self, folder: &Path) -> Result<Vec<(&'static str, String)>> {
        let mut command = shlex::try_join(self.command.iter().map(String::as_str))?;
        ensure!(
            !self
                .command
                .iter()
                .any(|word| word.contains("${{") || word.contains(char::is_control)),
            "the command has `${{{{` or a line break, which CI would read as its own; put it in a script"
        );
        ensure!(
            redact(&command) == command,
            "the command holds a credential, and the workflow will be committed"
        );
        let mut variable = String::new();
        if self.command.is_empty() {
            command = format!(
                "sh -c \"${{{COMMAND_VARIABLE}:?set this variable to the command to heal}}\""
            );
            variable = format!("{COMMAND_VARIABLE}: ${{{{ vars.{COMMAND_VARIABLE} }}}}");
        }
        let workflows = json!(self.workflows(folder)).to_string();
        Ok(vec![("command", command), ("command_variable", variable), ("workflows", workflows)])
    }

    /// What the user has yet to do about the command.
    pub fn next_step(&self) -> Option<String> {
        self.command.is_empty().then(|| {
            format!(
                "Set the repository variable {COMMAND_VARIABLE} to the command to heal, such as \
                 `npm test`. `secondlook install heal -- COMMAND` puts it in the file."
            )
        })
    }

    fn workflows(&self, folder: &Path) -> Vec<String> {
        let mut names = self.workflow.clone();
        if names.is_empty() {
            let files = folder.read_dir().into_iter().flatten().flatten();
            names.extend(files.filter_map(|file| workflow_name(&file.path())));
            names.retain(|name| !name.starts_with("secondlook "));
            names.sort();
        }
        if names.is_empty() { vec!["CI".to_owned()] } else { names }
    }
}

/// The `name` at the top level of a workflow's file, or else its path, which is then its name.
fn workflow_name(file: &Path) -> Option<String> {
    let extension = file.extension()?.to_ascii_lowercase();
    let bytes =
        store::read_small(file).ok()?.filter(|_| extension == "yml" || extension == "yaml")?;
    let text = Text::decode(&bytes)?;
    let value = text.lines().find_map(|line| line.strip_prefix("name:")).unwrap_or_default().trim();
    let name = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
        Some(_) => value.split(" #").next()?.trim(),
        None => file.strip_prefix(file.ancestors().nth(3)?).ok()?.to_str()?,
    };
    Some(name.to_owned())
}
