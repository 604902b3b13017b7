//! `secondlook install nvim`: unpacks the Neovim plugin that is embedded in the binary.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use sha2::{Digest, Sha256};

use base::store;

static NVIM_PLUGIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/editors/nvim");

/// Holds each installed file's digest, which tells an older version's file from the user's own.
const RECEIPT: &str = ".installed.json";
const RECEIPT_VERSION: u32 = 1;

/// Installs or updates the plugin in Neovim's data folder, and returns a message.
pub fn install() -> Result<String> {
    let folder = nvim_data_folder()?.join("site/pack/secondlook/start/secondlook");
    unpack(&NVIM_PLUGIN, &folder)?;
    Ok(format!(
        "The plugin is in {}.\nRestart Neovim, then see `:help secondlook`. \
         Run this again after you update secondlook.",
        folder.display()
    ))
}

/// What Neovim's `stdpath('data')` gives.
fn nvim_data_folder() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let mut name = variable("NVIM_APPNAME").unwrap_or_else(|| "nvim".into());
    ensure!(
        Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))),
        "NVIM_APPNAME must be a name or a relative path, as Neovim demands"
    );
    let usual = if cfg!(windows) {
        name.push("-data");
        "AppData/Local"
    } else {
        ".local/share"
    };
    let base = match variable("XDG_DATA_HOME") {
        Some(base) => base.into(),
        None => store::home_dir()?.join(usual),
    };
    Ok(base.join(name))
}

/// Brings `folder` up to date. It changes nothing if that would overwrite someone's work.
fn unpack(embedded: &'static Dir, folder: &Path) -> Result<()> {
    let wanted = files_of(embedded);
    let receipt = folder.join(RECEIPT);
    let earlier: BTreeMap<PathBuf, String> =
        store::load(&receipt, RECEIPT_VERSION)?.unwrap_or_default();

    let mut obsolete = Vec::new();
    for path in wanted.keys().copied().chain(earlier.keys().map(PathBuf::as_path)) {
        ensure!(
            path.components().all(|part| matches!(part, Component::Normal(_))),
            "{} is damaged; remove it",
            receipt.display()
        );
        let file = folder.join(path);
        for link in path.ancestors().map(|part| folder.join(part).components().collect::<PathBuf>())
        {
            ensure!(!link.is_symlink(), "{} is a link; remove it to install", link.display());
        }
        let found = store::read_if_present(&file)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let Some(found) = found else { continue };
        let is_ours = earlier.get(path) == Some(&digest(&found));
        match wanted.get(path) {
            Some(content) => ensure!(
                is_ours || found == *content,
                "{} is not as secondlook installed it; move it away to install",
                file.display()
            ),
            None if is_ours => obsolete.push(file),
            None => {}
        }
    }

    for (path, content) in &wanted {
        store::replace(&folder.join(path), content)?;
    }
    for file in obsolete {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    let digests: BTreeMap<_, _> =
        wanted.iter().map(|(path, content)| (path, digest(content))).collect();
    store::save(&receipt, RECEIPT_VERSION, &digests)
}

fn files_of(embedded: &'static Dir) -> BTreeMap<&'static Path, &'static [u8]> {
    let files = embedded.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(folder) => files_of(folder),
        DirEntry::File(file) => [(file.path(), file.contents())].into(),
    });
    files.collect()
}

fn digest(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}
