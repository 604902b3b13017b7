//! Reviews through real servers. The model is far too small to review well, so these tests are
//! about the protocol, and about a poor reply never being mistaken for a broken server or a pass.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use support::project::{Project, Run};

use crate::providers::{assert_mentions, faulty_project};

/// `tests/run` downloads it.
const WEIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/SmolLM2-135M-Instruct");
const MODEL: &str = "smol";
const OUTPUT_TOKENS: u64 = 24;
const DEFAULT_CONTEXT: u64 = 256;
const PATIENCE: Duration = Duration::from_mins(2);

#[test]
fn ollama_serves_a_review_and_does_not_hide_an_overflow() {
    let mut project = faulty_project();
    let ollama = start_ollama(&project);
    configure(&mut project, "ollama", &format!("http://{}", ollama.address));
    assert_the_model_answered(&project.review(&[]));

    // The `/v1` API keeps the model's default context, and cuts the prompt down to it.
    configure(&mut project, "openai-compatible", &format!("http://{}/v1", ollama.address));
    let read = format!("read only {DEFAULT_CONTEXT} tokens");
    assert_mentions(&project.review(&[]).error(), &["dropped part of the prompt", &read]);

    // This line seems to fit the model's 8,192 tokens, but each of its letters takes one.
    configure(&mut project, "ollama", &format!("http://{}", ollama.address));
    // It is all of the change, so that no smaller part is left for the model to answer.
    project.commit("Accept the cart");
    project.write("long.py", format!("# {}\n", "q j ".repeat(3_650)));
    let report = project.review(&["--fail-on", "critical"]).json(2);
    assert_eq!(report["skipped"][0]["reason"], "too_large", "{report}");
    assert!(report["usage"]["requests"].as_u64() > Some(0), "{report}");
    assert_eq!(report["usage"]["output_tokens"], 0, "{report}");
}

#[test]
fn llama_server_serves_a_review() {
    let mut project = faulty_project();
    drop(start_ollama(&project));
    let address = free_address();
    let mut command = project.command("llama-server");
    command.arg("--model").arg(converted_weights(&project));
    command.args(["--host", "127.0.0.1", "--port", &address.port().to_string(), "--offline"]);
    command.args(["--ctx-size", "4096", "--temp", "0", "--threads", "1"]);
    let _server = Server::start(command, address, "/health", &project.home.join("llama.log"));
    configure(&mut project, "openai-compatible", &format!("http://{address}/v1"));
    assert_the_model_answered(&project.review(&[]));
}

fn configure(project: &mut Project, provider: &str, base_url: &str) {
    project.set_env("SECONDLOOK_PROVIDER", provider);
    project.set_env("SECONDLOOK_MODEL", MODEL);
    project.set_env("SECONDLOOK_BASE_URL", base_url);
    project.user_settings(&format!("[model]\nmax_output_tokens = {OUTPUT_TOKENS}\n"));
}

#[track_caller]
fn assert_the_model_answered(run: &Run) {
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let count = |name: &str| report["usage"][name].as_u64().unwrap();
    assert!(count("input_tokens") > 200, "{run:?}");
    assert!((1..=OUTPUT_TOKENS * count("requests")).contains(&count("output_tokens")), "{run:?}");
    assert!(!run.stderr.contains("retrying in"), "{run:?}");
    if run.code == 0 {
        assert!(report["verdict"].is_string() && report["model"] == MODEL, "{run:?}");
    } else {
        let error = run.error();
        assert!(error.contains("cut off") || error.contains("unusable"), "{error}");
    }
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
    // One thread, because several wait for each other when other tests hold the cores.
    let recipe = format!(
        "FROM \"{WEIGHTS}\"\nPARAMETER temperature 0\nPARAMETER num_thread 1\n\
         PARAMETER num_ctx {DEFAULT_CONTEXT}\n"
    );
    std::fs::write(project.home.join("Modelfile"), recipe).unwrap();
    let run = Run::of(&mut ollama(&["create", MODEL, "--file", "Modelfile"]), "");
    assert_eq!(run.code, 0, "run the tests with tests/run, which fetches the model: {run:?}");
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
