//! Shared approvals for a team.

use crate::daemon::Daemon;

/// The broker on the PostgreSQL database at `url`.
pub fn open_shared_store(_url: &str) -> anyhow::Result<holdpoint_approvals::Broker> {
    anyhow::bail!("PostgreSQL is not supported")
}

/// Links this daemon to its team's server, if it has one. Runs before the sockets listen.
pub fn start(_daemon: &Daemon) {}
