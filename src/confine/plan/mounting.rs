//! What is mounted: the project, allowed paths, the host's state, toolchains and the system.

use std::env;
use std::path::{Path, PathBuf};

use holdpoint_policy::{Kind, PathStatus};

use super::search::{self, Search};
use super::{Plan, is_shareable, places};
use crate::Home;
use crate::confine::view::{Mount, Resolved};
use crate::doors::hook::{Host, folder_in};

impl Plan<'_> {
    /// The writable comes first, since no symlink in it is followed to show more.
    pub(super) fn mount_all(&mut self, home: &Home) -> anyhow::Result<()> {
        for folder in places::TEMP {
            self.view
                .mount(Resolved::new(folder.as_ref()), Mount::Private);
        }
        self.view.mount(Resolved::new(&home.user), Mount::Sealed);
        self.share(home, &self.project.clone(), Mount::Writable);
        if let Some(folder) = self
            .repository
            .as_ref()
            .map(|repository| repository.common.clone())
        {
            self.share(home, &folder, Mount::Writable);
        }
        if let Some(host) = self.job.host {
            self.mount_host_state(home, host)?;
        }
        self.mount_allowed(home, Kind::Write, &Mount::Writable);
        for path in places::SYSTEM {
            self.show(home, path.as_ref(), Mount::ReadOnly);
        }
        self.mount_tool_folders(home);
        // Around a project that is only part of it, git would take the rest for deleted.
        if let Some(folder) = self
            .repository
            .as_ref()
            .map(|repository| repository.work_tree.clone())
        {
            self.share(home, &folder, Mount::ReadOnly);
        }
        self.mount_allowed(home, Kind::Read, &Mount::ReadOnly);
        self.mount_programs(home);
        self.mount_settings(home);
        Ok(())
    }

    /// Mounts `path` if it exists and is safe to, and returns where.
    fn show(&mut self, home: &Home, path: &Path, mount: Mount) -> Option<PathBuf> {
        let resolved = path.exists().then(|| Resolved::new(path))?;
        let real = resolved.real.clone();
        let is_safe = is_shareable(&real, home) && !self.view.could_be_redirected(&resolved);
        is_safe
            .then(|| self.view.mount(resolved, mount))
            .map(|()| real)
    }

    /// The same for the user's files, which are searched.
    fn share(&mut self, home: &Home, path: &Path, mount: Mount) {
        let real = self.show(home, path, mount);
        self.to_search.extend(real);
    }

    /// Shows a toolchain, or a file of settings unless it is a secret.
    fn show_tool(&mut self, home: &Home, path: &Path) {
        let is_secret = || {
            let rules = self.policy.path_rules(&self.project, &self.job.agent);
            Search {
                rules: &rules,
                host_state: &[],
            }
            .hides(path, false)
        };
        if path.is_dir() || path.is_file() && !is_secret() {
            self.show(home, path, Mount::ReadOnly);
        }
    }

    /// Mounts the real folder `path`, which a placeholder stands for if it is missing.
    pub(super) fn mount_or_create(&mut self, path: Resolved, is_folder: bool) {
        if path.real.exists() {
            self.to_search.push(path.real.clone());
        } else {
            self.view.missing.insert(path.real.clone(), is_folder);
        }
        self.view.mount(path, Mount::Writable);
    }

    /// Mounts what the policy's allows of `kind` name.
    fn mount_allowed(&mut self, home: &Home, kind: Kind, mount: &Mount) {
        let (policy, project) = (self.policy.clone(), self.project.clone());
        let rules = policy.path_rules(&project, &self.job.agent);
        for anchor in rules.anchors() {
            if anchor.kind != kind || anchor.status != PathStatus::Allowed {
                continue;
            }
            let start = Resolved::new(&anchor.path);
            if self.view.is_writable(&start.real) || self.view.could_be_redirected(&start) {
                continue;
            }
            let status = rules.status(kind, &start.real.to_string_lossy(), anchor.folder);
            let folders = if !is_shareable(&start.real, home) {
                self.withheld.insert(start.real.clone());
                visible_in_home(home, &start.real)
            } else if kind == Kind::Write && anchor.complete && status == PathStatus::Allowed {
                self.mount_or_create(start, anchor.folder);
                continue;
            } else {
                vec![start.real]
            };
            for path in search::allowed(&rules, kind, &folders) {
                self.share(home, &path, mount.clone());
            }
        }
    }

    fn mount_tool_folders(&mut self, home: &Home) {
        for tool in places::TOOL_FOLDERS {
            let path = folder_in(tool.variable).unwrap_or(home.user.join(tool.path));
            let folder = Resolved::new(&path);
            let has_no_room =
                !path.is_dir() && (self.view.shows(&folder.real) || tool.caches == ["."]);
            if has_no_room
                || self.view.is_writable(&folder.real)
                || self.view.could_be_redirected(&folder)
            {
                continue;
            }
            if is_shareable(&folder.real, home) {
                self.view.mount(folder, Mount::Private);
            }
            for cache in tool.caches {
                self.show(home, &path.join(cache), Mount::Writable);
            }
            for part in tool.read_only {
                self.show_tool(home, &path.join(part));
            }
        }
        let tools = places::TOOLS.iter().map(|tool| home.user.join(tool));
        for path in tools.chain(places::TOOL_VARIABLES.iter().copied().filter_map(folder_in)) {
            self.show_tool(home, &path);
        }
        if let Some(folder) = folder_in("CARGO_TARGET_DIR") {
            self.share(home, &folder, Mount::Writable);
        }
    }

    /// The `PATH`, the command and holdpoint itself, each with the installation that it is part of.
    fn mount_programs(&mut self, home: &Home) {
        let path = env::var_os("PATH").unwrap_or_default();
        let command = self
            .job
            .program
            .iter()
            .filter_map(|program| which::which(program).ok());
        let programs: Vec<_> = command.chain([self.holdpoint.clone()]).collect();
        for path in env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .chain(programs)
        {
            let Some(real) = self.show(home, &path, Mount::ReadOnly) else {
                continue;
            };
            if let Some(packages) = real
                .ancestors()
                .filter(|folder| folder.ends_with("node_modules"))
                .last()
            {
                self.show(home, packages, Mount::ReadOnly);
            }
            let prefix = real
                .ancestors()
                .take(2)
                .find(|folder| folder.ends_with("bin"))
                .and_then(Path::parent);
            // ~/.local/share holds the data of every application.
            if let Some(prefix) =
                prefix.filter(|prefix| is_shareable(prefix, home) && !prefix.ends_with(".local"))
            {
                for part in places::BESIDE_BIN {
                    self.show(home, &prefix.join(part), Mount::ReadOnly);
                }
            }
        }
    }

    /// A host that can't read its settings would run without its hook.
    fn mount_settings(&mut self, home: &Home) {
        let hooks = Host::ALL
            .iter()
            .flat_map(|host| host.hook_settings(home, &self.project));
        let git = self
            .repository
            .iter()
            .flat_map(|repository| repository.users_settings());
        for path in hooks
            .chain(git)
            .filter(|path| !path.starts_with(&self.project))
            .collect::<Vec<_>>()
        {
            // These are always protected, so only the user can have made them symlinks.
            let resolved = Resolved::new(&path);
            if path.exists() && is_shareable(&resolved.real, home) {
                self.view.mount(resolved, Mount::ReadOnly);
            }
        }
        let config = Resolved::new(&home.config);
        if !self.view.shows(&config.real) && is_shareable(&config.real, home) {
            self.view.mount(config, Mount::Sealed);
        }
        if !self.policy_may_hold_keys() {
            self.show(home, &home.policy_file(), Mount::ReadOnly);
        }
    }

    /// Whether the user's policy has settings that can hold a token, or a URL that works as one.
    pub(super) fn policy_may_hold_keys(&self) -> bool {
        let settings = self.policy.settings();
        let mut servers = settings.mcp.servers.values();
        !settings.webhooks.is_empty()
            || settings.team.is_some()
            || servers.any(|server| !server.env.is_empty() || !server.headers.is_empty())
    }
}

/// What stands in for `folder` if it holds the home folder: all in there but the dotfiles.
fn visible_in_home(home: &Home, folder: &Path) -> Vec<PathBuf> {
    let user = Resolved::new(&home.user).real;
    let entries = user
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|_| user.starts_with(folder));
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible
        .map(|entry| entry.path())
        .filter(|path| !path.is_symlink())
        .collect()
}
