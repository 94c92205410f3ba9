//! A project on disk to analyse lines in.

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_shell::{Analysis, Declarations, RealDisk, Surroundings, analyse};
use tempfile::TempDir;

pub struct Project {
    _root: TempDir,
    pub home: PathBuf,
    pub folder: PathBuf,
    pub declared: Declarations,
    pub host_applies_patches: bool,
}

impl Project {
    /// `files` are relative to the project, which is `~/project`.
    pub fn with(files: &str) -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().canonicalize().unwrap().join("dev");
        let project = Self {
            _root: root,
            folder: home.join("project"),
            home,
            declared: Declarations::default(),
            host_applies_patches: false,
        };
        files
            .split_whitespace()
            .for_each(|file| project.write(file, "x\n"));
        project
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn analyse(&self, line: &str) -> Analysis {
        let surroundings = Surroundings {
            cwd: &self.folder,
            home: &self.home,
            temp: None,
            disk: &RealDisk,
            declared: &self.declared,
            host_applies_patches: self.host_applies_patches,
        };
        analyse(line, &surroundings)
    }
}

/// A path without `.` and `..`.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for name in path {
        if name == ".." {
            tidy.pop();
        } else {
            tidy.push(name);
        }
    }
    tidy
}

/// A number that the environment can change, for a longer run.
pub fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}
