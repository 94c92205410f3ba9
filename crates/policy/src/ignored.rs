//! What git ignores, which searches such as `rg` pass over.
//!
//! Missing a line that ignores only means that one more file is checked, so a line that is not
//! understood is left out, and so are the user's own excludes, which only git is sure to heed.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use holdpoint_shell::Disk;

use crate::Effect;
use crate::index::Index;
use crate::pattern::{Bases, PathPattern, PathTarget, Target, glob};

/// Of these, a later one overrides an earlier.
const READ_BY_SEARCHES: &[&str] = &[".gitignore", ".ignore", ".rgignore"];
const READ_BY_GIT: &[&str] = &[".gitignore"];

/// The ignore files that apply in one folder.
#[derive(Clone, Default)]
pub(crate) struct Ignored {
    /// The names of the files that are heeded. Without any, nothing is ignored.
    names: &'static [&'static str],
    in_repository: bool,
    /// From the outermost to the innermost.
    files: Vec<Rc<IgnoreFile>>,
    /// What counts where none of `files` speaks.
    excludes: Vec<Rc<IgnoreFile>>,
}

struct IgnoreFile {
    folder: String,
    lines: Vec<Line>,
    index: Index,
}

struct Line {
    pattern: PathPattern,
    ignores: bool,
    only_folders: bool,
}

impl Ignored {
    /// What the folders above `folder` ignore. Nothing, unless the search `skips_ignored`.
    pub fn above(disk: &dyn Disk, folder: &str, skips_ignored: bool) -> Self {
        if !skips_ignored {
            return Self::default();
        }
        let start = Self {
            names: READ_BY_SEARCHES,
            ..Self::default()
        };
        let is_top = |path: &&Path| disk.kind(&path.join(".git")).is_some();
        match Path::new(folder).ancestors().find(is_top) {
            Some(top) => start.down_to(disk, top, folder),
            None => start,
        }
    }

    /// What git itself ignores above `folder`, in the work tree at `top`, which may be yet to get
    /// its `.git`.
    pub fn by_git(disk: &dyn Disk, folder: &str, top: &str, excludes: &[PathBuf]) -> Self {
        let read = |path: &PathBuf| IgnoreFile::read(disk, path, top, |_| true);
        let start = Self {
            names: READ_BY_GIT,
            in_repository: true,
            files: Vec::new(),
            excludes: excludes.iter().map(read).collect(),
        };
        start.down_to(disk, Path::new(top), folder)
    }

    /// Adds the ignore files from `top` down to the parent of `folder`.
    fn down_to(self, disk: &dyn Disk, top: &Path, folder: &str) -> Self {
        let above = Path::new(folder).ancestors().skip(1);
        let inside: Vec<&Path> = above.take_while(|path| path.starts_with(top)).collect();
        inside.into_iter().rfold(self, |ignored, path| {
            let has = |name: &str| disk.kind(&path.join(name)).is_some();
            ignored.within(disk, &path.to_string_lossy(), has)
        })
    }

    /// Adds the ignore files of `folder`, which `has` an entry of a name or not.
    pub fn within(&self, disk: &dyn Disk, folder: &str, has: impl Fn(&str) -> bool) -> Self {
        let mut ignored = self.clone();
        if has(".git") {
            ignored.in_repository = true;
            ignored.files.clear();
        }
        if !ignored.in_repository {
            return ignored;
        }
        for name in self.names.iter().copied().filter(|name| has(name)) {
            // Not every search reads the other files, so they only count where they take back.
            let counts = |line: &Line| name == ".gitignore" || !line.ignores;
            let path = Path::new(folder).join(name);
            ignored
                .files
                .push(IgnoreFile::read(disk, &path, folder, counts));
        }
        ignored
    }

    pub fn holds(&self, path: &PathTarget, is_folder: bool) -> bool {
        let mut innermost_first = self.excludes.iter().chain(&self.files).rev();
        innermost_first.find_map(|file| file.ignores(path, is_folder)) == Some(true)
    }
}

impl IgnoreFile {
    fn read(
        disk: &dyn Disk,
        path: &Path,
        folder: &str,
        counts: impl Fn(&Line) -> bool,
    ) -> Rc<Self> {
        let text = disk.read(path).unwrap_or_default();
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(Line::parse);
        let lines: Vec<Line> = lines.filter(counts).collect();
        Rc::new(Self {
            folder: folder.to_owned(),
            index: Index::new(lines.iter().map(|line| line.pattern.keys())),
            lines,
        })
    }

    /// What the last line that matches says, if any does.
    fn ignores(&self, path: &PathTarget, is_folder: bool) -> Option<bool> {
        let bases = Bases {
            root: &self.folder,
            is_project: true,
            home: "",
        };
        let candidates = self.index.candidates(Target::Path(path));
        let mut lines = candidates
            .into_iter()
            .rev()
            .filter_map(|at| self.lines.get(at));
        let fits =
            |line: &&Line| (is_folder || !line.only_folders) && line.pattern.matches(path, &bases);
        Some(lines.find(fits)?.ignores)
    }
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let text = Some(text.trim_end()).filter(|t| !t.is_empty() && !t.starts_with('#'))?;
        let (text, ignores) = text
            .strip_prefix('!')
            .map_or((text, true), |rest| (rest, false));
        let name = text.trim_end_matches('/');
        let depth = if name.contains('/') { "" } else { "**/" };
        // To git, `dir/**` leaves out the folder itself.
        let end = if name.ends_with("/**") { "/*" } else { "" };
        let pattern = format!("./{depth}{}{end}", glob::escape(name, &['{', '}']));
        Some(Self {
            pattern: PathPattern::parse(&pattern, Effect::Allow).ok()?,
            ignores,
            only_folders: text.ends_with('/'),
        })
    }
}
