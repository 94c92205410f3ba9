//! Outgoing webhooks.

/// Starts them in the background.
pub fn start(_daemon: &crate::daemon::Daemon) {}
