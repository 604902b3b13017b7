//! What a database URL names.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use crate::base::{http, secrets};

const EXAMPLES: &str = "postgres://USER@HOST/NAME, mysql://USER@HOST/NAME or sqlite:FILE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    Postgres,
    /// MariaDB too.
    Mysql,
}

pub enum Address {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
    Mysql(Box<MySqlConnectOptions>),
}

impl Address {
    /// An error never repeats the URL, which may hold a password.
    pub fn parse(url: &str, root: &Path) -> Result<Self> {
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        Ok(match scheme.to_lowercase().as_str() {
            "sqlite" | "sqlite3" => {
                let path = rest.strip_prefix("//").unwrap_or(rest).split('?').next();
                let path = percent_decode_str(path.unwrap_or_default()).decode_utf8()?;
                ensure!(!path.is_empty(), "it names no file");
                Self::Sqlite(root.join(&*path))
            }
            "postgres" | "postgresql" | "pgsql" => {
                let options = PgConnectOptions::from_url(&Url::parse(url)?)?;
                Self::Postgres(Box::new(options.application_name("secondlook")))
            }
            "mysql" | "mysql2" | "mariadb" => {
                let options = MySqlConnectOptions::from_url(&Url::parse(url)?)?;
                ensure!(options.get_database().is_some(), "it names no database");
                // A statement should mean what it does in the server's own client.
                Self::Mysql(Box::new(options.pipes_as_concat(false).timezone(None)))
            }
            _ => bail!("it must be {EXAMPLES}"),
        })
    }

    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
            Self::Mysql(_) => Engine::Mysql,
        }
    }

    pub fn is_local(&self) -> bool {
        let place = self.place();
        Path::new(&place).is_absolute()
            || Url::parse(&format!("http://{place}")).is_ok_and(|url| http::is_local(&url))
    }

    /// A file, a socket, or a host with its port.
    fn place(&self) -> String {
        let (socket, host, port) = match self {
            Self::Sqlite(path) => return path.display().to_string(),
            Self::Postgres(it) => (it.get_socket(), it.get_host(), it.get_port()),
            Self::Mysql(it) => (it.get_socket(), it.get_host(), it.get_port()),
        };
        socket.map_or_else(|| format!("{host}:{port}"), |path| path.display().to_string())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Sqlite(_) => return write!(out, "the SQLite database {}", self.place()),
            Self::Postgres(it) => it.get_database().unwrap_or(it.get_username()),
            Self::Mysql(it) => it.get_database().unwrap_or_default(),
        };
        write!(out, "the {} database `{name}` at {}", self.engine().name(), self.place())
    }
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
        }
    }
}

pub fn remember_password(url: &str) {
    let Ok(url) = Url::parse(url) else { return };
    let inline = url.password().map(|it| percent_decode_str(it).decode_utf8_lossy());
    let named = url.query_pairs().filter(|(name, _)| name == "password").map(|(_, value)| value);
    // One that is a plain word, such as the project's name, would be hidden all over its code.
    let is_word = |it: &str| it.chars().all(|it| it.is_ascii_lowercase() || "_-".contains(it));
    for password in named.chain(inline).filter(|it| !is_word(it)) {
        secrets::remember(&password);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_sockets_and_loopback_are_local() {
        let is_local = |url: &str| Address::parse(url, Path::new("/app")).unwrap().is_local();
        for url in [
            "sqlite:db.sqlite3",
            "POSTGRES://app@localhost/app",
            "postgresql://app@[::1]:5433/app",
            "postgres:///app?host=/run/postgresql",
            "mariadb://app@127.0.0.1/app",
        ] {
            assert!(is_local(url), "{url}");
        }
        for url in ["postgres://localhost/app?host=db.example.com", "mysql://app@db/app"] {
            assert!(!is_local(url), "{url}");
        }
    }
}
