//! What git ignores, which searches such as `rg` pass over.
//!
//! Missing a line that ignores only means that one more file is checked, so the user's global
//! excludes are left out, and so is any line that is not understood.

use std::path::Path;
use std::rc::Rc;

use holdpoint_shell::Disk;

use crate::Effect;
use crate::pattern::{Bases, PathPattern, PathTarget, glob};

/// Of these, a later one overrides an earlier.
const FILES: [&str; 3] = [".gitignore", ".ignore", ".rgignore"];

/// The ignore files that apply in one folder.
#[derive(Clone, Default)]
pub(crate) struct Ignored {
    applies: bool,
    in_repository: bool,
    /// From the outermost to the innermost.
    files: Vec<Rc<IgnoreFile>>,
}

struct IgnoreFile {
    folder: String,
    lines: Vec<Line>,
}

struct Line {
    pattern: PathPattern,
    ignores: bool,
    only_folders: bool,
}

impl Ignored {
    /// What the folders above `folder` ignore. Nothing, unless the search `skips_ignored`.
    pub fn above(disk: &dyn Disk, folder: &str, skips_ignored: bool) -> Self {
        let start = Self {
            applies: skips_ignored,
            ..Self::default()
        };
        let exists = |folder: &Path, name: &str| disk.kind(&folder.join(name)).is_some();
        let ancestors: Vec<&Path> = Path::new(folder).ancestors().collect();
        let top = skips_ignored.then(|| ancestors.iter().position(|path| exists(path, ".git")));
        let inside = ancestors
            .iter()
            .take(top.flatten().map_or(0, |top| top + 1));
        inside.skip(1).rev().fold(start, |ignored, path| {
            ignored.within(disk, &path.to_string_lossy(), |name| exists(path, name))
        })
    }

    /// Adds the ignore files of `folder`, which `has` an entry of a name or not.
    pub fn within(&self, disk: &dyn Disk, folder: &str, has: impl Fn(&str) -> bool) -> Self {
        let mut ignored = self.clone();
        if self.applies && has(".git") {
            ignored.in_repository = true;
            ignored.files.clear();
        }
        if !ignored.in_repository {
            return ignored;
        }
        for name in FILES.into_iter().filter(|name| has(name)) {
            let text = disk.read(&Path::new(folder).join(name)).unwrap_or_default();
            // Not every search reads the other files, so they only count where they take back.
            let counts = |line: &Line| name == ".gitignore" || !line.ignores;
            ignored.files.push(Rc::new(IgnoreFile {
                folder: folder.to_owned(),
                lines: text
                    .lines()
                    .filter_map(Line::parse)
                    .filter(counts)
                    .collect(),
            }));
        }
        ignored
    }

    pub fn holds(&self, path: &PathTarget, is_folder: bool) -> bool {
        let verdict_of = |file: &Rc<IgnoreFile>| {
            let bases = Bases {
                root: &file.folder,
                is_project: true,
                home: "",
            };
            let mut lines = file
                .lines
                .iter()
                .rev()
                .filter(|line| is_folder || !line.only_folders);
            Some(
                lines
                    .find(|line| line.pattern.matches(path, &bases))?
                    .ignores,
            )
        };
        self.files.iter().rev().find_map(verdict_of) == Some(true)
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
