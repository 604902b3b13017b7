//! Where commands see a snapshot, with its unsaved buffers and pending edits, while the user's
//! files stay as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::sync::{Mutex, MutexGuard, OnceCell};

use super::checkout::Checkout;
use super::overlay::{Overlay, Written};
use super::runtime::Runtime;
use super::sandbox::Place;
use crate::workspace::Snapshot;

#[derive(Default)]
pub struct Stage {
    /// `None` where this machine cannot mount one, and a copy has to do.
    overlay: OnceCell<Option<Mutex<Overlay>>>,
}

/// The stage as set for one command. No other can use it meanwhile.
pub enum Scene<'a> {
    Overlay(MutexGuard<'a, Overlay>),
    /// With a folder for build output.
    Copy(Box<Checkout>, PathBuf),
}

impl Stage {
    pub async fn set(&self, runtime: &Runtime, snapshot: &Snapshot) -> Result<Scene<'_>> {
        let tried = async {
            let overlay = Overlay::new()?;
            anyhow::Ok(runtime.can_mount(&overlay).await.then(|| Mutex::new(overlay)))
        };
        let Some(overlay) = self.overlay.get_or_try_init(|| tried).await? else {
            let checkout = Checkout::of(snapshot, &Vec::from_iter(snapshot.unsaved())).await?;
            // Analyzers run with no sandbox, so they must not use what a command has built.
            let output = checkout.scratch().join("commands");
            std::fs::create_dir_all(&output)?;
            return Ok(Scene::Copy(Box::new(checkout), output));
        };
        let mut overlay = overlay.lock().await;
        overlay.show(snapshot).await?;
        Ok(Scene::Overlay(overlay))
    }

    /// Whether a command has had to run in a copy.
    pub fn is_copy(&self) -> bool {
        self.overlay.get().is_some_and(Option::is_none)
    }
}

impl Scene<'_> {
    pub fn place(&self) -> Place<'_> {
        match self {
            Self::Overlay(overlay) => Place::Overlay(overlay),
            Self::Copy(checkout, output) => Place::Copy { code: checkout.root(), output },
        }
    }

    /// What the command did to source files. A copy does not tell.
    pub async fn written(self, snapshot: &Snapshot) -> Result<Written> {
        match self {
            Self::Overlay(overlay) => overlay.take_written(snapshot).await,
            Self::Copy(..) => Ok(Written::new()),
        }
    }
}

/// What leads the usual tools to the copy and not to the user's folder. `folder` is in the copy.
pub(super) fn variables_for_copy(folder: &Path, output: &Path) -> BTreeMap<String, String> {
    // An editable install names the original `src`, but PYTHONPATH comes first.
    let source = folder.join("src");
    let is_module = |entry: std::fs::DirEntry| entry.path().extension() == Some("py".as_ref());
    let holds_packages = source.read_dir().is_ok_and(|all| !all.flatten().any(is_module));
    let search = [folder.to_owned()].into_iter().chain(holds_packages.then_some(source));
    let search = std::env::join_paths(search).unwrap_or_else(|_| ".".into());
    [("PYTHONPATH", search), ("CARGO_TARGET_DIR", output.join("cargo").into())]
        .map(|(name, value)| (name.to_owned(), value.to_string_lossy().into_owned()))
        .into()
}
