//! The records of running sandboxes, in the state folder, where no sandbox can reach them.
//!
//! A record counts while its `holdpoint run` keeps it locked, so it outlasts a restart of the
//! daemon and ends with a killed run.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::NamedTempFile;

use crate::Home;

/// One sandbox's record. It lists the folders that the sandbox can write to.
pub struct Record {
    file: NamedTempFile,
}

impl Record {
    pub fn create<'a>(
        home: &Home,
        writable: impl Iterator<Item = &'a PathBuf>,
    ) -> io::Result<Self> {
        fs::create_dir_all(folder(home))?;
        let mut file = NamedTempFile::with_prefix_in("run-", folder(home))?;
        file.as_file().lock()?;
        let writable: Vec<_> = writable.map(|path| path.as_os_str()).collect();
        file.write_all(&serde_json::to_vec(&writable)?)?;
        Ok(Self { file })
    }

    /// Makes the processes of this PID namespace count as confined.
    pub fn confine(&self, home: &Home, namespace: u64) -> io::Result<()> {
        // The kernel uses these numbers again, so a dead sandbox's record may be in the way.
        let spare = self.file.path().with_extension("link");
        fs::hard_link(self.file.path(), &spare)?;
        fs::rename(spare, named_after(home, namespace))
    }
}

/// Removes the records of ended sandboxes, and returns what the others can write to.
pub fn sweep(home: &Home) -> io::Result<Vec<PathBuf>> {
    fs::create_dir_all(folder(home))?;
    let mut writable = Vec::new();
    for entry in fs::read_dir(folder(home))? {
        let path = entry?.path();
        if is_locked(&path)? {
            let paths: Vec<OsString> = serde_json::from_slice(&fs::read(path)?)?;
            writable.extend(paths.into_iter().map(PathBuf::from));
        } else {
            fs::remove_file(path)?;
        }
    }
    Ok(writable)
}

/// Whether the process that connected `peer` is in a sandbox, by the kernel's word.
///
/// It is an error if that process has ended: it may have left the connection to another.
pub fn holds(home: &Home, peer: &UnixStream) -> io::Result<bool> {
    static OURS: LazyLock<Option<u64>> = LazyLock::new(|| own_namespace().ok());
    // A peer outside our PID namespace has no id here, and no sandbox of ours is out there.
    let Ok(credentials) = rustix::net::sockopt::socket_peercred(peer) else {
        return Ok(false);
    };
    let mut namespace =
        match File::open(format!("/proc/{}/ns/pid", credentials.pid.as_raw_nonzero())) {
            // We may inspect every process in a user namespace that we made.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(false),
            opened => opened?,
        };
    loop {
        let number = namespace.metadata()?.ino();
        if Some(number) == *OURS {
            return Ok(false);
        }
        if is_locked(&named_after(home, number))? {
            return Ok(true);
        }
        namespace = parent_of(&namespace)?;
    }
}

/// The number of this process's PID namespace.
pub fn own_namespace() -> io::Result<u64> {
    Ok(fs::metadata("/proc/self/ns/pid")?.ino())
}

/// A host may run its commands in a sandbox of its own, inside ours.
#[expect(unsafe_code, reason = "no crate in use wraps this ioctl")]
fn parent_of(namespace: &File) -> io::Result<File> {
    // SAFETY: the request takes no argument, and returns a descriptor that nothing else owns.
    unsafe {
        let parent = super::checked(libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_PARENT))?;
        Ok(File::from_raw_fd(parent))
    }
}

fn is_locked(record: &Path) -> io::Result<bool> {
    match File::open(record).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Ok(Err(TryLockError::Error(error))) | Err(error) => Err(error),
    }
}

fn folder(home: &Home) -> PathBuf {
    home.state.join("sandboxes")
}

fn named_after(home: &Home, namespace: u64) -> PathBuf {
    folder(home).join(format!("namespace-{namespace}"))
}
