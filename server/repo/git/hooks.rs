//! Where git looks for hooks when the user runs it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Repository;

/// The folder from which git runs this repository's hooks.
pub struct HooksFolder {
    /// Its path.
    pub folder: PathBuf,
    /// Whether the user's other repositories use the same folder.
    pub is_global: bool,
}

impl Repository {
    /// Finds the folder of hooks. Fails if `core.hooksPath` turns them off.
    pub async fn hooks(&self) -> Result<HooksFolder> {
        let query =
            ["config", "--null", "--show-scope", "--type=path", "--get-all", "core.hooksPath"];
        let listing = self.line(&query).await?;
        let fields: Vec<_> = listing.split_terminator('\0').collect();
        // The last value is the one with which we turn hooks off for our own commands.
        Ok(match fields[..] {
            [.., "" | "/dev/null", _, _] => bail!("core.hooksPath turns git's hooks off; unset it"),
            [.., scope, path, _, _] => HooksFolder {
                folder: self.root.join(path),
                is_global: matches!(scope, "global" | "system") && Path::new(path).is_absolute(),
            },
            _ => HooksFolder { folder: self.common_dir.join("hooks"), is_global: false },
        })
    }
}
