//! Shared approvals for a team.

use holdpoint_approvals::Broker;

use crate::daemon::Daemon;

/// The broker on the PostgreSQL database at `url`.
#[cfg(feature = "postgres")]
pub fn open_shared_store(url: &str) -> anyhow::Result<Broker> {
    use anyhow::Context;
    let opened = holdpoint_approvals::store::Postgres::at(url).and_then(Broker::open);
    opened.context("can't use HOLDPOINT_DATABASE_URL")
}

/// Says that this build can't use PostgreSQL.
#[cfg(not(feature = "postgres"))]
pub fn open_shared_store(_url: &str) -> anyhow::Result<Broker> {
    anyhow::bail!("HOLDPOINT_DATABASE_URL is set, but holdpoint was built without `postgres`")
}

/// Links this daemon to its team's server, if it has one. Runs before the sockets listen.
pub fn start(_daemon: &Daemon) {}
