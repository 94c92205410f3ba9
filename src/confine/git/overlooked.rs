//! Has git overlook placeholders and hidden files for as long as they are such.
//!
//! `git add -A` would commit the first, and fail on the second, as would `stash` and `rebase`.
//! Untracked files go into the exclude file, and tracked ones are marked "skip-worktree".

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Repository, command, path};

const HEADING: &[u8] = b"\n# holdpoint run removes these lines when it ends.\n";
/// Git compares each path that it is given with each tracked file. Past this, listing all is quicker.
const MAX_PATHS_TO_NAME: usize = 50;
/// How `git ls-files -v` starts the lines of plain and of skipped files.
const PLAIN: &[u8] = b"H ";
const SKIPPED: &[u8] = b"S ";

/// One sandbox's changes to a repository.
#[derive(Serialize, Deserialize)]
pub struct Overlooked {
    git: OsString,
    git_folder: OsString,
    work_tree: OsString,
    exclude_file: OsString,
    /// What is added to the exclude file.
    exclusions: OsString,
    tracked: BTreeSet<OsString>,
}

impl Overlooked {
    /// The changes that are still needed, if any are.
    pub fn plan<'a>(
        repository: &Repository,
        hidden: impl Iterator<Item = &'a Path>,
        placeholders: impl Iterator<Item = &'a Path>,
    ) -> io::Result<Option<Self>> {
        let relative = |path: &'a Path| path.strip_prefix(&repository.work_tree).ok();
        let hidden: Vec<_> = hidden.filter_map(relative).collect();
        let mut changes = Self {
            git: repository.git.clone().into(),
            git_folder: repository.own.clone().into(),
            work_tree: repository.work_tree.clone().into(),
            exclude_file: repository.exclude_file().into(),
            exclusions: OsString::new(),
            tracked: hidden.iter().map(OsString::from).collect(),
        };
        changes.tracked = changes.listed_as(PLAIN)?;
        if let Some(text) = changes.read_exclude_file() {
            let present: HashSet<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
            let files = placeholders
                .filter_map(relative)
                .filter(|path| !path.starts_with(".git"));
            let lines: Vec<_> = files
                .chain(hidden)
                .map(exclusion)
                .filter(|line| !present.contains(&**line))
                .collect();
            if !lines.is_empty() {
                changes.exclusions = OsString::from_vec([HEADING, &lines.concat()].concat());
            }
        }
        Ok((!changes.tracked.is_empty() || !changes.exclusions.is_empty()).then_some(changes))
    }

    pub fn git_folder(&self) -> &Path {
        self.git_folder.as_ref()
    }

    pub fn apply(&self) -> io::Result<()> {
        if !self.exclusions.is_empty() {
            let mut file = fs::File::options().append(true).open(&self.exclude_file)?;
            file.write_all(self.exclusions.as_encoded_bytes())?;
        }
        self.update("--skip-worktree", &self.tracked)
    }

    pub fn undo(&self) -> io::Result<()> {
        let (mut text, added) = (
            self.read_exclude_file().unwrap_or_default(),
            self.exclusions.as_encoded_bytes(),
        );
        if let Some(start) = memchr::memmem::find(&text, added).filter(|_| !added.is_empty()) {
            text.drain(start..start + added.len());
            fs::write(&self.exclude_file, text)?;
        }
        self.update("--no-skip-worktree", &self.listed_as(SKIPPED)?)
    }

    /// Not through a symlink, by which a sandbox could have us write anywhere.
    fn read_exclude_file(&self) -> Option<Vec<u8>> {
        let real = fs::canonicalize(&self.exclude_file).ok();
        fs::read(real.filter(|real| *real == self.exclude_file && real.is_file())?).ok()
    }

    /// The files in the index, at or beneath the `tracked` paths, that have this tag.
    fn listed_as(&self, tag: &[u8]) -> io::Result<BTreeSet<OsString>> {
        if self.tracked.is_empty() {
            return Ok(BTreeSet::new());
        }
        let named = self
            .tracked
            .iter()
            .filter(|_| self.tracked.len() <= MAX_PATHS_TO_NAME);
        let listing = self
            .git()
            .args(["ls-files", "-v", "-z", "--"])
            .args(named)
            .output()?
            .stdout;
        let files = listing
            .split(|&byte| byte == 0)
            .filter_map(|line| line.strip_prefix(tag))
            .map(path);
        let is_ours = |file: &&Path| {
            file.ancestors()
                .any(|part| self.tracked.contains(part.as_os_str()))
        };
        Ok(files.filter(is_ours).map(OsString::from).collect())
    }

    fn update(&self, option: &str, files: &BTreeSet<OsString>) -> io::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let mut list = tempfile::tempfile()?;
        let names = files
            .iter()
            .flat_map(|file| [file.as_encoded_bytes(), b"\0"]);
        list.write_all(&names.collect::<Vec<_>>().concat())?;
        list.rewind()?;
        if self
            .git()
            .args(["update-index", option, "-z", "--stdin"])
            .stdin(list)
            .status()?
            .success()
        {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "`git update-index {option}` failed in {}",
            self.work_tree.display()
        )))
    }

    fn git(&self) -> Command {
        let mut git = command(&self.git, &self.work_tree);
        git.args(["-c", "core.hooksPath=/dev/null"]);
        git.env("GIT_DIR", &self.git_folder)
            .env("GIT_WORK_TREE", &self.work_tree);
        git
    }
}

/// The line of an exclude file that matches `path`.
fn exclusion(path: &Path) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}
