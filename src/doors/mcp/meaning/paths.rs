//! The files that a server may take a path to mean. Servers differ, so each reading is judged.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::doors::hook::lexical;

/// `path` with a leading `~` as `home`.
pub fn expand_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path)
        .strip_prefix("~")
        .map_or_else(|_| path.into(), |inside| home.join(inside))
}

/// Every reading of `path`, for a server whose relative paths start from one of `folders`.
pub fn readings(path: &str, folders: &[PathBuf]) -> Vec<String> {
    let path = std::env::home_dir().map_or_else(|| path.into(), |home| expand_home(path, &home));
    let mut written: Vec<_> = folders.iter().map(|folder| folder.join(&path)).collect();
    if written.is_empty() {
        written.push(path);
    }
    let mut readings = Vec::new();
    for path in written {
        // Node resolves `link/..` as text, where the kernel follows the link first.
        let folded = lexical(&path);
        let equivalent = unicode_equivalent(&folded);
        for reading in [path, folded].into_iter().chain(equivalent) {
            if !readings.contains(&reading) {
                readings.push(reading);
            }
        }
    }
    readings
        .iter()
        .map(|reading| reading.to_string_lossy().into_owned())
        .collect()
}

/// For a name that doesn't exist, the reference server opens one that differs only in its Unicode
/// normal form.
fn unicode_equivalent(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().is_ascii() || !path.is_absolute() {
        return None;
    }
    let mut found = PathBuf::new();
    for part in path {
        let twin = || {
            let wanted = part.to_str().filter(|_| !found.join(part).exists())?;
            let mut names = found
                .read_dir()
                .ok()?
                .flatten()
                .map(|entry| entry.file_name());
            names.find(|name| {
                name.to_str()
                    .is_some_and(|name| name.nfc().eq(wanted.nfc()))
            })
        };
        found.push(twin().as_deref().unwrap_or(part));
    }
    Some(found)
}
