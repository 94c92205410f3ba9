//! Turns another tool's permission file into our own format.

use std::path::Path;

use holdpoint_policy::LoadError;

use crate::Home;

/// The policy in `text`, which was read from `path`, as our TOML. None if it is that already.
pub fn translate(_home: &Home, _path: &Path, _text: &str) -> Result<Option<String>, LoadError> {
    Ok(None)
}

/// What the translation of the file at `path` leaves out or widens.
pub fn notices(_home: &Home, _path: &Path) -> Vec<String> {
    Vec::new()
}
