//! A path as patterns see it, and the folders that they start from.

/// The folders that patterns start from. All are real paths.
#[derive(Clone, Copy)]
pub(crate) struct Bases<'a> {
    /// Where relative patterns start.
    pub root: &'a str,
    /// False if `root` is home or above it. Then no relative allow applies.
    pub is_project: bool,
    pub home: &'a str,
}

/// A path that is to be judged. Its spellings are absolute and hold no `.` or `..`.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathTarget {
    /// With every symlink followed.
    pub real: String,
    /// As written, and after each symlink on the way, if those differ.
    pub aliases: Vec<String>,
    /// It is a folder, and what lies beneath it is used too.
    pub deep: bool,
}

impl PathTarget {
    /// A path without symlinks.
    pub fn plain(real: String) -> Self {
        Self {
            real,
            ..Self::default()
        }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.real)
            .chain(&self.aliases)
            .map(String::as_str)
    }

    /// The entry `name` of this folder.
    pub fn child(&self, name: &str) -> Self {
        let join = |folder: &str| [folder.trim_end_matches('/'), "/", name].concat();
        Self {
            real: join(&self.real),
            aliases: self.aliases.iter().map(|alias| join(alias)).collect(),
            deep: false,
        }
    }

    pub fn name(&self) -> &str {
        self.real.rsplit('/').next().unwrap_or_default()
    }

    /// What follows `folder` in the real path, if the path is that folder or lies beneath it.
    pub fn beneath(&self, folder: &str) -> Option<&str> {
        below(&self.real, folder)
    }

    /// Whether `path` is this folder or lies beneath it.
    pub fn holds(&self, path: &str) -> bool {
        self.spellings().any(|folder| below(path, folder).is_some())
    }
}

/// What follows `folder` in `path`, if the path is that folder or lies beneath it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(""))
}
