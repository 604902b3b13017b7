//! `secondlook install claude` and its like: the hooks that review a coding agent's work.

use anyhow::Result;
use clap::Args;

use crate::cli::Invocation;
use engine::stop_hook::HookFile;
use engine::stop_hook::agents::HookedAgent;
use repo::git::Repository;

/// The arguments of `install claude`, `codex`, `gemini`, `cursor` and `copilot`.
#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct StopHookArguments {
    /// Use your own settings for the agent, which hold in every repository
    #[arg(long)]
    user: bool,
    /// Have the hook ask no model
    #[arg(long)]
    no_model: bool,
    /// Take the hooks out again
    #[arg(long, conflicts_with_all = ["no_model", "print"])]
    remove: bool,
    /// Print the hooks, and write nothing
    #[arg(long)]
    print: bool,
}

/// Adds or removes the hooks, and returns a message. With `--print`, it only returns their JSON.
pub async fn install(
    invocation: &Invocation,
    agent: &'static HookedAgent,
    arguments: &StopHookArguments,
) -> Result<String> {
    if arguments.print {
        return Ok(HookFile::sample(agent, arguments.no_model)?.trim_end().to_owned());
    }
    let file = if arguments.user {
        HookFile::of_user(agent)?
    } else {
        let repository = Repository::discover(&invocation.folder()?).await?;
        HookFile::in_repository(agent, &repository.root)?
    };
    let path = file.path.display();
    if arguments.remove {
        return Ok(if file.remove()? {
            format!("Removed secondlook's hooks from {path}.")
        } else {
            format!("{path} has no hook of secondlook's.")
        });
    }
    let mut lines = vec![if file.install(arguments.no_model)? {
        format!("Wrote secondlook's hooks to {path}.")
    } else {
        format!("The hooks in {path} are already in place.")
    }];
    let reviewer = if arguments.no_model {
        "with no model"
    } else {
        "with your model if you have one, which `secondlook doctor` shows"
    };
    lines.push(format!("They review the work of {} before it stops, {reviewer}.", agent.name));
    if !arguments.user {
        lines.push("If you commit the file, they run for everyone who uses it.".to_owned());
    }
    lines.push("Still to do:".to_owned());
    if !engine::stop_hook::is_on_path() {
        lines.push("- Put secondlook on PATH, where the agent looks for it.".to_owned());
    }
    if file.disables_hooks() {
        lines.push("- Take `disableAllHooks` out of the file.".to_owned());
    }
    lines.push(format!("- {}", agent.next_step));
    Ok(lines.join("\n"))
}
