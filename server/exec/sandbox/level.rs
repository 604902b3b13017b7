//! Which sandbox this machine can give, found by trying it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::helper::messages::{Mount, Mounts};
use crate::helper::{self, ISOLATE, PROBE};
use base::config::{ExecSettings, PermissionMode, SandboxChoice};
use base::process;

const PROBE_LIMIT: Duration = Duration::from_secs(20);

/// How commands are confined.
#[derive(Clone, Debug)]
pub enum SandboxLevel {
    /// They have their own mounts, processes and network, and work in the user's folder.
    Namespaces {
        /// The version of Landlock that applies too.
        landlock: Option<u32>,
    },
    /// Landlock and seccomp hold them, and they work in a copy.
    Landlock {
        /// Its version.
        version: u32,
        /// Why there are no namespaces.
        reason: String,
    },
    /// Nothing holds them.
    Unconfined {
        /// Why not.
        reason: String,
        /// Whether the user's settings ask for this.
        is_chosen: bool,
    },
}

impl SandboxLevel {
    /// The strongest level that the settings and the kernel allow.
    pub async fn find(settings: &ExecSettings) -> Self {
        static WITH_NAMESPACES: OnceCell<Result<Option<u32>, String>> = OnceCell::const_new();
        static WITHOUT: OnceCell<Option<u32>> = OnceCell::const_new();
        let unconfined =
            |reason: &str, is_chosen| Self::Unconfined { reason: reason.to_owned(), is_chosen };
        if settings.permission_mode == PermissionMode::Dangerous {
            return unconfined("the permission mode is `dangerous`", true);
        } else if settings.sandbox == SandboxChoice::Off {
            return unconfined("`exec.sandbox` is `off`", true);
        } else if !cfg!(target_os = "linux") {
            return unconfined("it needs Linux", false);
        }
        let mut reason = "`exec.sandbox` is `landlock`".to_owned();
        if settings.sandbox == SandboxChoice::Auto {
            let attempt = async || {
                let mounts = Mounts::from([("/usr".into(), Mount::ReadOnly)]);
                probe(Some(&mounts)).await.map_err(|error| format!("{error:#}"))
            };
            match WITH_NAMESPACES.get_or_init(attempt).await {
                Ok(landlock) => return Self::Namespaces { landlock: *landlock },
                Err(cause) => reason.clone_from(cause),
            }
        }
        match WITHOUT.get_or_init(async || probe(None).await.ok().flatten()).await {
            Some(version) => Self::Landlock { version: *version, reason },
            None => unconfined(&format!("{reason}, and there is no Landlock with seccomp"), false),
        }
    }

    /// Whether the kernel confines commands at all.
    pub fn is_enforced(&self) -> bool {
        !matches!(self, Self::Unconfined { .. })
    }

    /// Whether commands get namespaces of their own.
    pub fn has_namespaces(&self) -> bool {
        matches!(self, Self::Namespaces { .. })
    }

    /// The version of Landlock that commands run under.
    pub fn landlock(&self) -> Option<u32> {
        match self {
            Self::Namespaces { landlock } => *landlock,
            Self::Landlock { version, .. } => Some(*version),
            Self::Unconfined { .. } => None,
        }
    }

    /// What differs from the full sandbox, in sentences for a person or an agent.
    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Namespaces { .. } => Vec::new(),
            Self::Landlock { version, reason } => {
                let signals =
                    if *version < 6 { " They can signal your other processes." } else { "" };
                vec![format!(
                    "Landlock works alone ({reason}): commands run in a copy, whose changes come \
                     back when they end, and have no loopback.{signals}"
                )]
            }
            Self::Unconfined { reason, .. } => vec![format!(
                "There is no sandbox ({reason}): commands can read and write all of your files \
                 and use the network."
            )],
        }
    }
}

/// The command that starts a helper, in namespaces or not. It has no environment, since what it
/// starts may be able to read that.
pub fn helper_command(role: &str, has_namespaces: bool) -> Result<Command> {
    let mut command = process::command(helper::program()?, Path::new("/"));
    if cfg!(unix) {
        command.env_clear();
    }
    command.args(has_namespaces.then_some(ISOLATE)).arg(role);
    Ok(command)
}

/// Tries the sandbox, with namespaces if there are `mounts`, and gives the version of Landlock.
pub async fn probe(mounts: Option<&Mounts>) -> Result<Option<u32>> {
    let input = format!("\n{}", serde_json::to_string(&mounts)?);
    let command = helper_command(PROBE, mounts.is_some())?;
    let output = process::output(command, input.as_bytes(), PROBE_LIMIT).await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("secondlook: "));
    Ok(Some(String::from_utf8(output.stdout)?.parse()?).filter(|version| *version > 0))
}
