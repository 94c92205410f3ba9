//! Lays the covers that bubblewrap can't: those on symlinks, and those that come in thousands.
#![expect(
    unsafe_code,
    reason = "the mount calls have no safe wrapper in the crates in use"
)]

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Context;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::{HIDDEN_FILE, HIDDEN_FOLDER};
use crate::confine::checked;
use crate::confine::view::Cover;

const TOO_MANY_MOUNTS: &str =
    "there are more such files than the sysctl fs.mount-max allows, so deny their folder instead";

/// Lays `covers` in their order, and gives up the right to mount.
pub fn lay(covers: &[(OsString, Cover)]) -> anyhow::Result<()> {
    if covers.is_empty() {
        return Ok(());
    }
    // bubblewrap's mounts may belong to an outer user namespace, where we have no rights.
    // SAFETY: this touches no memory, and no descriptor.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) }).with_context(|| {
        let cause = match covers.iter().find(|(_, cover)| *cover == Cover::PinnedLink) {
            Some((link, _)) => format!(
                "the symlink {}. Put a copy of its target in its place",
                link.display()
            ),
            None => format!(
                "{} separate paths. Deny their folders instead",
                covers.len()
            ),
        };
        format!("this system allows no mounts inside bubblewrap, which it takes to protect {cause}")
    })?;
    for (path, cover) in covers {
        if let Err(error) = lay_one(path, *cover) {
            let cause = match error.kind() {
                io::ErrorKind::StorageFull => TOO_MANY_MOUNTS.to_owned(),
                _ => error.to_string(),
            };
            anyhow::bail!("can't protect {}: {cause}", path.display());
        }
    }
    // The working folder still lies beneath any cover that is now over it.
    std::env::set_current_dir(std::env::current_dir()?)?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?)
}

fn lay_one(path: &OsStr, cover: Cover) -> io::Result<()> {
    let source = match cover {
        Cover::Hidden if Path::new(path).is_dir() => HIDDEN_FOLDER.as_ref(),
        Cover::Hidden => HIDDEN_FILE.as_ref(),
        Cover::Pinned | Cover::PinnedLink | Cover::ReadOnly => path,
    };
    let (source, target) = (
        CString::new(source.as_bytes())?,
        CString::new(path.as_bytes())?,
    );
    let clone = libc::OPEN_TREE_CLONE
        | libc::OPEN_TREE_CLOEXEC
        | (libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW).cast_unsigned();
    let read_only = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: every pointer is to a live C string or to `read_only`, whose size goes with it, and
    // nothing else owns the descriptor that `open_tree` returns.
    unsafe {
        let tree = checked(libc::syscall(
            libc::SYS_open_tree,
            libc::AT_FDCWD,
            source.as_ptr(),
            clone,
        ))?;
        let tree = OwnedFd::from_raw_fd(tree as i32);
        let (tree, itself) = (tree.as_raw_fd(), c"".as_ptr());
        if cover == Cover::ReadOnly {
            let whole = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
            checked(libc::syscall(
                libc::SYS_mount_setattr,
                tree,
                itself,
                whole,
                &raw const read_only,
                size_of_val(&read_only),
            ))?;
        }
        checked(libc::syscall(
            libc::SYS_move_mount,
            tree,
            itself,
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::MOVE_MOUNT_F_EMPTY_PATH,
        ))?;
    }
    Ok(())
}
