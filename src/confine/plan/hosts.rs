//! The state that the named host needs.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Context;

use super::Plan;
use super::covers::Purpose;
use crate::Home;
use crate::confine::view::{Cover, Mount, Resolved};
use crate::doors::hook::{Host, folder_in};

/// Holds the copies of files that a host must be able to replace.
const COPIES: &str = "/run/holdpoint/copies";

/// What a host needs besides its config folder.
#[derive(Default)]
pub struct HostState {
    /// Writable, each beneath the folder that a variable names, or else its default.
    pub folders: &'static [(&'static str, &'static str, &'static str)],
    /// In its config folder: code that its unconfined runs would start.
    pub read_only: &'static [&'static str],
    /// In its config folder: what its other sessions run, or are reached by.
    pub private: &'static [&'static str],
}

pub fn state_of(host: Host) -> HostState {
    match host {
        Host::Claude => HostState {
            read_only: &["agents", "commands", "hooks", "local", "plugins", "skills"],
            private: &["ide", "session-env", "sessions", "shell-snapshots"],
            ..HostState::default()
        },
        Host::Codex => HostState {
            read_only: &["packages", "plugins", "rules"],
            private: &["app-server-control", "shell_snapshots", "tmp"],
            ..HostState::default()
        },
        Host::Gemini => HostState {
            read_only: &["commands", "extensions", "policies"],
            ..HostState::default()
        },
        Host::OpenCode => HostState {
            folders: &[
                ("XDG_DATA_HOME", ".local/share", "opencode"),
                ("XDG_STATE_HOME", ".local/state", "opencode"),
            ],
            ..HostState::default()
        },
        Host::Cursor | Host::Copilot => HostState::default(),
    }
}

impl Plan<'_> {
    pub(super) fn mount_host_state(&mut self, home: &Home, host: Host) -> anyhow::Result<()> {
        let state = state_of(host);
        let config = host.config_folder(home);
        self.share_or_create(home, &config, true, Purpose::Host);
        for (variable, default, name) in state.folders {
            let parent = folder_in(variable).unwrap_or(home.user.join(default));
            self.share_or_create(home, &parent.join(name), true, Purpose::Host);
        }
        for name in state.private {
            let folder = Resolved::new(&config).real.join(name);
            if folder.is_symlink() {
                continue;
            }
            if !folder.exists() {
                self.view.missing.insert(folder.clone(), true);
            }
            self.view.mounts.insert(folder, Mount::Private);
        }
        if host == Host::Claude {
            self.copy_claude_state(home)?;
        }
        Ok(())
    }

    /// Claude Code must be able to change `.claude.json`, but that names programs to start. So it
    /// gets a copy.
    fn copy_claude_state(&mut self, home: &Home) -> anyhow::Result<()> {
        let file = Host::claude_state_file(home);
        let folder = Resolved::new(file.parent().unwrap_or(&home.user)).real;
        let original = folder.join(file.file_name().unwrap_or_default());
        let is_shown = self.view.shows(&original);
        if is_shown && original.is_symlink() {
            // An earlier sandbox could have pointed it at a hidden file.
            self.view.cover(Resolved::new(&original), Cover::ReadOnly);
            return Ok(());
        }
        let content = match fs::read(&original) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.view
                    .missing
                    .extend(is_shown.then(|| (original.clone(), false)));
                b"{}".to_vec()
            }
            read => read.with_context(|| format!("can't read {}", original.display()))?,
        };
        if is_shown {
            self.view.mounts.insert(original, Mount::Copy(content));
            return Ok(());
        }
        // The home folder is sealed, and through a symlink the copy can be replaced in one step.
        let folder = PathBuf::from(COPIES);
        let copy = folder.join("claude.json");
        self.view.mounts.extend([
            (folder, Mount::Private),
            (copy.clone(), Mount::Copy(content)),
            (original, Mount::Link(copy)),
        ]);
        Ok(())
    }

    /// OpenCode writes a `.gitignore` into each folder of settings that lacks one, or else ends.
    pub(super) fn provide_opencode_ignore_files(&mut self, home: &Home) {
        let parents = self.cwd.ancestors().chain([&*home.user]);
        let local = parents.map(|folder| folder.join(".opencode"));
        for folder in local.chain([Host::OpenCode.config_folder(home)]) {
            let folder = Resolved::new(&folder).real;
            let file = folder.join(".gitignore");
            if !self.view.shows(&folder) {
                if self.view.shown_within(&folder).next().is_some() {
                    self.view.mounts.insert(file, Mount::Copy(Vec::new()));
                }
            } else if !file.exists() && (folder.is_dir() || self.view.missing.contains_key(&folder))
            {
                self.view.missing.insert(file, false);
            }
        }
    }
}
