//! What a review's analyzer can reach.

use std::net::TcpListener;

use support::analyzers::titles;
use support::sandbox::{in_each_sandbox, linted_by};

#[test]
fn a_trusted_analyzer_changes_and_reaches_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let outside = tempfile::tempdir().unwrap();
    let lines = format!(
        r#"touch {}/made; true >data/rows; cat data/rows .env data/../.env
        python3 -c 'import socket; socket.create_connection(("127.0.0.1", {port}))'"#,
        outside.path().display()
    );
    let review = |settings: &str| {
        let project = linted_by(&lines);
        project.user_settings(settings);
        project.write("data/rows", "rows");
        // A folder this large is linked into the copy, and so is the user's own.
        project.write("data/large", vec![0; 33 << 20]);
        project.write(".env", "private");
        project.run(&["trust"]);
        let report = project.review(&["--no-model"]).json(0);
        assert_eq!(project.read("data/rows"), "rows");
        (titles(&report).concat(), outside.path().join("made").exists(), listener.accept().is_ok())
    };
    in_each_sandbox(|_| assert_eq!(review(""), ("said rows".to_owned(), false, false)));
    assert_eq!(review("exec.sandbox = 'off'"), ("said".to_owned(), true, true));
}
