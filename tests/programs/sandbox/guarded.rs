//! Secrets, which not even a search of every folder finds.

use std::os::unix::fs::symlink;

use support::mcp::Mcp;
use support::mcp::commands::text;
use support::project::Project;
use support::sandbox::{in_each_sandbox, script};
use support::scripts::*;

#[test]
fn no_secret_can_be_read_under_any_name() {
    in_each_sandbox(|_| {
        let tracked = format!("NOTE=private\nTOKEN={}\n", github_token());
        let project = Project::with(&[(".env.ci", &tracked), (".gitignore", "build/\n")]);
        for file in
            [".env", "build/.ENV.local", "vendor/acme/.env", "local", ".git/secondlook/saved"]
        {
            project.write(file, "K=private\n");
        }
        symlink("local", project.root.join(".env.local")).unwrap();
        project.git(&[
            "config",
            "http.https://example.com/.extraheader",
            "AUTHORIZATION: basic private",
        ]);
        let lines = format!(
            "cat README.md .env .env.ci .env.local build/.ENV.local vendor/acme/.env .git/config .git/secondlook/saved
             cat {0}/.env; ln {0}/.env linked; cat linked; grep -r K=priv . {0}",
            project.root.display()
        );
        let result = script(&project, &mut Mcp::start(&project, &[]), &lines);
        assert_has(text(&result["stdout"]), &["# Sample"]);
        assert_lacks(text(&result["stdout"]), &["private"]);
    });
}
