//! Real test suites in the sandbox: what they may read, and what is said when they are blocked.

use support::mcp::Mcp;
use support::project::Project;
use support::sandbox::{in_each_sandbox, script};

#[test]
fn a_tracked_file_with_no_secret_is_readable_unless_the_settings_protect_it() {
    in_each_sandbox(|_| {
        let project = Project::with(&[(".env.test", "PORT=3000\r\n"), ("people.csv", "Ada\n")]);
        project.user_settings("paths.protected = ['people.csv']\n");
        project.write(".env.local", "PORT=4000\n");
        let lines = "cat .env.test .env.local people.csv; echo PORT=1 >.env.test";
        assert_eq!(
            script(&project, &mut Mcp::start(&project, &[]), lines)["stdout"],
            "PORT=3000\r\n"
        );
        assert_eq!(project.read(".env.test"), "PORT=3000\r\n");
    });
}
