//! Walks folders for the files that the policy has something to say about.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use holdpoint_policy::{Kind, PathRules, PathStatus};
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::confine::git;
use crate::confine::view::Cover;

const MAX_BUNDLE_BYTES: u64 = 2 << 20;

/// A path that has to be covered.
pub struct Finding {
    pub path: PathBuf,
    pub cover: Cover,
    /// Renaming a folder above it would get around the cover, now or at the next start.
    pub depends_on_place: bool,
}

/// The search for what to hide or protect.
pub struct Search<'a> {
    pub rules: &'a PathRules<'a>,
    /// In these folders, only a written deny hides a secret.
    pub host_state: &'a [PathBuf],
}

pub fn is_restricted(status: PathStatus) -> bool {
    matches!(
        status,
        PathStatus::Protected | PathStatus::Denied | PathStatus::Guarded
    )
}

impl Search<'_> {
    /// What is to be covered at or beneath `roots`, and how many paths that took looking at.
    pub fn beneath(&self, roots: &BTreeSet<PathBuf>) -> anyhow::Result<(Vec<Finding>, usize)> {
        let outermost = roots.iter().filter(|root| {
            !root
                .ancestors()
                .skip(1)
                .any(|folder| roots.contains(folder))
        });
        let (findings, failure, count) = (
            Mutex::new(Vec::new()),
            Mutex::new(None),
            AtomicUsize::new(0),
        );
        walk(outermost, |entry| {
            count.fetch_add(1, Relaxed);
            match entry.map(|entry| self.inspect(&entry)).or_else(unlisted) {
                Ok(None) => WalkState::Continue,
                Ok(Some(finding)) => {
                    let is_hidden = finding.cover == Cover::Hidden;
                    findings.lock().push(finding);
                    if is_hidden {
                        WalkState::Skip
                    } else {
                        WalkState::Continue
                    }
                }
                Err(error) => {
                    *failure.lock() = Some(error);
                    WalkState::Quit
                }
            }
        });
        match failure.into_inner() {
            Some(error) => {
                anyhow::bail!("the search for files to hide failed, so nothing ran: {error}")
            }
            None => Ok((findings.into_inner(), count.into_inner())),
        }
    }

    fn inspect(&self, entry: &DirEntry) -> Option<Finding> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_socket() || kind.is_fifo() {
            // Some process of the human's is at the other end.
            return Some(Finding {
                path: path.to_owned(),
                cover: Cover::Hidden,
                depends_on_place: false,
            });
        }
        self.judge(path, kind.is_dir() || kind.is_symlink() && path.is_dir())
    }

    /// Whether the policy has `path` hidden.
    pub fn hides(&self, path: &Path, is_folder: bool) -> bool {
        match self
            .rules
            .status(Kind::Read, &path.to_string_lossy(), is_folder)
        {
            PathStatus::Guarded => {
                !self
                    .host_state
                    .iter()
                    .any(|folder| path.starts_with(folder))
                    && !holds_only_certificates(path)
            }
            status => is_restricted(status),
        }
    }

    /// How the policy has `path` covered, if at all.
    pub fn judge(&self, path: &Path, is_folder: bool) -> Option<Finding> {
        let text = path.to_string_lossy();
        if self.hides(path, is_folder) {
            let moved = Path::new("/").join(path.file_name().unwrap_or_default());
            let depends_on_place = !is_restricted(self.rules.status(
                Kind::Read,
                &moved.to_string_lossy(),
                is_folder,
            ));
            return Some(Finding {
                path: path.to_owned(),
                cover: Cover::Hidden,
                depends_on_place,
            });
        }
        let is_read_only = match self.rules.status(Kind::Write, &text, is_folder) {
            // Nothing reads the editor settings that packages ship, and `npm ci` must remove them.
            PathStatus::Guarded => !text.contains("/node_modules/"),
            status => is_restricted(status) || git::steers(&text, is_folder),
        };
        is_read_only.then(|| Finding {
            path: path.to_owned(),
            cover: Cover::ReadOnly,
            depends_on_place: true,
        })
    }
}

/// The `secrets` guard goes by the name, but TLS in a virtual environment needs its `cacert.pem`.
fn holds_only_certificates(path: &Path) -> bool {
    let is_small_pem = path.extension().is_some_and(|extension| extension == "pem")
        && path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() <= MAX_BUNDLE_BYTES);
    let text = is_small_pem
        .then(|| std::fs::read_to_string(path).ok())
        .flatten()
        .unwrap_or_default();
    let mut blocks = text.split("-----BEGIN ").skip(1).peekable();
    blocks.peek().is_some() && blocks.all(|block| block.starts_with("CERTIFICATE-----"))
}

/// A folder that can't be listed could hold anything, so it is hidden.
fn unlisted(error: ignore::Error) -> Result<Option<Finding>, ignore::Error> {
    let mut inner = &error;
    while let ignore::Error::WithDepth { err, .. } = inner {
        inner = err;
    }
    match (error.io_error().map(std::io::Error::kind), inner) {
        (Some(ErrorKind::NotFound), _) => Ok(None),
        (Some(ErrorKind::PermissionDenied), ignore::Error::WithPath { path, .. }) => {
            Ok(Some(Finding {
                path: path.clone(),
                cover: Cover::Hidden,
                depends_on_place: false,
            }))
        }
        _ => Err(error),
    }
}

/// The outermost paths at or beneath `roots` that an allow of `kind` covers whole.
pub fn allowed(rules: &PathRules<'_>, kind: Kind, roots: &[PathBuf]) -> Vec<PathBuf> {
    let found = Mutex::new(Vec::new());
    walk(roots.iter(), |entry| {
        let is_allowed = |entry: &DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !entry.path_is_symlink()
                && rules.status(kind, &entry.path().to_string_lossy(), is_folder)
                    == PathStatus::Allowed
        };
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
    if let Some(mut builder) = roots.next().map(WalkBuilder::new) {
        roots
            .fold(&mut builder, WalkBuilder::add)
            .standard_filters(false)
            .build_parallel()
            .run(|| Box::new(&visit));
    }
}
