//! Where commands see a snapshot, with its unsaved buffers and pending edits, while the user's
//! files stay as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::sync::{Mutex, MutexGuard, OnceCell};

use crate::checkout::Checkout;
use crate::overlay::{Overlay, WrittenFiles};
use crate::runner::CommandRunner;
use crate::sandbox::CodeLocation;
use repo::{Revision, Snapshot};

/// Shows a snapshot to commands: through an overlay where that works, and otherwise in a copy.
#[derive(Default)]
pub struct DraftView {
    /// `None` where this machine cannot mount one, and a copy has to do.
    overlay: OnceCell<Option<Mutex<Overlay>>>,
}

/// A [`DraftView`] prepared for one command. No other command can use the view meanwhile.
pub struct DraftViewGuard<'a> {
    files: DraftFiles<'a>,
    /// A folder for build output that outlasts the job.
    output: PathBuf,
}

/// The locked overlay or copy that holds the draft's files.
enum DraftFiles<'a> {
    Overlay(MutexGuard<'a, Overlay>),
    Copy(Box<Checkout>),
}

impl DraftView {
    /// Makes the view show `snapshot`, and locks it for one command.
    pub async fn set(
        &self,
        runner: &CommandRunner,
        snapshot: &Snapshot,
    ) -> Result<DraftViewGuard<'_>> {
        let output = Checkout::output_for_commands(&snapshot.workspace().repository.root).await?;
        let tried = async {
            let overlay = Overlay::new()?;
            anyhow::Ok(runner.can_mount(&overlay).await.then(|| Mutex::new(overlay)))
        };
        // An overlay shows the files on disk, so it cannot stand for the index or a commit.
        let overlay = self.overlay.get_or_try_init(|| tried).await?.as_ref();
        let Some(overlay) = overlay.filter(|_| matches!(snapshot.base(), Revision::WorkingTree))
        else {
            let checkout =
                Checkout::of(runner, snapshot, &Vec::from_iter(snapshot.unsaved())).await?;
            return Ok(DraftViewGuard { files: DraftFiles::Copy(Box::new(checkout)), output });
        };
        let mut overlay = overlay.lock().await;
        overlay.show(snapshot).await?;
        Ok(DraftViewGuard { files: DraftFiles::Overlay(overlay), output })
    }

    /// Removes what an agent's commands wrote that is no edit, and so must not make a test pass.
    pub async fn discard_command_output(&self) -> Result<()> {
        if let Some(Some(overlay)) = self.overlay.get() {
            overlay.lock().await.discard_command_output()?;
        }
        Ok(())
    }

    /// Removes all that any command wrote, so that the next starts from the draft's files alone.
    pub async fn discard_build_output(&self) -> Result<()> {
        if let Some(Some(overlay)) = self.overlay.get() {
            overlay.lock().await.empty_upper_layer()?;
        }
        Ok(())
    }
}

impl DraftViewGuard<'_> {
    /// The location to give to the command, so that it sees the draft.
    pub fn location(&self) -> CodeLocation<'_> {
        let output = &self.output;
        match &self.files {
            DraftFiles::Overlay(overlay) => CodeLocation::Overlay { overlay, output },
            DraftFiles::Copy(checkout) => CodeLocation::Copy { code: checkout.root(), output },
        }
    }

    /// Takes the files that the command wrote in an overlay. Writes to a copy are not tracked, so
    /// there the result is empty.
    pub async fn written(self, snapshot: &Snapshot) -> Result<WrittenFiles> {
        match self.files {
            DraftFiles::Overlay(mut overlay) => overlay.take_written(snapshot).await,
            DraftFiles::Copy(_) => Ok(WrittenFiles::default()),
        }
    }
}

/// The variables that keep a command in a copy from writing build output to the user's folder.
pub(crate) fn variables_for_copy(output: &Path) -> BTreeMap<String, String> {
    let target = output.join("cargo").to_string_lossy().into_owned();
    BTreeMap::from([("CARGO_TARGET_DIR".to_owned(), target)])
}
