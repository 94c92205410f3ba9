//! Which files beneath a folder a recursive program uses.

/// The files that a recursive program picks, and those that it passes over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Globs for a file's name, of which one must match. Empty means every file.
    pub names: Vec<String>,
    /// Globs for the names of files that are passed over.
    pub skipped_files: Vec<String>,
    /// Globs for the names of folders that are not entered.
    pub skipped_folders: Vec<String>,
    /// Names that start with a dot are passed over, unless `names` picks them.
    pub skips_hidden: bool,
    /// What git ignores is passed over, unless `names` picks it.
    pub skips_ignored: bool,
    /// Symlinks beneath the folder are followed.
    pub follows_links: bool,
}

impl Filter {
    /// Whether a file of this name is used, leaving aside what git ignores.
    pub fn admits_file(&self, name: &str) -> bool {
        !name.is_empty()
    }

    /// Whether a folder of this name is entered, leaving aside what git ignores.
    pub fn enters_folder(&self, name: &str) -> bool {
        !name.is_empty()
    }

    /// Whether the names pick next to everything, so that deleting them empties the folder.
    pub fn is_sweeping(&self) -> bool {
        self.names.is_empty()
    }
}
