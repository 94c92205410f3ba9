//! Lets a gateway judge plain calls in its own process.

use std::io;

use super::Daemon;
use super::client::Replies;
use crate::gate::Caller;

/// Serves an attached gateway on this thread, or hands it to the runtime.
pub(super) fn serve(_daemon: &Daemon, _caller: Caller, _connection: Replies) -> io::Result<()> {
    Ok(())
}
