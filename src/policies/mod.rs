//! Finds, reads and caches the policy files that apply in a project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_policy::Policy;

use crate::Home;

/// A source of policies that follows edits to their files.
#[derive(Debug)]
pub struct Policies {
    home: Home,
}

/// The project that a folder belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Where relative patterns start.
    pub root: PathBuf,
    /// What grants and trust are kept under: the same for all worktrees of a repository.
    pub key: PathBuf,
}

impl Policies {
    /// The managed, user and project files.
    pub fn discover(home: Home) -> Self {
        Self { home }
    }

    /// The managed file, and `file`, in any format that we read, in place of all others.
    pub fn with_file(home: Home, _file: PathBuf) -> Self {
        Self { home }
    }

    /// Only this text, in our own format.
    pub fn from_text(_home: Home, _text: &str) -> Result<Self, String> {
        unimplemented!()
    }

    /// The folders in use.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The project around `cwd`.
    pub fn project(&self, _cwd: &Path) -> Project {
        unimplemented!()
    }

    /// The policy as the files now stand: for `project`, or without any project's files.
    pub fn load(&self, _project: Option<&Project>) -> Arc<Policy> {
        Arc::default()
    }
}
