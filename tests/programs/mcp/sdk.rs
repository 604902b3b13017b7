//! The official TypeScript clients, for the stateless protocol and for the one before it.

use support::mcp::http::{Listener, TOKEN};
use support::project::{Project, Run, binary};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/mcp/sdk.cjs");

fn drive(project: &Project, sdk: &str, target: &str) {
    let run =
        Run::of(project.command("mcp-node").args([SCRIPT, sdk, target]).env("TOKEN", TOKEN), "");
    assert_eq!((run.code, run.stdout.as_str()), (0, "done\n"), "{sdk}: {}", run.stderr);
    assert_eq!(project.read("a.txt"), "hello\n");
}

#[test]
fn over_stdio() {
    for sdk in ["current", "earlier"] {
        drive(&Project::with(&[]), sdk, binary());
    }
}

#[test]
fn over_http() {
    for sdk in ["current", "earlier"] {
        let project = Project::with(&[]);
        let listener = Listener::start(&project, Some(TOKEN));
        drive(&project, sdk, &format!("http://{}/mcp", listener.address));
    }
}
