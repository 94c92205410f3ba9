//! Runs an agent inside a kernel boundary.

use std::io;
use std::os::unix::net::UnixStream;

/// Whether the process at the other end of `peer` is in a sandbox.
pub fn holds(_home: &crate::Home, _peer: &UnixStream) -> io::Result<bool> {
    Ok(false)
}
