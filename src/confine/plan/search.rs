//! Walks folders for the files that the policy has something to say about.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use holdpoint_policy::{Kind, PathRules, PathStatus};
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::covers::Covers;
use crate::confine::view::Cover;

/// What is to be covered at or beneath `roots`, and how many paths that took looking at.
pub fn to_cover(
    covers: &Covers<'_>,
    roots: &BTreeSet<PathBuf>,
) -> anyhow::Result<(BTreeMap<PathBuf, Cover>, usize)> {
    let is_nested = |root: &PathBuf| root.ancestors().skip(1).any(|above| roots.contains(above));
    let found = Mutex::new(BTreeMap::new());
    let failure = OnceLock::new();
    let count = AtomicUsize::new(0);
    walk(roots.iter().filter(|root| !is_nested(root)), |entry| {
        count.fetch_add(1, Relaxed);
        match entry.map(|entry| inspect(covers, entry)).or_else(unlisted) {
            Ok(None) => WalkState::Continue,
            Ok(Some((path, cover))) => {
                found.lock().insert(path, cover);
                match cover {
                    Cover::Hidden => WalkState::Skip,
                    _ => WalkState::Continue,
                }
            }
            Err(error) => {
                failure.get_or_init(|| error);
                WalkState::Quit
            }
        }
    });
    if let Some(error) = failure.into_inner() {
        anyhow::bail!("the search for files to hide failed, so nothing ran: {error}");
    }
    Ok((found.into_inner(), count.into_inner()))
}

fn inspect(covers: &Covers<'_>, entry: DirEntry) -> Option<(PathBuf, Cover)> {
    let (path, kind) = (entry.path(), entry.file_type()?);
    let cover = if kind.is_socket() || kind.is_fifo() {
        // Some process of the human's is at the other end.
        Cover::Hidden
    } else {
        covers.of(path, kind.is_dir() || kind.is_symlink() && path.is_dir())?
    };
    Some((entry.into_path(), cover))
}

/// A folder that can't be listed could hold anything, so it is hidden.
fn unlisted(error: ignore::Error) -> Result<Option<(PathBuf, Cover)>, ignore::Error> {
    let mut inner = &error;
    while let ignore::Error::WithDepth { err, .. } = inner {
        inner = err;
    }
    match (error.io_error().map(std::io::Error::kind), inner) {
        (Some(ErrorKind::NotFound), _) => Ok(None),
        (Some(ErrorKind::PermissionDenied), ignore::Error::WithPath { path, .. }) => {
            Ok(Some((path.clone(), Cover::Hidden)))
        }
        _ => Err(error),
    }
}

/// The outermost paths at or beneath `roots` that an allow of `kind` covers.
pub fn allowed(rules: &PathRules<'_>, kind: Kind, roots: &[PathBuf]) -> Vec<PathBuf> {
    let is_allowed = |entry: &DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let status = rules.status(kind, &entry.path().to_string_lossy(), is_folder);
        status == PathStatus::Allowed && !entry.path_is_symlink()
    };
    let found = Mutex::new(Vec::new());
    walk(roots.iter(), |entry| {
        let Some(entry) = entry.ok().filter(is_allowed) else {
            return WalkState::Continue;
        };
        found.lock().push(entry.into_path());
        WalkState::Skip
    });
    found.into_inner()
}

/// Visits all at and beneath `roots` on every core, following no symlink and no ignore file.
fn walk<'a>(
    mut roots: impl Iterator<Item = &'a PathBuf>,
    visit: impl Fn(Result<DirEntry, ignore::Error>) -> WalkState + Sync,
) {
    let Some(mut builder) = roots.next().map(WalkBuilder::new) else {
        return;
    };
    for root in roots {
        builder.add(root);
    }
    let walker = builder.standard_filters(false).build_parallel();
    walker.run(|| Box::new(&visit));
}
