//! The HTTP API and the web inbox.

use crate::daemon::Daemon;

/// How the HTTP server listens.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "http")]
pub struct Options {}

/// Starts listening. The task ends once the daemon is stopping and the responses are finished.
pub async fn start(_daemon: &Daemon) -> anyhow::Result<tokio::task::JoinHandle<()>> {
    Ok(tokio::spawn(async {}))
}

/// Carries out an operation on the server at `url`.
pub fn perform_remotely<T: serde::de::DeserializeOwned>(
    url: &str,
    _token: &str,
    _operation: &crate::gate::Operation,
) -> holdpoint_approvals::Result<T> {
    Err(holdpoint_approvals::Error::Unavailable(format!(
        "{url} can't be reached"
    )))
}
