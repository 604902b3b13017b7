//! A git repository with its own home folder, and the program run inside it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tempfile::TempDir;

/// The program under test. Cargo builds it beside the folder that holds the tests.
pub fn binary() -> &'static str {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let test = std::env::current_exe().unwrap();
        let name = format!("secondlook{}", std::env::consts::EXE_SUFFIX);
        test.parent().unwrap().with_file_name(name)
    });
    BINARY.to_str().unwrap()
}

/// The root of secondlook's own repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The folder into which `tests/run` installs programs.
pub fn tools() -> PathBuf {
    checkout().join("target/tools")
}

/// A temporary repository and a home folder, which are removed when this is dropped.
pub struct Project {
    /// The repository's folder.
    pub root: PathBuf,
    /// The home folder of every program that is run here.
    pub home: PathBuf,
    env: BTreeMap<String, String>,
    memory_bytes: Option<usize>,
    pub(crate) folder: Arc<TempDir>,
}

/// How a program ended, and what it printed.
#[derive(Debug)]
pub struct Run {
    /// Its exit code, or -1 after a signal.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Project {
    /// A repository on `main` whose first commit holds these files and a README.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::without_git();
        project.git(&["init", "-q", "-b", "main"]);
        project.write("README.md", "# Sample\n");
        for (path, content) in files {
            project.write(path, content);
        }
        project.commit("Start");
        project
    }

    /// An empty folder that is no repository.
    pub fn without_git() -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, home) = (top.join("repo"), top.join("home"));
        std::fs::create_dir(&root).unwrap();
        std::fs::create_dir(&home).unwrap();
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        std::fs::write(home.join(".gitconfig"), identity).unwrap();
        Self { root, home, env: BTreeMap::new(), memory_bytes: None, folder: Arc::new(folder) }
    }

    /// Sets a variable for every program that is run here.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    /// Limits how much memory may be allocated. For the program and for each one that it starts.
    pub fn cap_memory(&mut self, bytes: usize) {
        self.memory_bytes = Some(bytes);
        // Each thread's stack counts, so the cap would otherwise depend on the number of cores.
        self.set_env("TOKIO_WORKER_THREADS", "2");
        self.set_env("RAYON_NUM_THREADS", "2");
    }

    /// Lets an editor start `secondlook` by name.
    pub fn put_binary_on_path(&mut self) {
        let programs = Path::new(binary()).parent().unwrap().display();
        self.set_env("PATH", &format!("{programs}:{}", std::env::var("PATH").unwrap()));
    }

    /// Leaves only these programs on PATH.
    pub fn limit_path_to(&mut self, programs: &[&str]) {
        let folder = self.home.join("bin");
        std::fs::create_dir_all(&folder).unwrap();
        for program in programs {
            let script =
                format!("#!/bin/sh\nexec '{}' \"$@\"\n", which::which(program).unwrap().display());
            self.install(program, &script);
        }
        self.set_env("PATH", folder.to_str().unwrap());
    }

    /// Writes a program into the folder of [`Self::limit_path_to`].
    pub fn install(&self, name: &str, script: &str) {
        let file = self.home.join("bin").join(name);
        write(&file, script);
        #[cfg(unix)]
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
    }

    /// Puts the toolchain that built the tests on PATH.
    /// rustup finds no toolchain from an empty home folder.
    pub fn use_rust(&mut self) {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        self.set_env("PATH", &format!("{toolchain}:{}", std::env::var("PATH").unwrap()));
    }

    /// Lets commands read the installed tools.
    /// The PHP programs that `tests/run` unpacks lie where the sandbox would not look.
    pub fn use_php(&self) {
        self.user_settings(&format!("[exec]\nreadable = ['{}']\n", tools().display()));
    }

    /// Replaces the user's own settings file.
    pub fn user_settings(&self, toml: &str) {
        write(&self.home.join(".config/secondlook/config.toml"), toml);
    }

    /// Writes a file in the repository, with its folders.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.root.join(path), content);
    }

    /// The text of a file in the repository.
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// The files of the review cache.
    pub fn cache_files(&self) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(self.root.join(".git/secondlook/cache"));
        let paths = walk.standard_filters(false).build().map(|entry| entry.unwrap().into_path());
        paths.filter(|path| path.is_file()).collect()
    }

    /// Commits everything.
    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let run = Run::of(self.command("git").args(arguments), "");
        assert_eq!(run.code, 0, "git {arguments:?}: {run:?}");
        run.stdout.trim_end().to_owned()
    }

    /// A command for any program.
    /// Starts in the repository and sees nothing of the caller's environment but PATH.
    pub fn command(&self, program: &str) -> Command {
        let cap = self.memory_bytes.filter(|_| program == binary());
        let mut command = Command::new(if cap.is_some() { "sh" } else { program });
        if let Some(bytes) = cap {
            command.args([
                "-c",
                &format!(r#"ulimit -d {} && exec "$0" "$@""#, bytes >> 10),
                program,
            ]);
        }
        command.current_dir(&self.root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        // No test may find the developer's own Ollama.
        command.env("OLLAMA_HOST", "127.0.0.1:0");
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("LANG", "C.UTF-8").envs(&self.env);
        command
    }

    /// Runs secondlook to its end.
    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(binary()).args(arguments), "")
    }

    /// Starts the program, for a test that reads its output as it comes, or ends it.
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        let mut command = self.command(binary());
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().unwrap()
    }

    /// `secondlook review --output json`, with more arguments.
    pub fn review(&self, arguments: &[&str]) -> Run {
        self.run(&[&["review", "--output", "json"], arguments].concat())
    }
}

impl Run {
    /// Runs a command to its end, with this input.
    pub fn of(command: &mut Command, input: &str) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// The one JSON document on stdout, after checking the exit code.
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The message of a JSON run that failed with exit code 2 and claimed no verdict.
    #[track_caller]
    pub fn error(&self) -> String {
        let report = self.json(2);
        assert_eq!((&report["ok"], &report["outcome"]), (&false.into(), &"error".into()));
        assert_eq!(report["verdict"], Value::Null);
        report["error"].as_str().unwrap().to_owned()
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}
