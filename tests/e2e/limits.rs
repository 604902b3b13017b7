//! Each limit's refusal, at each way in. The program has less memory than a huge input has bytes,
//! so it would die if it loaded that first.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};
use support::http::Listener;
use support::lsp::Client;
use support::mcp::Mcp;
use support::mcp::http::{self, TOKEN};
use support::model::{Answer, Delivery, ModelServer};
use support::project::{Project, binary};
use support::scripts::{FAULTY, SOUND, assert_has, calling, create, faulty_cart, results, spot};

const MEMORY: usize = 256 << 20;
const HUGE: usize = MEMORY + (1 << 20);
const MESSAGE_LIMIT: &str = "`limits.message_bytes` is 67108864";

fn capped(mut project: Project) -> Project {
    project.cap_memory(MEMORY);
    project
}

/// It starts as text, and the rest takes no room on disk.
fn write_huge(project: &Project, path: &str) {
    project.write(path, SOUND.repeat(500));
    let file = File::options().write(true).open(project.root.join(path)).unwrap();
    file.set_len(HUGE as u64).unwrap();
}

/// Sends [`HUGE`] bytes between `start` and `end`.
fn flood(output: &mut impl Write, start: &str, filler: &str, end: &str) -> io::Result<()> {
    output.write_all(start.as_bytes())?;
    let part = filler.repeat((1 << 20) / filler.len());
    (0..HUGE >> 20).try_for_each(|_| output.write_all(part.as_bytes()))?;
    output.write_all(end.as_bytes())
}

/// What the program prints when that is all of its stdin.
fn flooded(project: &Project, arguments: &[&str], start: &str, end: &str) -> String {
    let mut command = project.command(binary());
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It need not read to the end.
    drop(flood(&mut child.stdin.take().unwrap(), start, "x", end));
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

fn flooding_server(status: u16, start: &'static str, filler: &'static str) -> Listener {
    Listener::start(move |_, connection| {
        let head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n\r\n{start}");
        flood(connection, &head, filler, "")
    })
}

#[track_caller]
fn assert_names(refusal: &Value, phrase: &str) {
    assert_has(&refusal.to_string(), &[phrase]);
}

#[test]
fn too_many_changed_files() {
    let project = capped(Project::with(&[]));
    project.user_settings("limits.changed_files = 2\n");
    for path in ["a.py", "b.py", "c.py"] {
        write_huge(&project, path);
    }
    let refusal = "3 files changed, and `limits.changed_files` is 2";
    assert_has(&project.review(&[]).error(), &[refusal]);
    assert_names(&Client::start(&project).review()["error"], refusal);
    let error = Mcp::start(&project, &[]).fails("review_changes", json!({}), "REVIEW_UNFINISHED");
    assert_names(&error["message"], refusal);
}

#[test]
fn a_huge_file_on_disk_or_in_a_buffer() {
    let project = capped(Project::with(&[("big.py", SOUND), ("open.py", SOUND)]));
    write_huge(&project, "big.py");
    let refusal = &format!("{HUGE} bytes, and `limits.file_bytes` is 2097152");
    assert_has(&project.review(&["--no-model", "--fail-on=critical"]).error(), &[refusal]);

    let mut client = Client::start(&project);
    client.open("open.py", &"#".repeat(3 << 20));
    let skipped = client.review()["skipped"].take();
    assert_names(&skipped[0], refusal);
    assert_names(&skipped[1], "3145728 bytes, and `limits.file_bytes` is 2097152");

    let mut mcp = Mcp::start(&project, &[]);
    for (tool, arguments) in [
        ("read_file", json!({"path": "big.py"})),
        ("git_blame", json!({"path": "big.py"})),
        ("edit_file", json!({"path": "big.py", "old": "total", "new": "sum"})),
    ] {
        assert_names(&mcp.fails(tool, arguments, "OUTPUT_TOO_LARGE"), refusal);
    }
    assert_names(&mcp.ok("git_diff", json!({}))["warnings"], "limits.file_bytes");
}

#[test]
fn a_huge_file_in_git_is_skipped_but_still_reaches_an_analyzers_copy() {
    let project = capped(Project::with(&[]));
    write_huge(&project, "big.py");
    project.write("cart.py", SOUND);
    project.git(&["-c", "core.compression=0", "add", "-A"]);
    let script = format!("test $(wc -c < big.py) = {HUGE} && echo '<checkstyle/>'");
    project.user_settings(&format!(
        "[[analyzers.custom]]\nname = 'size'\nformat = 'checkstyle'\nfiles = ['*.py']\ncommand = {}\n",
        json!(["sh", "-c", script])
    ));
    let refusal = &format!("{HUGE} bytes, and `limits.file_bytes` is 2097152");
    assert_names(&project.review(&["--staged", "--no-model"]).json(0)["skipped"], refusal);
    project.git(&["commit", "-q", "-m", "Grow"]);
    assert_names(&project.review(&["--commit=HEAD", "--no-model"]).json(0)["skipped"], refusal);

    project.write("cart.py", FAULTY);
    project.git(&["add", "cart.py"]);
    // A gate fails if an analyzer does.
    project.review(&["--staged", "--no-model", "--yes", "--fail-on=critical"]).json(0);
    project.review(&["--no-model", "--yes", "--fail-on=critical"]).json(0);
}

#[test]
fn a_huge_file_in_place_of_settings_dismissals_or_an_edited_file() {
    let server = calling(vec![create("new.py", SOUND)]);
    let project = capped(faulty_cart(&server));
    let size = &format!("has {HUGE} bytes");
    assert_eq!(project.run(&["fix", "--error=It fails", "--yes"]).code, 0);
    write_huge(&project, "new.py");
    assert_has(&project.run(&["fix", "--undo", "--output=json"]).error(), &["new.py", size]);

    write_huge(&project, ".secondlook/dismissed.toml");
    let run = project.review(&["--no-model"]);
    run.json(0);
    assert_has(&run.stderr, &["dismissed findings are shown again", size]);
    for path in [".secondlook/config.toml", "../home/.config/secondlook/config.toml"] {
        write_huge(&project, path);
        assert_has(&project.review(&[]).error(), &["config.toml", size]);
        std::fs::remove_file(project.root.join(path)).unwrap();
    }
}

#[test]
fn a_long_read() {
    let project = capped(Project::with(&[("long.txt", &"é line\n".repeat(500))]));
    project.user_settings("limits.read_bytes = 500\n");
    let read = Mcp::start(&project, &[]).ok("read_file", json!({"path": "long.txt"}));
    assert_eq!(read["bytes_read"], 496);
    assert_names(&read["warnings"], "cut at 500 bytes, which is `limits.read_bytes`");
}

#[test]
fn a_large_edit() {
    let server = calling(vec![create("a.py", SOUND), create("b.py", SOUND)]);
    let project = capped(faulty_cart(&server));
    let mut mcp = Mcp::start(&project, &[]);
    let patch = format!("*** Begin Patch\n*** Add File: a\n+{}", "x".repeat(9 << 20));
    let error = mcp.fails("apply_patch", json!({"patch": patch}), "OUTPUT_TOO_LARGE");
    assert_names(&error, "`limits.patch_bytes` is 8388608");

    project.user_settings("limits.patch_bytes = 50\n");
    project.run(&["fix", "--error=It fails", "--yes"]);
    assert_has(&results(&server)[1], &["the edits have 84 bytes, and `limits.patch_bytes` is 50"]);
    assert_eq!(["a.py", "b.py"].map(|it| project.root.join(it).exists()), [true, false]);
}

#[test]
fn a_huge_message_from_an_editor() {
    let project = capped(Project::with(&[]));
    let (start, end) = (r#"{"jsonrpc":"2.0","id":7,"method":"a","params":{"b":""#, r#""}}"#);
    let start = format!("Content-Length: {}\r\n\r\n{start}", start.len() + HUGE + end.len());
    assert_has(&flooded(&project, &["lsp"], &start, end), &[MESSAGE_LIMIT, r#""id":7"#]);
}

/// As the TypeScript SDK orders a request's members.
const CALL: [&str; 2] =
    [r#"{"method":"tools/call","params":{"name":""#, "\"},\"jsonrpc\":\"2.0\",\"id\":77}\n"];

#[test]
fn a_huge_message_over_mcp_stdio() {
    let project = capped(Project::with(&[]));
    let mut mcp = Mcp::start(&project, &[]);
    flood(mcp.stdin.as_mut().unwrap(), CALL[0], "x", CALL[1]).unwrap();
    let refusal = mcp.receive();
    assert_eq!(json!([refusal["id"], refusal["error"]["code"]]), json!([77, -32600]));
    assert_names(&refusal, MESSAGE_LIMIT);
    mcp.ok("read_file", json!({"path": "README.md"}));

    assert_has(&flooded(&project, &["mcp"], "", ""), &[MESSAGE_LIMIT]);
}

#[test]
fn a_huge_message_over_mcp_http() {
    let project = capped(Project::with(&[]));
    let listener = http::Listener::start(&project, Some(TOKEN));
    let mut connection = TcpStream::connect(&listener.address).unwrap();
    let start = format!(
        "POST /mcp HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}\r\n\r\n{}",
        CALL.concat().len() + HUGE,
        CALL[0]
    );
    flood(&mut connection, &start, "x", CALL[1]).unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    assert_has(&answer, &[" 413 ", MESSAGE_LIMIT, r#""id":77"#]);
}

#[test]
fn a_huge_task_or_error_on_stdin() {
    let project = capped(Project::with(&[]));
    for arguments in [["run", "-", "--output=json"], ["fix", "--error=-", "--output=json"]] {
        let refusal = "stdin has over 67108864 bytes, which is `limits.message_bytes`";
        assert_has(&flooded(&project, &arguments, "", ""), &[refusal]);
    }
}

#[test]
fn a_huge_reply_from_a_model_or_a_forge() {
    let mut project = capped(Project::with(&[]));
    project.user_settings("limits.message_bytes = 16_000_000\n");
    project.write("cart.py", FAULTY);
    project.set_env("SECONDLOOK_MODEL", "any");
    let refusal = ["over 16000000 bytes", "`limits.message_bytes`"];
    for (provider, server, phrases) in [
        ("openai-compatible", flooding_server(200, "data: ", "x"), &refusal[..]),
        ("ollama", flooding_server(200, r#"{"a":["#, "0,"), &refusal),
        ("openai-compatible", flooding_server(400, "", "no, "), &["400", "no, no"]),
    ] {
        project.set_env("SECONDLOOK_PROVIDER", provider);
        project.set_env("SECONDLOOK_BASE_URL", &server.url());
        assert_has(&project.review(&[]).error(), phrases);
    }

    let forge = flooding_server(200, r#"{"title":""#, "x");
    project.set_env("SECONDLOOK_FORGE", "gitlab");
    project.set_env("SECONDLOOK_FORGE_URL", &(forge.url() + "/api/v4"));
    project.set_env("SECONDLOOK_REPO", "acme/shop");
    assert_has(&project.review(&["--pr=1", "--no-model"]).error(), &refusal);
}

#[test]
fn an_agent_that_never_ends() {
    let read = || Answer::call("read_file", json!({"path": "cart.py"}));
    let server = ModelServer::chat(move |_| read().with_usage(1_000, 10));
    let project = capped(faulty_cart(&server));
    let (review, run) = (&["review"][..], &["run", "Go on."][..]);
    for (command, setting, value, code, requests) in [
        (review, "limits.review_usd", "0.001", 3, 0),
        (review, "limits.review_tokens", "10", 3, 0),
        (review, "limits.agent_tokens", "10", 3, 0),
        (review, "limits.agent_steps", "2", 4, 2),
        (run, "limits.agent_usd", "0.001", 3, 0),
        (run, "limits.agent_tokens", "10", 3, 0),
        (run, "limits.agent_steps", "2", 4, 2),
        (review, "model.context_tokens", "600", 2, 0),
    ] {
        let prices = "model.input_price = 4\nmodel.output_price = 20";
        project.user_settings(&format!("{prices}\n{setting} = {value}\n"));
        let before = server.requests().len();
        let report = project.run(&[command, &["--output=json"]].concat()).json(code);
        assert_names(&report["error"], setting);
        assert_eq!(report["verdict"], Value::Null);
        assert_eq!(server.requests().len() - before, requests, "{setting}");
    }
}

#[test]
fn a_reply_that_never_ends() {
    let server = ModelServer::chat(|seen| spot(seen).delivered(Delivery::KeepAlive));
    let project = capped(faulty_cart(&server));
    for setting in ["limits.model_request_seconds", "limits.job_seconds"] {
        project.user_settings(&format!("{setting} = 1\n"));
        assert_has(&project.review(&[]).error(), &["over 1 s", setting]);
    }
}

#[test]
fn an_approval_that_never_comes() {
    let project = capped(Project::with(&[]));
    project.user_settings("limits.approval_seconds = 1\n");
    let mut mcp = Mcp::asking(&project, &["--shell=approve"]);
    let params = json!({"name": "exec_command", "arguments": {"cmd": "touch made"}});
    let call = json!({"jsonrpc": "2.0", "id": 77, "method": "tools/call", "params": params});
    mcp.send(&call.to_string());
    let answer = std::iter::repeat_with(|| mcp.receive()).find(|it| it["id"] == 77).unwrap();
    assert_names(&answer["result"], "no answer came in 1 s, which is `limits.approval_seconds`");
    assert!(!project.root.join("made").exists());
}
