//! The one Gitea that all tests share, on loopback and offline.

use std::io::Read;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::forge::{Person, basic, text};
use crate::http;

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

/// The administrator, who owns every repository.
pub const OWNER: &str = "acme";
const NOBODY: u32 = 65534;

pub struct Server {
    pub url: String,
    pub folder: PathBuf,
    pub owner_token: String,
    tokens: Vec<String>,
    _script: Child,
}

impl Server {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = include_str!("app.ini").replace("{port}", &port.to_string());
        std::fs::write(folder.join("app.ini"), settings).unwrap();
        // Another user may be unable to reach the program where it is installed.
        let program = which::which("gitea").expect("gitea is not on PATH; use tests/run");
        let program = program.canonicalize().unwrap();
        if std::fs::hard_link(&program, folder.join("gitea")).is_err() {
            assert!(
                Command::new("cp")
                    .arg(program)
                    .arg(folder.join("gitea"))
                    .status()
                    .unwrap()
                    .success()
            );
        }

        let password = format!("{:032x}", fastrand::u128(..));
        let mut command = Command::new("sh");
        command.args(["-c", include_str!("serve.sh")]).current_dir(&folder).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &folder);
        command.env("USER", "git").env("PASSWORD", &password);
        // Gitea refuses to run as root.
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), None).unwrap();
            std::os::unix::fs::chown(folder.join("app.ini"), Some(NOBODY), None).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        // In a group of its own, the script outlives Ctrl-C and can tidy up.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut script = command.spawn().unwrap();
        let mut complaint = String::new();
        script.stdout.take().unwrap().read_to_string(&mut complaint).unwrap();
        assert_eq!(complaint, "", "Gitea could not be set up");

        let url = format!("http://127.0.0.1:{port}");
        let mut server =
            Self { url, folder, owner_token: String::new(), tokens: Vec::new(), _script: script };
        let health = format!("{}/api/healthz", server.url);
        server
            .wait_until("it has started", || http::call("GET", &health, &[], &Value::Null).is_ok());
        server.create_accounts(&password);
        server
    }

    fn create_accounts(&mut self, password: &str) {
        self.owner_token = self.create_token(OWNER, password, &["all"]);
        for login in Person::ALL.map(Person::login) {
            let account = json!({"username": login, "email": format!("{login}@example.test"),
                "password": password, "must_change_password": false});
            self.call(&self.owner_token, "POST", "admin/users", &account);
            let token = self.create_token(
                login,
                password,
                &["write:repository", "write:issue", "read:user"],
            );
            self.tokens.push(token);
        }
    }

    fn create_token(&self, login: &str, password: &str, scopes: &[&str]) -> String {
        let fields = json!({"name": "tests", "scopes": scopes});
        text(
            &self.send(&basic(login, password), "POST", &format!("users/{login}/tokens"), &fields)
                ["sha1"],
        )
    }

    pub fn token(&self, person: Person) -> &str {
        &self.tokens[person as usize]
    }

    #[track_caller]
    pub fn call(&self, token: &str, method: &str, path: &str, body: &Value) -> Value {
        self.send(&format!("Bearer {token}"), method, path, body)
    }

    #[track_caller]
    fn send(&self, authorization: &str, method: &str, path: &str, body: &Value) -> Value {
        let url = format!("{}/api/v1/{path}", self.url);
        let response = http::call(method, &url, &[("authorization", authorization)], body).unwrap();
        assert!(response.status < 300, "{method} {path}: {} {}", response.status, response.body());
        response.body()
    }

    pub fn wait_until(&self, what: &str, is_done: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_mins(2);
        while !is_done() {
            let log = || std::fs::read_to_string(self.folder.join("log")).unwrap_or_default();
            assert!(
                Instant::now() < deadline,
                "gave up waiting for Gitea until {what}:\n{}",
                log()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
