//! A virtual environment that a command makes in a copy.

use support::mcp::Mcp;
use support::mcp::commands::run;
use support::project::Project;
use support::sandbox::{Kernel, on};
use support::scripts::*;

#[test]
fn a_new_virtual_environment_works_in_the_users_folder() {
    on(Kernel::WithoutNamespaces, || {
        let project = Project::with(&[]);
        assert_eq!(
            run(&mut Mcp::start(&project, &[]), "python3 -m venv --without-pip .venv")["exit_code"],
            0
        );
        let activate = project.read(".venv/bin/activate");
        assert_has(&activate, &[&format!("{}/.venv", project.root.display())]);
        assert_lacks(&activate, &["checkouts"]);
    });
}
