//! The agent hosts, and where each keeps its settings.

use std::path::{Path, PathBuf};

use crate::Home;

/// A program that runs a coding agent, and can call a hook before each tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// OpenCode
    #[value(name = "opencode")]
    OpenCode,
    /// Cursor (built from its docs)
    Cursor,
    /// Copilot CLI (built from its docs)
    Copilot,
}

impl Host {
    pub const ALL: [Self; 6] = [
        Self::Claude,
        Self::Codex,
        Self::Gemini,
        Self::OpenCode,
        Self::Cursor,
        Self::Copilot,
    ];

    /// Its name on our command line, and the agent's name in its calls.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
            Self::Cursor => "Cursor",
            Self::Copilot => "Copilot CLI",
        }
    }

    /// Its executable.
    pub fn program(self) -> &'static str {
        if self == Self::Cursor {
            "cursor-agent"
        } else {
            self.name()
        }
    }

    /// The seconds that it gives a hook whose entry sets no timeout.
    pub(super) fn default_timeout(self) -> Option<u64> {
        match self {
            Self::Claude | Self::Codex => Some(600),
            Self::Gemini => Some(60),
            Self::OpenCode => None,
            // Cursor states none, so it gets the shortest that we know.
            Self::Cursor | Self::Copilot => Some(30),
        }
    }

    /// The folder of the user's settings.
    pub fn config_folder(self, home: &Home) -> PathBuf {
        let folder =
            |variable, default| folder_in(variable).unwrap_or_else(|| home.user.join(default));
        match self {
            Self::Claude => folder("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => folder("CODEX_HOME", ".codex"),
            Self::Gemini => folder("GEMINI_CLI_HOME", "").join(".gemini"),
            Self::OpenCode => folder("XDG_CONFIG_HOME", ".config").join("opencode"),
            Self::Cursor => home.user.join(".cursor"),
            Self::Copilot => folder("COPILOT_HOME", ".copilot"),
        }
    }

    /// The file in which Claude Code keeps its state, and the user's MCP servers.
    pub fn claude_state_file(home: &Home) -> PathBuf {
        let folder = folder_in("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.user.clone());
        folder.join(".claude.json")
    }

    /// The file in which `init` puts our hook.
    pub fn hook_file(self, home: &Home) -> PathBuf {
        self.config_folder(home).join(match self {
            Self::Claude | Self::Gemini => "settings.json",
            Self::Codex | Self::Cursor => "hooks.json",
            Self::OpenCode => "plugins/holdpoint.js",
            Self::Copilot => "hooks/holdpoint.json",
        })
    }

    /// Every file or folder, existing or not, that can hold our hook or switch it off.
    pub fn hook_settings(self, home: &Home, project: &Path) -> Vec<PathBuf> {
        let (user, local): (&[&str], &[&str]) = match self {
            Self::Claude => (
                &["settings.json"],
                &[".claude/settings.json", ".claude/settings.local.json"],
            ),
            Self::Codex => (
                &["hooks.json", "config.toml"],
                &[".codex/hooks.json", ".codex/config.toml"],
            ),
            Self::Gemini => (&["settings.json"], &[".gemini/settings.json"]),
            Self::OpenCode => (
                &["plugins", "plugin", "opencode.json", "opencode.jsonc"],
                &[".opencode", "opencode.json", "opencode.jsonc"],
            ),
            Self::Cursor => (&["hooks.json"], &[".cursor/hooks.json"]),
            Self::Copilot => (
                &["hooks", "settings.json"],
                &[
                    ".github/hooks",
                    ".github/copilot/settings.json",
                    ".github/copilot/settings.local.json",
                ],
            ),
        };
        let folder = self.config_folder(home);
        user.iter()
            .map(|name| folder.join(name))
            .chain(local.iter().map(|name| project.join(name)))
            .collect()
    }
}

/// The folder that an environment variable names.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}
