//! The terminal interface.

/// Runs `holdpoint watch`.
pub fn run(_home: &crate::Home) -> anyhow::Result<()> {
    Ok(())
}
