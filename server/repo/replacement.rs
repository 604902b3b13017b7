//! A file's new content, written beside it first and then put in its place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use tempfile::TempPath;

const PREFIX: &str = ".secondlook-draft-";
const RANDOM_LETTERS: usize = 6;

/// A temporary file or link. It is removed if it is dropped.
pub struct Replacement(TempPath);

impl Replacement {
    /// A file in `folder` with this content. It gets the owner and extended attributes of
    /// `original` and, unless `mode` is given, its mode.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
    pub fn file(
        folder: &Path,
        content: &mut dyn Read,
        original: Option<&Path>,
        mode: Option<u32>,
    ) -> Result<Self> {
        let mut builder = builder();
        #[cfg(unix)]
        if original.is_none() && mode.is_none() {
            // The umask then decides, as for any new file.
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let mut draft = builder.tempfile_in(folder)?;
        std::io::copy(content, draft.as_file_mut())?;
        if let Some(original) = original {
            copy_metadata(original, draft.as_file())?;
        }
        #[cfg(unix)]
        if let Some(mode) = mode {
            draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        }
        draft.as_file().sync_all()?;
        Ok(Self(draft.into_temp_path()))
    }

    /// A symbolic link in `folder` that leads to `destination`.
    pub fn link(folder: &Path, destination: &Path) -> Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_file as symlink;
        Ok(Self(builder().make_in(folder, |path| symlink(destination, path))?.into_temp_path()))
    }

    /// Puts the draft at `target`. Renaming would part a file from its other hard links, so such a
    /// file is overwritten.
    pub fn replace(self, target: &Path) -> Result<()> {
        if self.0.is_symlink() || !has_other_names(target) {
            return Ok(self.0.persist(target)?);
        }
        let permissions = self.0.metadata()?.permissions();
        let (old, new) = (std::fs::read(target)?, std::fs::read(&self.0)?);
        // This frees the room that the new content needs.
        drop(self);
        overwrite(target, &new).inspect_err(|_| drop(overwrite(target, &old)))?;
        if target.metadata()?.permissions() != permissions {
            std::fs::set_permissions(target, permissions)?;
        }
        Ok(())
    }
}

/// Removes the drafts that a killed process left in a folder.
pub fn remove_drafts_in(folder: &Path) {
    let entries = folder.read_dir().ok().filter(|_| !folder.is_symlink());
    for entry in entries.into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_string_lossy().starts_with(PREFIX) && name.len() == PREFIX.len() + RANDOM_LETTERS
        {
            drop(std::fs::remove_file(entry.path()));
        }
    }
}

fn builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS);
    builder
}

/// The file is cut to its new length last, so that it is never empty.
fn overwrite(target: &Path, content: &[u8]) -> std::io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    std::io::Write::write_all(&mut file, content)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix tells the number of links"))]
fn has_other_names(file: &Path) -> bool {
    #[cfg(unix)]
    return file.symlink_metadata().is_ok_and(|metadata| {
        metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(&metadata) > 1
    });
    #[cfg(not(unix))]
    false
}

fn copy_metadata(original: &Path, draft: &File) -> Result<()> {
    let metadata = original.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, and only root usually needs to.
        drop(fchown(draft, Some(metadata.uid()), Some(metadata.gid())));
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    copy_extended_attributes(original, draft)?;
    Ok(draft.set_permissions(metadata.permissions())?)
}

/// On Linux these include the access control list.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn copy_extended_attributes(original: &Path, draft: &File) -> Result<()> {
    use anyhow::Context;
    use rustix::fs::{XattrFlags, fsetxattr, getxattr, getxattr_query, listxattr, listxattr_query};
    // A file system without attributes has none to lose.
    let mut names = vec![0_u8; listxattr_query(original).unwrap_or_default()];
    let length = listxattr(original, &mut names[..]).unwrap_or_default();
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copy = || {
            let mut value = vec![0_u8; getxattr_query(original, name)?];
            let length = getxattr(original, name, &mut value[..])?;
            fsetxattr(draft, name, &value[..length], XattrFlags::empty())
        };
        // The system sets these itself, and may not let us.
        let is_optional = name.starts_with(b"security.") || name.starts_with(b"com.apple.");
        if let Err(error) = copy()
            && !is_optional
        {
            let name = String::from_utf8_lossy(name);
            return Err(error).with_context(|| format!("cannot keep its attribute `{name}`"));
        }
    }
    Ok(())
}
