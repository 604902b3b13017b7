//! Builds a command's file system in a new mount namespace, and makes it the root.

use std::collections::HashMap;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
    mount_remount, unmount,
};

use super::messages::{HELD_FOLDER, Mount, MountOverride, Mounts};
use base::store::is_absent;

/// The folder over which the new root is put together. Any would do, and this one always exists.
const STAGING: &str = "/dev";
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Root can write these with no capability, and they act on the whole machine.
const KERNEL_CONTROLS: [&str; 4] = ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"];
/// The folder of the files that stand in for hidden ones.
const STAND_INS: &str = "/.secondlook";

/// The covers on single files. The kernel drops one when an editor saves that file by renaming
/// another over it.
#[derive(Default)]
pub struct FileCovers(Vec<FileCover>);

/// One covered file, with what it takes to cover it again.
struct FileCover {
    path: PathBuf,
    cover: MountOverride,
    number: usize,
    /// The identity of what is at the path while it is covered.
    seen: (u64, u64),
}

/// Leaves this process with only `mounts`, `/proc` and `/dev`. `/dev/shm` holds `memory_bytes`.
pub fn build(mounts: &Mounts, memory_bytes: u64) -> Result<FileCovers> {
    let propagation = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", propagation).context("mounts are forbidden")?;
    // The staging mount is about to cover these.
    let mut devices = HashMap::new();
    for device in DEVICES {
        devices.extend(open(device.as_ref()).ok().map(|handle| (device, handle)));
    }
    let mut below_staging = HashMap::new();
    for (path, mount) in mounts {
        for source in sources(path, mount).into_iter().filter(|path| path.starts_with(STAGING)) {
            below_staging.extend(open(source).ok().map(|handle| (source, handle)));
        }
    }
    let machine_path =
        |path: &Path| below_staging.get(path).map_or_else(|| path.to_owned(), by_descriptor);

    mount_memory(STAGING.as_ref(), "mode=755")?;
    mount_change(STAGING, MountPropagationFlags::UNBINDABLE)?;
    mount_memory(&staged_folder(STAND_INS)?, "mode=755")?;
    File::create(staged(STAND_INS).join("empty"))?;
    mount_system_folders(&devices, memory_bytes)?;
    for (path, mount) in mounts {
        mount_from_machine(path, mount, &machine_path)
            .with_context(|| format!("cannot mount {}", path.display()))?;
    }

    std::env::set_current_dir(STAGING)?;
    rustix::process::pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")?;

    let mut mounts = mounts.clone();
    mounts.extend(
        KERNEL_CONTROLS.map(|path| (path.into(), Mount::MountOverride(MountOverride::ReadOnly))),
    );
    let mut file_covers = Vec::new();
    for (number, (path, mount)) in mounts.iter().enumerate() {
        let Mount::MountOverride(cover) = mount else { continue };
        match put_over(path, cover, number) {
            Err(error) if is_absent(&error) => {}
            covered => covered.with_context(|| format!("cannot cover {}", path.display()))?,
        }
        if let Some(seen) = identity(path).filter(|_| !path.starts_with("/proc")) {
            file_covers.push(FileCover { path: path.clone(), cover: cover.clone(), number, seen });
        }
    }
    mounts.extend(["/dev", "/proc"].map(|path| (path.into(), Mount::Writable(path.into()))));
    make_all_read_only(&mounts)?;
    Ok(FileCovers(file_covers))
}

impl FileCovers {
    /// Covers each file again that has been replaced.
    pub fn renew(&mut self) {
        for FileCover { path, cover, number, seen } in &mut self.0 {
            if identity(path).is_some_and(|now| now != *seen)
                && put_over(path, cover, *number).is_ok()
            {
                if !matches!(cover, MountOverride::HeldCopy(_)) {
                    _ = remount_read_only(path);
                }
                *seen = identity(path).unwrap_or(*seen);
            }
        }
    }
}

/// The device and inode of a file. A folder or a link has none.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let found =
        path.symlink_metadata().ok().filter(|found| !found.is_dir() && !found.is_symlink())?;
    Some((found.dev(), found.ino()))
}

/// The paths of the machine that a mount is made from.
fn sources<'a>(path: &'a Path, mount: &'a Mount) -> Vec<&'a Path> {
    match mount {
        Mount::ReadOnly | Mount::Empty => vec![path],
        Mount::Writable(source) => vec![source],
        Mount::Overlay { edits, upper, work } => vec![path, edits, upper, work],
        Mount::Link(_) | Mount::MountOverride(_) => Vec::new(),
    }
}

fn mount_system_folders(devices: &HashMap<&str, OwnedFd>, memory_bytes: u64) -> Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    mount("proc", staged_folder("/proc")?, "proc", flags | MountFlags::NODEV, None)
        .context("cannot mount /proc")?;
    mount_memory(&staged_folder("/dev")?, "mode=755,size=64k")?;
    for (device, handle) in devices {
        bind(&by_descriptor(handle), &staged(device))?;
    }
    for (link, target) in DEVICE_LINKS {
        symlink(target, staged(link))?;
    }
    mount("devpts", staged_folder("/dev/pts")?, "devpts", flags, c"newinstance,ptmxmode=666")?;
    Ok(mount_memory(&staged_folder("/dev/shm")?, &format!("size={memory_bytes}"))?)
}

fn mount_from_machine(
    path: &Path,
    kind: &Mount,
    machine_path: &impl Fn(&Path) -> PathBuf,
) -> io::Result<()> {
    let target = staged(path);
    match kind {
        Mount::ReadOnly if !machine_path(path).exists() => Ok(()),
        Mount::ReadOnly => bind(&machine_path(path), &target),
        Mount::Writable(source) => bind(&machine_path(source), &target),
        Mount::Link(to) => {
            fs::create_dir_all(target.parent().unwrap_or(&target))?;
            symlink(to, target)
        }
        Mount::Empty if machine_path(path).is_dir() => {
            mount_memory(&staged_folder(path)?, "mode=755")
        }
        Mount::Empty => bind(&staged(STAND_INS).join("empty"), &target),
        Mount::Overlay { edits, upper, work } => {
            // By descriptor, since a comma or a colon in a path would end the option.
            let layers = [edits, path, upper, work].map(|layer| open(&machine_path(layer)));
            let layers = layers.into_iter().collect::<io::Result<Vec<_>>>()?;
            let name = |index: usize| by_descriptor(&layers[index]).display().to_string();
            let [edits, original, upper, work] = [0, 1, 2, 3].map(name);
            let options = CString::new(format!(
                "userxattr,lowerdir={edits}:{original},upperdir={upper},workdir={work}"
            ))?;
            let flags = MountFlags::NOSUID | MountFlags::NODEV;
            Ok(mount("overlay", staged_folder(path)?, "overlay", flags, options.as_c_str())?)
        }
        Mount::MountOverride(_) => Ok(()),
    }
}

fn put_over(path: &Path, cover: &MountOverride, number: usize) -> io::Result<()> {
    let source = match cover {
        MountOverride::ReadOnly | MountOverride::Pinned => path.to_owned(),
        MountOverride::Hidden if path.is_dir() => return mount_memory(path, "mode=755"),
        MountOverride::Hidden => Path::new(STAND_INS).join("empty"),
        MountOverride::Text(text) => {
            let file = Path::new(STAND_INS).join(number.to_string());
            if !file.exists() {
                fs::write(&file, text)?;
            }
            file
        }
        MountOverride::HeldCopy(copy) => copy.under(HELD_FOLDER.as_ref()),
    };
    Ok(mount_bind_recursive(source, path)?)
}

/// Makes read-only every mount that is not meant to be written. This comes last, since the places
/// of later mounts are made in earlier ones, and it reads the kernel's list, since a bind brings
/// along the mounts below it.
fn make_all_read_only(mounts: &Mounts) -> Result<()> {
    for point in mount_points()? {
        let nearest = point.ancestors().find_map(|path| mounts.get(path));
        let is_writable = matches!(
            nearest,
            Some(
                Mount::Writable(_)
                    | Mount::Overlay { .. }
                    | Mount::MountOverride(MountOverride::Pinned | MountOverride::HeldCopy(_))
            )
        );
        if is_writable {
            continue;
        }
        match remount_read_only(&point) {
            // Another mount covers this one.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::INVAL)
                if !mounts.contains_key(&point) => {}
            sealed => sealed.with_context(|| format!("cannot protect {}", point.display()))?,
        }
    }
    Ok(())
}

fn remount_read_only(point: &Path) -> Result<(), Errno> {
    let mut flags = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
    // The kernel refuses to drop a flag that the machine's own mount has.
    let forbids_programs = rustix::fs::statvfs(point)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    flags.set(MountFlags::NOEXEC, forbids_programs);
    mount_remount(point, flags, "")
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|byte| *byte == b'\n');
    Ok(lines.filter_map(|line| line.split(|byte| *byte == b' ').nth(4)).map(unescape).collect())
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

/// Makes the mount point first, if there is none.
fn bind(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(target)?;
    } else if !target.exists() {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        File::create(target)?;
    }
    Ok(mount_bind_recursive(source, target)?)
}

fn mount_memory(target: &Path, options: &str) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    Ok(mount("tmpfs", target, "tmpfs", flags, CString::new(options)?.as_c_str())?)
}

fn open(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

fn by_descriptor(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Where a path of the new file system is until that becomes the root.
fn staged(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    Path::new(STAGING).join(path.strip_prefix("/").unwrap_or(path))
}

fn staged_folder(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let folder = staged(path);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
