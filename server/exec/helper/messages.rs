//! What the server and a watcher tell each other. The server's messages are lines of JSON. A
//! watcher's report is a tag, a length of four bytes, and that many bytes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use base::path::RepoPath;

/// The tag of a report that holds the command's standard output.
pub const STDOUT: u8 = 1;
/// The tag of a report that holds its standard error.
pub const STDERR: u8 = 2;
/// The tag of the last report, which holds a [`CommandEnding`] as JSON.
pub const ENDED: u8 = 3;
/// The most bytes in one report.
pub const LARGEST_REPORT: usize = 64 << 10;
/// Where a watcher finds the folder of [`GuardedFiles`] in its own file system.
pub const HELD_FOLDER: &str = "/.secondlook-held";

/// A message from the server to a watcher.
#[derive(Serialize, Deserialize)]
pub enum WatcherMessage {
    /// The command to start, which is always the first message.
    Start(Box<Launch>),
    /// Text for the command's input.
    Input(String),
    /// The end of its input.
    CloseInput,
    /// A signal for its process group.
    Signal(Signal),
    /// A file that a person agreed to while the command ran, and that [`GuardedFiles`] must leave
    /// alone.
    Allow(RepoPath),
}

/// All that a watcher needs to run one command.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// What the command's own process sets up.
    pub plan: ProcessPlan,
    /// The file system to build, if the watcher is in namespaces of its own.
    pub mounts: Option<Mounts>,
    /// The files to look out for, if the command can write to the user's folder.
    pub guard: Option<GuardedFiles>,
}

/// The surroundings of one command.
#[derive(Serialize, Deserialize)]
pub struct ProcessPlan {
    /// Its working folder.
    pub folder: PathBuf,
    /// Its variables. No helper gets them, since they could load code into one that is not
    /// confined.
    pub env: BTreeMap<String, String>,
    /// Whether it gets a terminal in place of pipes.
    pub has_terminal: bool,
    /// What the kernel holds it to, or `None` with no sandbox.
    pub confinement: Option<Confinement>,
    /// How much of the machine it may use.
    pub resources: ResourceLimits,
}

/// What Landlock and seccomp leave to a command.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// The files and folders that it may read.
    pub readable: Vec<PathBuf>,
    /// Those that it may also write.
    pub writable: Vec<PathBuf>,
    /// Exceptions to `readable`.
    pub hidden: Vec<PathBuf>,
    /// Whether it may use the machine's network.
    pub has_network: bool,
    /// Whether it has its own mounts, devices and, if offline, loopback.
    pub has_namespaces: bool,
}

/// The most that a command and its descendants may use together.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResourceLimits {
    /// Memory that no file backs.
    pub memory_bytes: u64,
    /// Processes and threads.
    pub processes: u64,
    /// The size of the files that it writes.
    pub disk_bytes: u64,
    /// The folders in which those files are counted.
    pub folders: Vec<PathBuf>,
}

/// Something that a command can use too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    /// See [`ResourceLimits::memory_bytes`].
    Memory,
    /// See [`ResourceLimits::processes`].
    Processes,
    /// See [`ResourceLimits::disk_bytes`].
    Disk,
}

/// A command's file system. The order of the paths puts each after the one that it lies in.
pub type Mounts = BTreeMap<PathBuf, Mount>;

/// What a command finds at one path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Mount {
    /// The same path of the machine, read-only.
    ReadOnly,
    /// This folder of the machine, writable.
    Writable(PathBuf),
    /// A link to this path.
    Link(PathBuf),
    /// An empty, read-only file or folder, which may hold further mounts.
    Empty,
    /// The same folder of the machine under two more layers.
    Overlay {
        /// The layer that commands only read.
        edits: PathBuf,
        /// The layer that takes what they write.
        upper: PathBuf,
        /// The kernel's scratch folder.
        work: PathBuf,
    },
    /// A change to a path that commands control. It is made only after the machine's own file
    /// system is out of reach, so that no link can lead there.
    MountOverride(MountOverride),
}

/// What is put over a path in the workspace.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum MountOverride {
    /// The path itself, read-only.
    ReadOnly,
    /// The path itself, as a mount point, which cannot be renamed or removed.
    Pinned,
    /// An empty, read-only file or folder.
    Hidden,
    /// A read-only file with this text.
    Text(String),
    /// The copy of this path in [`HELD_FOLDER`].
    HeldCopy(RepoPath),
}

/// The files that a command may not create in the user's folder without a person's yes. No mount
/// can cover a path that does not exist, so the watcher moves them to [`HELD_FOLDER`].
#[derive(Serialize, Deserialize)]
pub struct GuardedFiles {
    /// The user's folder.
    pub root: PathBuf,
    /// The folder in which git keeps the repository's worktrees.
    pub worktrees: PathBuf,
    /// The globs of those files.
    pub patterns: Vec<String>,
    /// Those that were there before the command, each with its target if it is a link.
    pub known: BTreeMap<RepoPath, Option<PathBuf>>,
}

/// A signal that a caller can send to a command.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
pub enum Signal {
    #[default]
    Term,
    Kill,
    Int,
}

/// How a command ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandEnding {
    /// Its exit code, unless a signal ended it.
    pub exit_code: Option<i32>,
    /// The signal's name, such as `SIGTERM`.
    pub signal: Option<String>,
    /// What it used too much of, if that ended it.
    pub exceeded: Option<Resource>,
}

impl Signal {
    /// Its usual name, such as `SIGTERM`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Term => "SIGTERM",
            Self::Kill => "SIGKILL",
            Self::Int => "SIGINT",
        }
    }
}
