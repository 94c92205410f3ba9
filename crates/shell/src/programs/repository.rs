//! What the disk says of the git repository that a command would use.

use std::path::{Path, PathBuf};

use super::Site;
use crate::disk::FileKind;
use crate::wildcard::wildcard;

pub(super) struct Repository {
    pub(super) top: PathBuf,
    /// The folder with its `config` and `hooks`.
    pub(super) common: PathBuf,
    /// Its settings lie in ordinary files, which an agent may have written.
    pub(super) is_planted: bool,
}

impl Site<'_> {
    pub(super) fn repository(&self) -> Option<Repository> {
        let disk = self.around.disk;
        let is_present =
            |path: PathBuf| disk.kind(&path).is_some() || self.history.has_written(&path);
        for top in self.folder.as_ref()?.ancestors() {
            let entry = top.join(".git");
            let (common, is_planted) = match disk.kind(&entry) {
                Some(FileKind::Folder) => (entry, false),
                Some(_) => {
                    let common = self.linked(top, &entry);
                    let is_guarded = common.iter().any(|name| name == ".git" || name == ".bare")
                        && !common.ends_with("..");
                    (common, !is_guarded)
                }
                // Git takes any folder with these for a bare repository.
                None if is_present(top.join("HEAD")) && is_present(top.join("refs")) => {
                    (top.to_owned(), !top.ends_with(".git"))
                }
                None => continue,
            };
            let top = top.to_owned();
            return Some(Repository {
                top,
                common,
                is_planted,
            });
        }
        None
    }

    /// The folder that the `.git` file of a worktree or a submodule leads to.
    fn linked(&self, top: &Path, entry: &Path) -> PathBuf {
        let disk = self.around.disk;
        let named = disk
            .read(entry)
            .and_then(|text| Some(PathBuf::from(text.strip_prefix("gitdir:")?.trim())));
        let own = top.join(
            named
                .or_else(|| disk.link_target(entry))
                .unwrap_or_default(),
        );
        match own
            .parent()
            .filter(|it| it.ends_with("worktrees"))
            .and_then(Path::parent)
        {
            Some(common) => common.to_owned(),
            None => own,
        }
    }

    /// The settings that git would read, from the weakest file to the strongest.
    fn settings(&self, repository: Option<&Repository>) -> impl Iterator<Item = String> {
        let home = self.around.home;
        let global = [home.join(".config/git/config"), home.join(".gitconfig")];
        let files = global
            .into_iter()
            .chain(repository.map(|it| it.common.join("config")));
        files.filter_map(|file| self.around.disk.read(&file))
    }

    /// The last value of `key` in `[section]`.
    pub(super) fn git_setting(
        &self,
        repository: Option<&Repository>,
        section: &str,
        key: &str,
    ) -> Option<String> {
        let mut found = None;
        for text in self.settings(repository) {
            let mut is_inside = false;
            for mut line in text.lines().map(str::trim) {
                if let Some((name, rest)) = line.strip_prefix('[').and_then(|it| it.split_once(']'))
                {
                    is_inside = name.eq_ignore_ascii_case(section);
                    line = rest;
                }
                let setting = line
                    .split_once('=')
                    .filter(|(name, _)| is_inside && name.trim().eq_ignore_ascii_case(key));
                found = setting
                    .map(|(_, value)| value.trim().trim_matches('"').to_owned())
                    .or(found);
            }
        }
        found
    }

    /// The name of an installed hook that matches one of the globs in `fired`.
    pub(super) fn active_hook(&self, repository: &Repository, fired: &str) -> Option<String> {
        let folder = match self
            .git_setting(Some(repository), "core", "hooksPath")
            .as_deref()
        {
            Some(path) if let Some(rest) = path.strip_prefix("~/") => self.around.home.join(rest),
            Some(path) => repository.top.join(path),
            None => repository.common.join("hooks"),
        };
        let present = self.around.disk.list(&folder, 1000).unwrap_or_default();
        let written = self
            .history
            .written
            .iter()
            .filter(|it| it.parent() == Some(&folder));
        let names = present
            .iter()
            .map(|(name, _)| name.as_os_str())
            .chain(written.filter_map(|it| it.file_name()));
        let is_fired =
            |name: &&str| !name.contains('.') && fired.split(',').any(|it| wildcard(it, name));
        names
            .filter_map(|name| name.to_str())
            .find(is_fired)
            .map(str::to_owned)
    }
}
