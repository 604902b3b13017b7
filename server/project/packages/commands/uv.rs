//! uv's commands. Locking and installing are two, so that each can be kept from building.

use anyhow::{Result, bail};

use super::{Action, Commands, Order, Steps};
use crate::project::packages::invalid;

impl Commands<'_> {
    pub(super) fn uv(&self, order: &Order<'_>, names: &[String]) -> Result<Steps> {
        let line = match order.action {
            Action::List => "tree --frozen --universal --depth=1",
            Action::Why => "tree --frozen --universal --invert --package=NAME",
            Action::Audit | Action::Outdated => {
                bail!(invalid("this action is not supported for uv"))
            }
            Action::Install => "lock",
            Action::Add if order.is_dev => "add --no-sync --dev NAME",
            Action::Add => "add --no-sync NAME",
            Action::Update if names.is_empty() => "lock --upgrade",
            Action::Update => "lock --upgrade-package=NAME",
            Action::Remove if order.is_dev => "remove --no-sync --dev NAME",
            Action::Remove => "remove --no-sync NAME",
        };
        let (is_change, builds) =
            (order.action.is_change(), if self.runs_scripts { "" } else { "--no-build" });
        let mut tasks =
            vec![self.without_builds(self.task(&format!("{line} {builds}"), names, is_change)?)];
        if is_change && !order.is_on_paper {
            let environment =
                self.project.dependency_folder(self.root()).unwrap_or_default().under(self.root());
            // The sync brings back any that another package still needs.
            if order.action == Action::Remove && environment.exists() {
                let mut task = self.task("pip uninstall NAME", names, false)?;
                task.words.push(format!("--python={}", environment.display()));
                tasks.push(task);
            }
            // Installing the project itself runs its build, and an exact sync would take it out.
            let own = if self.runs_scripts { "" } else { "--no-install-local" };
            let sync = format!("sync --frozen --no-compile-bytecode --inexact {builds} {own}");
            tasks.push(self.without_builds(self.task(&sync, names, true)?));
        }
        Ok(Steps { tasks, notes: Vec::new() })
    }
}
