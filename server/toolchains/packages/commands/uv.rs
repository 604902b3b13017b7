//! uv's commands. Locking and installing are two, so that each can be kept from building.

use anyhow::{Result, bail};

use super::{PackageAction, PackageCommands, PackageRequest, PackageSteps};
use crate::packages::invalid;

/// uv replaces an environment whose Python has another version than it was made with.
const SAME_VERSION: &str = r"import re, sys
made = re.search(r'(?m)^version\w* *= *(\d+(\.\d+){,2})', open(sys.argv[1]).read())
if made and not ('%d.%d.%d.' % sys.version_info[:3]).startswith(made[1] + '.'):
    sys.exit('uv would replace this environment, whose Python has changed; the user must run `uv sync`')";

impl PackageCommands<'_> {
    /// uv's commands for a request.
    pub(super) fn uv(
        &self,
        request: &PackageRequest<'_>,
        names: &[String],
    ) -> Result<PackageSteps> {
        let line = match request.action {
            PackageAction::List => "tree --frozen --universal --depth=1",
            PackageAction::Why => "tree --frozen --universal --invert --package=NAME",
            PackageAction::Audit | PackageAction::Outdated => {
                bail!(invalid("this action is not supported for uv"))
            }
            PackageAction::Install => "lock",
            PackageAction::Add if request.is_dev => "add --no-sync --dev NAME",
            PackageAction::Add => "add --no-sync NAME",
            PackageAction::Update if names.is_empty() => "lock --upgrade",
            PackageAction::Update => "lock --upgrade-package=NAME",
            PackageAction::Remove if request.is_dev => "remove --no-sync --dev NAME",
            PackageAction::Remove => "remove --no-sync NAME",
        };
        let is_change = request.action.is_change();
        let builds = if self.runs_scripts { "" } else { "--no-build" };
        let mut tasks =
            vec![self.without_builds(self.task(&format!("{line} {builds}"), names, is_change)?)];
        if is_change && !request.lockfile_only {
            let environment =
                self.project.dependency_folder(self.root()).unwrap_or_default().under(self.root());
            // Unless it is told to use this very Python, uv replaces an environment that it cannot
            // start or that does not suit the project.
            let settings = environment.join("pyvenv.cfg");
            let python = settings.is_file().then(|| format!("--python={}", environment.display()));
            if let Some(python) = &python {
                let words =
                    [python, "python", "-I", "-S", "-c", SAME_VERSION, &settings.to_string_lossy()];
                let words = words.map(str::to_owned);
                tasks.insert(0, self.task("run --no-project NAME", &words, false)?);
            }
            // The sync brings back any that another package still needs.
            if request.action == PackageAction::Remove && environment.exists() {
                let mut task = self.task("pip uninstall NAME", names, false)?;
                task.words.push(format!("--python={}", environment.display()));
                tasks.push(task);
            }
            // Installing the project itself runs its build, and an exact sync would take it out.
            let own = if self.runs_scripts { "" } else { "--no-install-local" };
            let sync = format!("sync --frozen --no-compile-bytecode --inexact {builds} {own} NAME");
            tasks.push(self.without_builds(self.task(&sync, python.as_slice(), true)?));
        }
        Ok(PackageSteps { tasks, notes: Vec::new() })
    }
}
