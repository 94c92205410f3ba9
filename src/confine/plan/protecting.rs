//! What is taken away from the mounted: hidden, or made read-only and kept in its place.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use holdpoint_policy::{Kind, PathStatus};

use super::search::{self, Finding, Search};
use super::{Plan, hosts, places};
use crate::Home;
use crate::confine::view::{Cover, Mount, Resolved};
use crate::doors::hook::Host;

impl Plan<'_> {
    /// Covers what is known by its path, even if it doesn't exist yet.
    pub(super) fn protect_named(&mut self, home: &Home) {
        let settings = self.policy.settings();
        let mut hidden = vec![home.state.clone()];
        hidden.extend(places::HUMANS_OWN.iter().map(|path| home.user.join(path)));
        let keys = settings
            .team
            .iter()
            .flat_map(|team| &team.token_file)
            .chain(&settings.server.tls_key);
        hidden.extend(keys.map(|file| home.resolve(file)));
        hidden.extend(self.policy_may_hold_keys().then(|| home.policy_file()));
        for path in hidden.iter().filter(|path| path.exists()) {
            self.view.cover_in_place(Resolved::new(path), Cover::Hidden);
        }

        // Each goes with whether it is a folder.
        let mut guarded = vec![(self.holdpoint.clone(), false)];
        for folder in BTreeSet::from([&self.project, &self.cwd]) {
            let files = Host::ALL
                .iter()
                .flat_map(|host| host.hook_settings(home, folder));
            guarded.extend(files.map(|path| (path.clone(), path.extension().is_none())));
        }
        if let Some(host) = self.job.host {
            let config = host.config_folder(home);
            guarded.extend(
                hosts::state_of(host)
                    .read_only
                    .iter()
                    .map(|name| (config.join(name), true)),
            );
        }
        guarded.extend(
            self.repository
                .iter()
                .flat_map(|repository| repository.protected()),
        );
        let rules = self.policy.path_rules(&self.project, &self.job.agent);
        for anchor in rules
            .anchors()
            .into_iter()
            .filter(|anchor| anchor.kind == Kind::Write && anchor.complete)
        {
            let is_built_in = matches!(anchor.status, PathStatus::Protected | PathStatus::Guarded);
            let is_folder =
                anchor.folder || anchor.path.is_dir() || self.host_state.contains(&anchor.path);
            let status = rules.status(Kind::Write, &anchor.path.to_string_lossy(), is_folder);
            // The repository has named its own, and a placeholder must not pose as one.
            if is_built_in
                && search::is_restricted(status)
                && !anchor.path.starts_with(self.project.join(".git"))
            {
                guarded.push((anchor.path, is_folder));
            }
        }
        for (path, is_folder) in guarded {
            self.guard(&path, is_folder);
        }
    }

    /// Makes `path` read-only, or keeps it from being created.
    fn guard(&mut self, path: &Path, is_folder: bool) {
        let mut path = Resolved::new(path);
        if !path.real.exists() && self.view.is_writable(&path.real) {
            // An empty folder is the better placeholder: git doesn't see it, and no program reads it.
            let folders = path.real.ancestors().skip(1);
            let outermost = folders
                .take_while(|folder| !folder.is_dir() && !self.is_everyday_folder(folder))
                .last();
            let is_folder = is_folder || outermost.is_some();
            path.real = outermost.unwrap_or(&path.real).to_owned();
            let existing = path
                .real
                .ancestors()
                .find(|part| part.symlink_metadata().is_ok())
                .unwrap_or(&path.real);
            let is_locked = rustix::fs::access(existing, rustix::fs::Access::WRITE_OK).is_err();
            if is_locked || existing == path.real {
                // Its owner could unlock it.
                path.real = existing.to_owned();
            } else {
                *self.view.missing.entry(path.real.clone()).or_default() |= is_folder;
            }
        }
        self.view.cover_in_place(path, Cover::ReadOnly);
    }

    fn is_everyday_folder(&self, folder: &Path) -> bool {
        let is_mixed = !folder.exists()
            && places::MIXED_FOLDERS
                .iter()
                .any(|name| folder.ends_with(name));
        is_mixed || self.view.mounts.contains_key(folder)
    }

    /// Searches the user's mounted files, and wherever a pattern starts, for what to cover.
    pub(super) fn protect_found(&mut self) -> anyhow::Result<()> {
        let rules = self.policy.path_rules(&self.project, &self.job.agent);
        let mut roots: BTreeSet<PathBuf> = self.to_search.iter().cloned().collect();
        let mut findings = Vec::new();
        let search = Search {
            rules: &rules,
            host_state: &self.host_state,
        };
        for anchor in rules
            .anchors()
            .into_iter()
            .filter(|anchor| search::is_restricted(anchor.status) && anchor.path.exists())
        {
            let real = Resolved::new(&anchor.path).real;
            match search.judge(&anchor.path, real.is_dir()) {
                Some(finding) if finding.cover == Cover::Hidden || anchor.kind == Kind::Write => {
                    findings.push(finding)
                }
                // The built-in patterns that start at home would take in every toolchain.
                _ if anchor.status != PathStatus::Denied
                    && self.view.mounts.get(&real) == Some(&Mount::Sealed) => {}
                _ => {
                    let is_affected = |path: &&PathBuf| match anchor.kind {
                        Kind::Write => self.view.is_writable(path),
                        _ => self.view.shows(path),
                    };
                    roots.extend(
                        self.view
                            .shown_within(&real)
                            .chain([&real])
                            .filter(is_affected)
                            .cloned(),
                    );
                }
            }
        }
        let (found, searched) = search.beneath(&roots)?;
        self.searched = searched;
        findings.extend(found);
        findings.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        let mut guarded: Option<PathBuf> = None;
        for Finding {
            path,
            cover,
            depends_on_place,
        } in findings
        {
            match cover {
                Cover::ReadOnly if path.is_symlink() => self.guard(&path, false),
                Cover::ReadOnly
                    if guarded
                        .as_ref()
                        .is_some_and(|folder| path.starts_with(folder)) => {}
                Cover::ReadOnly => self.guard(guarded.insert(path), false),
                _ if !path.exists() => {}
                _ if depends_on_place => self.view.cover_in_place(Resolved::new(&path), cover),
                _ => self.view.cover(Resolved::new(&path).real, cover),
            }
        }
        Ok(())
    }
}
