//! What a sandbox sees of the disk. Nothing is in it until it is added.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The kernel follows no more symlinks than this in one path.
const MAX_LINKS: usize = 40;

/// What stands at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    /// The real file or folder.
    Writable,
    /// The same, for reading.
    ReadOnly,
    /// An empty folder that is discarded at the end.
    Private,
    /// A read-only folder that holds only what is mounted in it.
    Sealed,
    /// A file with this content, which is discarded at the end.
    Copy(Vec<u8>),
    /// A symlink with this target.
    Link(PathBuf),
}

/// What is laid over a real path to take something away. The stricter comes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cover {
    /// It stays as it is, but a mount point can't be renamed or removed.
    Pinned,
    /// The same for a symlink.
    PinnedLink,
    ReadOnly,
    Hidden,
}

/// Mounts and covers by real path. A folder sorts directly before all that it holds.
#[derive(Debug, Default)]
pub struct View {
    pub mounts: BTreeMap<PathBuf, Mount>,
    pub covers: BTreeMap<PathBuf, Cover>,
    /// Missing paths that need a placeholder to be covered, each with whether it is a folder.
    pub missing: BTreeMap<PathBuf, bool>,
}

/// Where a path leads, whether or not anything is there.
pub struct Resolved {
    pub real: PathBuf,
    /// The symlinks on the way, each with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Resolved {
    pub fn new(path: &Path) -> Self {
        let mut resolved = Self {
            real: PathBuf::new(),
            links: Vec::new(),
        };
        resolved.follow(path);
        resolved
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.real.pop()),
                _ => {
                    self.real.push(component);
                    if self.links.len() < MAX_LINKS
                        && let Ok(target) = self.real.read_link()
                    {
                        self.links.push((self.real.clone(), target.clone()));
                        self.real.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}

impl Mount {
    fn is_real(&self) -> bool {
        matches!(self, Self::Writable | Self::ReadOnly)
    }
}

impl View {
    /// Puts `mount` where `path` leads, with the symlinks on the way.
    pub fn mount(&mut self, path: Resolved, mount: Mount) {
        for (link, target) in path.links {
            self.mounts.entry(link).or_insert(Mount::Link(target));
        }
        if !(mount == Mount::ReadOnly && self.is_writable(&path.real)) {
            self.mounts.insert(path.real, mount);
        }
    }

    fn mount_over(&self, path: &Path) -> Option<&Mount> {
        let mut mounts = path
            .ancestors()
            .filter_map(|folder| self.mounts.get(folder));
        mounts.find(|mount| !matches!(mount, Mount::Link(_)))
    }

    /// Whether the real file at `path` shows, covers aside.
    pub fn shows(&self, path: &Path) -> bool {
        self.mount_over(path).is_some_and(Mount::is_real)
    }

    /// Whether the real file at `path` can be changed, covers aside.
    pub fn is_writable(&self, path: &Path) -> bool {
        self.mount_over(path) == Some(&Mount::Writable)
    }

    /// Whether the real file at `path` shows, and is not hidden.
    pub fn is_readable(&self, path: &Path) -> bool {
        self.shows(path)
            && !path
                .ancestors()
                .any(|folder| self.covers.get(folder) == Some(&Cover::Hidden))
    }

    /// Whether an earlier run could have chosen where `path` leads.
    pub fn could_be_redirected(&self, path: &Resolved) -> bool {
        path.links
            .iter()
            .any(|(link, _)| link.parent().is_some_and(|folder| self.is_writable(folder)))
    }

    /// The real files and folders that are mounted at or beneath `folder`.
    pub fn shown_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = self
            .mounts
            .range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        let within = from.take_while(move |(path, _)| path.starts_with(folder));
        within
            .filter(|(_, mount)| mount.is_real())
            .map(|(path, _)| path)
    }

    /// The paths that have this mount.
    pub fn mounted<'a>(&'a self, kind: &'a Mount) -> impl Iterator<Item = &'a PathBuf> {
        self.mounts
            .iter()
            .filter(move |(_, mount)| *mount == kind)
            .map(|(path, _)| path)
    }

    /// The paths that have this cover.
    pub fn covered(&self, kind: Cover) -> impl Iterator<Item = &PathBuf> {
        self.covers
            .iter()
            .filter(move |(_, cover)| **cover == kind)
            .map(|(path, _)| path)
    }

    /// Covers what `path` leads to, and pins the symlinks on the way. The stricter cover holds.
    pub fn cover(&mut self, path: Resolved, cover: Cover) {
        let links = path
            .links
            .into_iter()
            .map(|(link, _)| (link, Cover::PinnedLink));
        for (path, cover) in links.chain([(path.real, cover)]) {
            let held = self.covers.entry(path).or_insert(cover);
            *held = cover.max(*held);
        }
    }

    /// Drops what has no effect, and pins the folders above the rest.
    ///
    /// Renaming one would make room for a replacement, or move a file to where no rule hides it.
    pub fn settle(&mut self) {
        self.drop_needless_mounts();
        let mut outer: Option<(PathBuf, Cover)> = None;
        for (path, cover) in std::mem::take(&mut self.covers) {
            if outer
                .as_ref()
                .is_some_and(|(folder, over)| path.starts_with(folder) && *over >= cover)
            {
                continue;
            }
            if cover >= Cover::ReadOnly {
                self.restrict_mounts(&path, cover);
            }
            if self.is_writable(&path) || cover == Cover::Hidden && self.shows(&path) {
                let is_inside_outer = outer
                    .as_ref()
                    .is_some_and(|(folder, _)| path.starts_with(folder));
                if cover >= Cover::ReadOnly && !is_inside_outer {
                    outer = Some((path.clone(), cover));
                }
                self.covers.insert(path, cover);
            }
        }
        self.missing
            .retain(|path, _| self.covers.contains_key(path) || self.mounts.contains_key(path));
        self.pin_folders();
    }

    /// Those that the real folder around them provides already.
    fn drop_needless_mounts(&mut self) {
        for (path, mount) in std::mem::take(&mut self.mounts) {
            let is_needless = match mount {
                Mount::Link(_) | Mount::ReadOnly => self.shows(&path),
                Mount::Writable => self.is_writable(&path),
                Mount::Private | Mount::Sealed | Mount::Copy(_) => false,
            };
            if !is_needless {
                self.mounts.insert(path, mount);
            }
        }
    }

    /// A cover also holds for what is mounted at or beneath it.
    fn restrict_mounts(&mut self, path: &Path, cover: Cover) {
        for inner in self.shown_within(path).cloned().collect::<Vec<_>>() {
            match cover {
                Cover::Hidden => self.mounts.remove(&inner),
                _ => self.mounts.insert(inner, Mount::ReadOnly),
            };
        }
    }

    fn pin_folders(&mut self) {
        let paths = self.covers.keys().chain(self.mounts.keys());
        let folders: BTreeSet<_> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
        let folders: Vec<_> = folders.into_iter().map(Path::to_owned).collect();
        for folder in folders {
            let is_covered = |above| {
                self.covers
                    .get(above)
                    .is_some_and(|cover| *cover > Cover::Pinned)
            };
            if self.mounts.contains_key(&folder) || folder.ancestors().any(is_covered) {
                continue;
            }
            match self.mount_over(&folder) {
                Some(Mount::Writable) => drop(self.covers.insert(folder, Cover::Pinned)),
                Some(Mount::Private) => drop(self.mounts.insert(folder, Mount::Sealed)),
                _ => {}
            }
        }
    }
}
