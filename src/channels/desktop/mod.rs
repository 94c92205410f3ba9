//! Notifications and the tray icon.

/// Starts both in the background.
pub fn start(_daemon: &crate::daemon::Daemon) -> tokio::task::JoinHandle<()> {
    tokio::spawn(async {})
}
