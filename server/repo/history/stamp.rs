//! File metadata that shows whether a file has changed, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// What `lstat` says of a file, link or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// What is at the path.
    pub kind: StampKind,
    /// Its size in bytes.
    pub size: u64,
    /// Its permission bits, where the system has them.
    pub mode: Option<u32>,
    /// When its content or metadata last changed. On Unix no program can set this time.
    pub changed: SystemTime,
    /// Its inode number, which a rename keeps. 0 where the system has none.
    pub inode: u64,
}

/// The kinds of directory entry that can be saved or searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StampKind {
    /// A regular file.
    File,
    /// A symbolic link.
    Link,
    /// A folder.
    Folder,
}

impl Stamp {
    /// The stamp of what is at `path`. `None` for nothing, and for a socket, pipe or device.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => StampKind::File,
            kind if kind.is_symlink() => StampKind::Link,
            kind if kind.is_dir() => StampKind::Folder,
            _ => return None,
        };
        Some(Self::with_metadata(kind, &metadata))
    }

    /// Whether it changed so shortly before `time`, or after it, that a second change could leave
    /// the same stamp.
    pub fn is_recent(&self, time: SystemTime) -> bool {
        let since_epoch = self.changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let resolution = if since_epoch.subsec_nanos() == 0 { 2_000 } else { 20 };
        self.changed + Duration::from_millis(resolution) >= time
    }

    #[cfg(unix)]
    fn with_metadata(kind: StampKind, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let changed = SystemTime::UNIX_EPOCH
            + Duration::from_secs(metadata.ctime().unsigned_abs())
            + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
        let mode = (kind != StampKind::Link).then_some(metadata.mode() & 0o777);
        Self { kind, size: metadata.len(), mode, changed, inode: metadata.ino() }
    }

    #[cfg(not(unix))]
    fn with_metadata(kind: StampKind, metadata: &Metadata) -> Self {
        let changed = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { kind, size: metadata.len(), mode: None, changed, inode: 0 }
    }
}

/// Whether what is at `path` was made before `time`, under any name. Where the file system keeps no
/// birth time, the time of the last write counts.
pub fn was_made_before(path: &Path, time: SystemTime) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    let Ok(made) = metadata.created().or_else(|_| metadata.modified()) else { return false };
    let since_epoch = made.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let rounding = if since_epoch.subsec_nanos() == 0 { 2 } else { 0 };
    made + Duration::from_secs(rounding) < time
}
