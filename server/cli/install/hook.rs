//! `secondlook install hook`: a git hook that reviews what is about to be pushed.

use anyhow::{Result, ensure};
use clap::Args;

use super::create;
use crate::cli::Invocation;
use engine::review::FailOn;
use repo::git::Repository;

/// The arguments of `install hook`.
#[derive(Args)]
pub struct HookArguments {
    /// Stop a push on a finding this serious: critical, warning or suggestion; or on one that is proven
    #[arg(long, value_name = "LEVEL", default_value = "critical")]
    fail_on: FailOn,
    /// Have the hook run only the checks
    #[arg(long)]
    no_model: bool,
    /// Print the hook, and write nothing
    #[arg(long)]
    print: bool,
}

/// Writes the pre-push hook and returns a message. With `--print`, it only returns the script.
pub async fn install(invocation: &Invocation, arguments: &HookArguments) -> Result<String> {
    ensure!(
        !arguments.no_model || arguments.fail_on != FailOn::Proven,
        "--fail-on proven needs a model to write the tests; leave out --no-model"
    );
    let (extra, needs) = if arguments.no_model {
        (" --no-model", "secondlook on PATH")
    } else {
        ("", "secondlook on PATH and a model, which `secondlook doctor` checks")
    };
    let flags = format!("--fail-on {}{extra}", arguments.fail_on.name());
    // A checkout on Windows may have given the template line endings that a shell cannot read.
    let script = include_str!("templates/pre-push").replace('\r', "").replace("@flags@", &flags);
    if arguments.print {
        return Ok(script.trim_end().to_owned());
    }
    let hooks = Repository::discover(&invocation.folder()?).await?.hooks().await?;
    let path = hooks.folder.join("pre-push");
    let created = create(&path, &script)?;
    #[cfg(unix)]
    std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let global_note = if hooks.is_global {
        "\nYour global core.hooksPath names that folder, so the hook runs in all of your repositories."
    } else {
        ""
    };
    Ok(format!(
        "{created}{global_note}\nIt runs `secondlook review {flags}` on what you push, and needs {needs}.\n\
         `git push --no-verify` skips it."
    ))
}
