//! Real databases. Tests fill and inspect them with each engine's own client.

use std::io::Read;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::project::{Project, Run, tools};

/// The password of every server's account. It has to be escaped in a URL.
pub const PASSWORD: &str = "s3cr3t/Pass@word";

static POSTGRES: LazyLock<Server> =
    LazyLock::new(|| Server::start(Engine::Postgres, include_str!("postgres.sh")));
static MARIADB: LazyLock<Server> =
    LazyLock::new(|| Server::start(Engine::Mariadb, include_str!("mariadb.sh")));

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    /// A file, through `sqlite3`.
    Sqlite,
    /// A PostgreSQL server, which all tests share.
    Postgres,
    /// A MariaDB server, which all tests share.
    Mariadb,
}

/// One test's database.
pub struct Database {
    /// Its kind.
    pub engine: Engine,
    /// Its address, with the password.
    pub url: String,
    /// Its name. On the server, or the file's path.
    pub name: String,
    port: u16,
}

struct Server {
    port: u16,
    _script: Child,
}

/// Makes a test for each engine of each function that takes one.
#[macro_export]
macro_rules! on_each_engine {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::database::Engine;

            #[test]
            fn sqlite() {
                super::$test(Engine::Sqlite);
            }

            #[test]
            fn postgres() {
                super::$test(Engine::Postgres);
            }

            #[test]
            fn mariadb() {
                super::$test(Engine::Mariadb);
            }
        }
    )+};
}
pub use on_each_engine;

impl Database {
    /// Creates a database, and fills it with the script.
    /// A new one, which the project is set to use.
    pub fn of(project: &mut Project, engine: Engine, script: &str) -> Self {
        let name = format!("shop_{:08x}", fastrand::u32(..));
        let on_server = |scheme: &str, server: &Server| {
            let port = server.port;
            Self::first(engine, port).run(&format!("CREATE DATABASE {name}"));
            let url = format!("{scheme}://owner:s3cr3t%2FPass%40word@127.0.0.1:{port}/{name}");
            Self { engine, url, name: name.clone(), port }
        };
        let database = match engine {
            Engine::Postgres => on_server("postgres", &POSTGRES),
            Engine::Mariadb => on_server("mysql", &MARIADB),
            Engine::Sqlite => {
                let name = project.home.join("shop data.sqlite3").display().to_string();
                Self { engine, url: format!("sqlite://{name}"), name, port: 0 }
            }
        };
        database.run(script);
        project.set_env("SECONDLOOK_DATABASE_URL", &database.url);
        database
    }

    /// Runs SQL that must succeed. What the client prints, with `|` between columns.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let run = self.try_to_run(script);
        assert_eq!(run.code, 0, "{script}\n{}", run.stderr);
        run.stdout.trim_end().replace('\t', "|")
    }

    /// The one that a new server has.
    fn first(engine: Engine, port: u16) -> Self {
        let name = if engine == Engine::Postgres { "postgres" } else { "mysql" };
        Self { engine, url: String::new(), name: name.to_owned(), port }
    }

    fn try_to_run(&self, script: &str) -> Run {
        let (home, port) = (programs(self.engine), self.port);
        let (program, options) = match self.engine {
            Engine::Sqlite => ("sqlite3".into(), "-bail -cmd .timeout\t20000".to_owned()),
            Engine::Postgres => (
                home.join("bin/psql"),
                format!("-XqAt -v ON_ERROR_STOP=1 -h 127.0.0.1 -p {port} -U owner"),
            ),
            Engine::Mariadb => (
                home.join("usr/bin/mariadb"),
                format!(
                    "--no-defaults -N --default-character-set=utf8mb4 -h 127.0.0.1 -P {port} -u owner"
                ),
            ),
        };
        let mut command = command(&program, self.engine);
        command.env("PGPASSWORD", PASSWORD).env("MYSQL_PWD", PASSWORD);
        Run::of(command.args(options.split(' ')).arg(&self.name), script)
    }
}

impl Server {
    fn start(engine: Engine, script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = command(Path::new("sh"), engine);
        command.args(["-c", script]).current_dir(&folder).env("HOME", &folder);
        command
            .env("PROGRAMS", programs(engine))
            .env("PASSWORD", PASSWORD)
            .env("PORT", port.to_string());
        // In a group of its own, the script outlives Ctrl-C and can tidy up.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut script, mut complaint) = (command.spawn().unwrap(), String::new());
        script.stdout.take().unwrap().read_to_string(&mut complaint).unwrap();
        assert_eq!(complaint, "", "{engine:?} could not be set up; use tests/run");
        let deadline = Instant::now() + Duration::from_mins(2);
        while Database::first(engine, port).try_to_run("").code != 0 {
            assert!(Instant::now() < deadline, "{:?}", std::fs::read_to_string(folder.join("log")));
            std::thread::sleep(Duration::from_millis(100));
        }
        Self { port, _script: script }
    }
}

fn programs(engine: Engine) -> PathBuf {
    tools().join(format!("{engine:?}").to_lowercase())
}

fn command(program: &Path, engine: Engine) -> Command {
    let libraries = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("LD_LIBRARY_PATH", programs(engine).join(libraries));
    command
}
