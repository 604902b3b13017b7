//! Reviews through real servers. The model is far too small to review, so a test that wants a
//! finished review has the server constrain its reply. The rest is real: the chat template, the
//! stream, the token counts and the ways to run out of room.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::http::{self, Listener, Response};
use support::project::{Project, Run, tools};
use support::scripts::{FAULT, FAULTY, SOUND, assert_has, assert_lacks, claim, places, submission};

/// The model's folder, which `tests/run` downloads.
const WEIGHTS: &str = "SmolLM2-135M-Instruct";
const MODEL: &str = "smol";
/// Enough for [`review`], even with a token for each character.
const AMPLE_TOKENS: u64 = 400;
/// Too few for any review.
const SCANT_TOKENS: u64 = 2;
const DEFAULT_CONTEXT: u64 = 256;
const PATIENCE: Duration = Duration::from_mins(2);

#[test]
fn ollama_serves_a_review() {
    let mut project = faulty_project();
    let ollama = start_ollama(&project);
    let proxy = narrowing_the_schema(ollama.address);
    configure(&mut project, "ollama", &proxy.url(), AMPLE_TOKENS);
    assert_finished(&project.review(&[]));
}

#[test]
fn ollama_cuts_a_reply_off_and_the_review_fails() {
    let mut project = faulty_project();
    let ollama = start_ollama(&project);
    configure(&mut project, "ollama", &format!("http://{}", ollama.address), SCANT_TOKENS);
    assert_cut_off(&project.review(&[]));
}

#[test]
fn ollama_does_not_hide_an_overflow() {
    let mut project = faulty_project();
    let ollama = start_ollama(&project);
    // The `/v1` API keeps the model's default context, and cuts the prompt down to it.
    configure(&mut project, "openai-compatible", &format!("http://{}/v1", ollama.address), 24);
    let read = format!("read only {DEFAULT_CONTEXT} tokens");
    assert_has(&project.review(&[]).error(), &["dropped part of the prompt", &read]);

    // This line seems to fit the model's 8,192 tokens, but each of its letters takes one.
    configure(&mut project, "ollama", &format!("http://{}", ollama.address), 24);
    // It is all of the change, so that no smaller part is left for the model to answer.
    project.commit("Accept the cart");
    project.write("long.py", format!("# {}\n", ("q j ".repeat(19) + "q(j ").repeat(178)));
    let report = project.review(&["--fail-on", "critical"]).json(2);
    assert_eq!(report["skipped"][0]["reason"], "too_large", "{report}");
    assert!(report["usage"]["requests"].as_u64() > Some(0), "{report}");
    assert_eq!(report["usage"]["output_tokens"], 0, "{report}");
}

#[test]
fn llama_server_serves_a_review() {
    let mut project = faulty_project();
    let server = start_llama_server(&project);
    let url = format!("http://{}/v1", server.address);
    configure(&mut project, "openai-compatible", &url, AMPLE_TOKENS);
    assert_finished(&project.review(&[]));
}

#[test]
fn llama_server_cuts_a_reply_off_and_the_review_fails() {
    let mut project = faulty_project();
    let server = start_llama_server(&project);
    let url = format!("http://{}/v1", server.address);
    configure(&mut project, "openai-compatible", &url, SCANT_TOKENS);
    assert_cut_off(&project.review(&[]));
}

fn faulty_project() -> Project {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.write("cart.py", FAULTY);
    project
}

/// The only reply that a constrained server can give.
fn review() -> Value {
    submission(&[claim("cart.py", 2, FAULT)])
}

/// The verifier is off, since a constrained server could not give a verdict.
fn configure(project: &mut Project, provider: &str, base_url: &str, output_tokens: u64) {
    project.set_env("SECONDLOOK_PROVIDER", provider);
    project.set_env("SECONDLOOK_MODEL", MODEL);
    project.set_env("SECONDLOOK_BASE_URL", base_url);
    project.user_settings(&format!(
        "model.max_output_tokens = {output_tokens}\nreview.verify = false\n"
    ));
}

#[track_caller]
fn assert_finished(run: &Run) {
    let report = run.json(0);
    assert_eq!(report["verdict"], "needs_changes", "{report}");
    assert_eq!(report["model"], MODEL);
    assert_eq!(places(&report), ["cart.py:2"]);
    assert_eq!(report["findings"][0]["title"], review()["findings"][0]["title"]);
    assert_counted(run, AMPLE_TOKENS);
}

#[track_caller]
fn assert_cut_off(run: &Run) {
    assert_has(&run.error(), &["was cut off at its length limit"]);
    assert_counted(run, SCANT_TOKENS);
}

/// Checks that the server's token counts arrived, and that no request had to be sent again.
#[track_caller]
fn assert_counted(run: &Run, output_tokens: u64) {
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let count = |name: &str| report["usage"][name].as_u64().unwrap();
    assert!(count("input_tokens") > 200, "{run:?}");
    assert!((1..=output_tokens * count("requests")).contains(&count("output_tokens")), "{run:?}");
    assert_lacks(&run.stderr, &["retrying in"]);
}

/// Passes requests on to Ollama, with any schema for the reply narrowed to [`review`]. Ollama takes
/// a constraint only from the request.
fn narrowing_the_schema(ollama: SocketAddr) -> Listener {
    Listener::start(move |request, connection| {
        let mut body = request.body.clone();
        if let Some(schema) = body.get_mut("format") {
            *schema = json!({"const": review()});
        }
        let url = format!("http://{ollama}{}", request.path);
        let answer = http::call(&request.method, &url, &[], &body)?;
        let content_type = &answer.headers["content-type"];
        Response::new(answer.status, answer.bytes)
            .with("content-type", content_type)
            .send(connection)
    })
}

/// Starts llama-server with a grammar whose only sentence is [`review`].
fn start_llama_server(project: &Project) -> Server {
    drop(start_ollama(project));
    let address = free_address();
    let mut command = project.command("llama-server");
    command.arg("--model").arg(converted_weights(project));
    command.args(["--host", "127.0.0.1", "--port", &address.port().to_string(), "--offline"]);
    command.args(["--ctx-size", "4096", "--temp", "0", "--seed", "1", "--threads", "1"]);
    command.args(["--grammar", &format!("root ::= {}", json!(review().to_string()))]);
    Server::start(command, address, "/health", &project.home.join("llama.log"))
}

/// Starts Ollama and has it convert the weights.
fn start_ollama(project: &Project) -> Server {
    let address = free_address();
    let ollama = |arguments: &[&str]| {
        let mut command = project.command("ollama");
        command.current_dir(&project.home).args(arguments);
        command.env("OLLAMA_HOST", address.to_string()).env("OLLAMA_NO_CLOUD", "1");
        command
    };
    let server = Server::start(ollama(&["serve"]), address, "/", &project.home.join("ollama.log"));
    // Ollama wants the folder's real path, and `target` may be a link.
    let weights = tools().join(WEIGHTS).canonicalize().expect("tests/run fetches the model");
    let weights = weights.display();
    // One thread, because several wait for each other when other tests hold the cores.
    let recipe = format!(
        "FROM \"{weights}\"\nPARAMETER temperature 0\nPARAMETER seed 1\nPARAMETER num_thread 1\n\
         PARAMETER num_ctx {DEFAULT_CONTEXT}\n"
    );
    std::fs::write(project.home.join("Modelfile"), recipe).unwrap();
    let run = Run::of(&mut ollama(&["create", MODEL, "--file", "Modelfile"]), "");
    assert_eq!(run.code, 0, "{run:?}");
    server
}

fn converted_weights(project: &Project) -> PathBuf {
    let is_gguf = |path: &PathBuf| {
        let mut magic = [0; 4];
        File::open(path).unwrap().read_exact(&mut magic).is_ok() && &magic == b"GGUF"
    };
    let blobs = std::fs::read_dir(project.home.join(".ollama/models/blobs")).unwrap();
    blobs.map(|blob| blob.unwrap().path()).find(is_gguf).unwrap()
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

struct Server {
    child: Child,
    address: SocketAddr,
}

impl Server {
    fn start(mut command: Command, address: SocketAddr, health: &str, log: &Path) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(log).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut server = Self { child, address };
        let deadline = Instant::now() + PATIENCE;
        while !server.answers(health).unwrap_or(false) {
            let is_starting = server.child.try_wait().unwrap().is_none();
            let log = || std::fs::read_to_string(log).unwrap();
            assert!(is_starting && Instant::now() < deadline, "{command:?}: {}", log());
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    fn answers(&self, path: &str) -> std::io::Result<bool> {
        let mut connection = TcpStream::connect(self.address)?;
        write!(connection, "GET {path} HTTP/1.0\r\nhost: {}\r\n\r\n", self.address)?;
        let mut status_line = [0; 12];
        connection.read_exact(&mut status_line)?;
        Ok(status_line.ends_with(b"200"))
    }
}

impl Drop for Server {
    /// Ollama stops its model's process only if it is asked to end, not if it is killed.
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|exit| exit.is_none()) {
            drop(Command::new("sh").args(["-c", &format!("kill {}", self.child.id())]).status());
            drop(self.child.wait());
        }
    }
}
