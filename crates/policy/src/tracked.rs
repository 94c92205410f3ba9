//! The files that git tracks, from its index.
//!
//! Missing one only means that one more file is checked, so an index that is not understood (a
//! split one, or one with SHA-256 names) counts as far as it could be read.

use std::collections::HashSet;
use std::path::Path;

use holdpoint_shell::Disk;

const MAX_INDEX_BYTES: u64 = 64 * 1024 * 1024;

/// What comes before an entry's flags: times, ids, mode, size and a SHA-1.
const ENTRY_HEAD: usize = 60;
const HAS_MORE_FLAGS: u16 = 0x4000;
const LENGTH_BITS: u16 = 0x0fff;

/// Paths from the top of the work tree.
pub(crate) struct Tracked(HashSet<Vec<u8>>);

impl Tracked {
    pub fn read(disk: &dyn Disk, index: &Path) -> Self {
        let bytes = disk.bytes(index, MAX_INDEX_BYTES).unwrap_or_default();
        Self(paths(&bytes).into_iter().flatten().collect())
    }

    pub fn holds(&self, path: &str) -> bool {
        self.0.contains(path.as_bytes())
    }
}

/// See gitformat-index(5).
fn paths(index: &[u8]) -> Option<impl Iterator<Item = Vec<u8>>> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let is_compressed = u32::from_be_bytes(*version) == 4;
    let mut path = Vec::new();
    Some((0..u32::from_be_bytes(*count)).map_while(move |_| {
        rest = next_path(rest, is_compressed, &mut path)?;
        Some(path.clone())
    }))
}

/// Turns `path` from the last entry's into this one's, and returns what follows `entry`.
fn next_path<'a>(entry: &'a [u8], is_compressed: bool, path: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (flags, rest) = entry.get(ENTRY_HEAD..)?.split_first_chunk()?;
    let flags = u16::from_be_bytes(*flags);
    let rest = rest.get(if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 }..)?;
    let (dropped, rest) = match rest {
        _ if !is_compressed => (path.len(), rest),
        [low @ ..0x80, rest @ ..] => (usize::from(*low), rest),
        [high, low, rest @ ..] => ((usize::from(*high) - 0x7f) << 7 | usize::from(*low), rest),
        _ => return None,
    };
    let (end, rest) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
    path.truncate(path.len().checked_sub(dropped)?);
    path.extend(end);
    if path.len() != usize::from(flags & LENGTH_BITS) {
        return None;
    }
    let length = entry.len() - rest.len() + 1;
    entry.get(
        if is_compressed {
            length
        } else {
            length.next_multiple_of(8)
        }..,
    )
}
