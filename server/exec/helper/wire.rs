//! What the server and a watcher tell each other. Orders are lines of JSON. A report is a tag, a
//! length of four bytes, and that many bytes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const STDOUT: u8 = 1;
pub const STDERR: u8 = 2;
/// With an [`Ending`] as JSON.
pub const ENDED: u8 = 3;
pub const LARGEST_REPORT: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Always the first, with the program and its arguments.
    Start(Vec<String>, Plan),
    Input(String),
    CloseInput,
    Signal(Signal),
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub folder: PathBuf,
    /// Only the command gets these, since they could load code into a helper that is not confined.
    pub env: BTreeMap<String, String>,
    pub has_terminal: bool,
    pub limits: Option<Confinement>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Exceptions to `readable`.
    pub hidden: Vec<PathBuf>,
    pub has_network: bool,
    /// Whether bubblewrap has given it its own mounts, devices and, if offline, loopback.
    pub has_namespaces: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Signal {
    #[default]
    Term,
    Kill,
    Int,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    pub exit_code: Option<i32>,
    /// Such as `SIGTERM`.
    pub signal: Option<String>,
}

impl Signal {
    pub fn name(self) -> &'static str {
        match self {
            Self::Term => "SIGTERM",
            Self::Kill => "SIGKILL",
            Self::Int => "SIGINT",
        }
    }
}
