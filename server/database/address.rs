//! What a database URL names.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use base::{http, secrets};

const EXAMPLES: &str = "postgres://USER@HOST/NAME, mysql://USER@HOST/NAME or sqlite:FILE";

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
    /// MySQL or MariaDB.
    Mysql,
}

/// A parsed database URL. It is displayed with no credential.
pub enum DatabaseAddress {
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A PostgreSQL database, with any `hostaddr`, which is then where it connects, whatever the
    /// host is called.
    Postgres(Box<PgConnectOptions>, Option<String>),
    /// A MySQL or MariaDB database.
    Mysql(Box<MySqlConnectOptions>),
}

impl DatabaseAddress {
    /// Parses a URL, and takes a relative SQLite path from `root`. An error never repeats the URL,
    /// which may hold a password.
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
                let url = with_known_tls(url, "sslmode", &["sslrootcert", "ssl-root-cert"])?;
                let named = url.query_pairs().filter(|(name, _)| name == "hostaddr").last();
                let address =
                    named.map(|(_, value)| value.into()).or(std::env::var("PGHOSTADDR").ok());
                // A pooler such as PgBouncer refuses a connection that starts with this setting.
                let options = PgConnectOptions::from_url(&url)?.extra_float_digits(None);
                Self::Postgres(Box::new(options.application_name("secondlook")), address)
            }
            "mysql" | "mysql2" | "mariadb" => {
                let options = MySqlConnectOptions::from_url(&with_known_tls(
                    url,
                    "ssl-mode",
                    &["sslca", "tls-sni-servername"],
                )?)?;
                ensure!(options.get_database().is_some(), "it names no database");
                // A statement should mean what it does in the server's own client.
                Self::Mysql(Box::new(options.pipes_as_concat(false).timezone(None)))
            }
            _ => bail!("it must be {EXAMPLES}"),
        })
    }

    /// The engine that the URL names.
    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(..) => Engine::Postgres,
            Self::Mysql(_) => Engine::Mysql,
        }
    }

    /// Whether it is a file, a socket or a loopback address.
    pub fn is_local(&self) -> bool {
        let place = self.place();
        Path::new(&place).is_absolute()
            || Url::parse(&format!("http://{place}")).is_ok_and(|url| http::is_local(&url))
    }

    /// A file, a socket, or a host with its port.
    fn place(&self) -> String {
        let (socket, host, port) = match self {
            Self::Sqlite(path) => return path.display().to_string(),
            Self::Postgres(options, address) => (
                options.get_socket(),
                address.as_deref().unwrap_or(options.get_host()),
                options.get_port(),
            ),
            Self::Mysql(options) => (options.get_socket(), options.get_host(), options.get_port()),
        };
        socket.map_or_else(|| format!("{host}:{port}"), |path| path.display().to_string())
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Sqlite(_) => return write!(out, "the SQLite database {}", self.place()),
            Self::Postgres(options, _) => options.get_database().unwrap_or(options.get_username()),
            Self::Mysql(options) => options.get_database().unwrap_or_default(),
        };
        write!(out, "the {} database `{name}` at {}", self.engine().name(), self.place())
    }
}

impl Engine {
    /// The engine's name, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
        }
    }
}

/// Parses a URL, and refuses TLS options that the driver lacks. The driver passes over an option
/// that it does not know, and would then connect in the clear.
fn with_known_tls(url: &str, mode: &str, also_known: &[&str]) -> Result<Url> {
    const KNOWN: [&str; 7] =
        ["sslmode", "ssl-mode", "ssl-ca", "sslcert", "ssl-cert", "sslkey", "ssl-key"];
    let url = Url::parse(url)?;
    for (name, value) in url.query_pairs() {
        let is_for_tls = ["ssl", "tls"].iter().any(|word| name.to_lowercase().contains(word))
            || (name == "channel_binding" && value == "require");
        ensure!(
            !is_for_tls || KNOWN.iter().chain(also_known).any(|known| *known == name),
            "its option `{name}` is not supported; ask for TLS with `{mode}`"
        );
    }
    Ok(url)
}

/// Registers the URL's password as a secret, so that it is redacted.
pub fn remember_password(url: &str) {
    let Ok(url) = Url::parse(url) else { return };
    let inline = url.password().map(|encoded| percent_decode_str(encoded).decode_utf8_lossy());
    let named = url.query_pairs().filter(|(name, _)| name == "password").map(|(_, value)| value);
    // One that is a plain word, such as the project's name, would be hidden all over its code.
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_lowercase() || "_-".contains(c));
    for password in named.chain(inline).filter(|password| !is_word(password)) {
        secrets::remember(&password);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_sockets_and_loopback_are_local() {
        let is_local =
            |url: &str| DatabaseAddress::parse(url, Path::new("/app")).unwrap().is_local();
        for url in [
            "sqlite:db.sqlite3",
            "POSTGRES://app@localhost/app",
            "postgresql://app@[::1]:5433/app",
            "postgres:///app?host=/run/postgresql",
            "mariadb://app@127.0.0.1/app",
        ] {
            assert!(is_local(url), "{url}");
        }
        for url in [
            "postgres://localhost/app?host=db.example.com",
            "postgres://localhost/app?hostaddr=192.0.2.1",
            "mysql://app@db/app",
        ] {
            assert!(!is_local(url), "{url}");
        }
    }

    #[test]
    fn a_wish_for_tls_is_never_passed_over() {
        let parse = |url: &str| DatabaseAddress::parse(url, Path::new("/app")).map(drop);
        for (url, advice) in [
            ("mysql://db/app?sslMode=VERIFY_IDENTITY", "`sslMode` is not supported"),
            ("mysql://db/app?ssl=true", "with `ssl-mode`"),
            ("postgres://db/app?channel_binding=require", "with `sslmode`"),
        ] {
            assert!(parse(url).unwrap_err().to_string().contains(advice), "{url}");
        }
        assert!(parse("mysql://db/app?ssl-mode=required&sslca=ca.pem").is_ok());
        assert!(parse("postgres://db/app?sslmode=verify-full&sslrootcert=ca.pem").is_ok());
    }
}
