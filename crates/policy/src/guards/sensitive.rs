//! The files that hold secrets, and those that run later.

use std::sync::LazyLock;

use crate::Effect;
use crate::index::Index;
use crate::pattern::{Bases, PathPattern, PathTarget, Target};

/// Each pattern has one literal name, which is what an allow must spell to lift the guard.
pub(crate) static SECRETS: LazyLock<PathList> = LazyLock::new(|| {
    PathList::new(&[
        "**/.env",
        "**/.env.*",
        "**/*.pem",
        "**/*.key",
        "**/*.p12",
        "**/*.pfx",
        "**/*.ppk",
        "**/id_rsa*",
        "**/id_dsa*",
        "**/id_ecdsa*",
        "**/id_ed25519*",
        "**/.netrc",
        "**/.git-credentials",
        "**/credentials.json",
        "~/.ssh/**",
        "~/.gnupg/**",
        "~/.aws/**",
        "~/.azure/**",
        "~/.oci/**",
        "~/.config/gcloud/**",
        "~/.config/doctl/**",
        "~/.config/gh/hosts.yml",
        "~/.kube/config",
        "~/.docker/config.json",
        "~/.terraform.d/credentials.tfrc.json",
        "~/.cargo/credentials.toml",
        "~/.npmrc",
        "~/.pypirc",
        "~/.pgpass",
        "~/.vault-token",
        "~/.claude/.credentials.json",
        "~/.codex/auth.json",
        "~/.gemini/oauth_creds.json",
        "~/.local/share/opencode/auth.json",
        "/proc/**/environ",
        "/etc/shadow",
    ])
});

/// A folder that is named without `/**` counts only itself, so that it can't be swapped.
pub(crate) static STARTUP: LazyLock<PathList> = LazyLock::new(|| {
    PathList::new(&[
        "~/.{profile,bashrc,bash_profile,bash_login,bash_logout,bash_aliases}",
        "~/.{zshrc,zshenv,zprofile,zlogin,zlogout,xprofile,gitconfig,claude.json}",
        "~/.config/{fish,autostart,systemd,environment.d,git,opencode}/**",
        "~/.copilot/{config.json,settings.json,mcp-config.json,hooks/**}",
        "~/Library/LaunchAgents/**",
        "/etc/{profile,bash.bashrc,environment,crontab}",
        "/etc/{profile.d,cron.d,systemd,claude-code,codex,gemini-cli}/**",
        "**/.git",
        "**/.git/{config,config.worktree,commondir,hooks/**}",
        "**/.git/{modules,worktrees}/**/{config,config.worktree,commondir,hooks/**}",
        "**/.husky/**",
        "**/.envrc",
        "**/.vscode/tasks.json",
        "**/.mcp.json",
        "**/{.claude,.codex,.gemini,.cursor}",
        "**/.claude/{settings.json,settings.local.json,hooks/**}",
        "**/.codex/{config.toml,hooks.json,rules/**}",
        "**/.gemini/{settings.json,policies/**}",
        "**/.cursor/{hooks.json,mcp.json,cli.json}",
        "**/.github/{hooks,copilot}/**",
        "**/.opencode/**",
        "**/opencode.{json,jsonc}",
    ])
});

/// Built-in patterns, read as widely as a deny.
pub(crate) struct PathList {
    pub patterns: Vec<(String, PathPattern)>,
    index: Index,
}

impl PathList {
    fn new(texts: &[&str]) -> Self {
        let expand = |text: &&str| crate::pattern::glob::expand_braces(text);
        let compile = |text: String| {
            let pattern = PathPattern::parse(&text, Effect::Deny).ok()?;
            Some((text, pattern.covering_beneath(false)))
        };
        let texts = texts.iter().flat_map(expand).flatten();
        let patterns: Vec<_> = texts.filter_map(compile).collect();
        Self {
            index: Index::new(patterns.iter().map(|(_, pattern)| pattern.keys())),
            patterns,
        }
    }

    fn matching(&self, path: &PathTarget, bases: &Bases<'_>) -> impl Iterator<Item = &str> {
        let candidates = self.index.candidates(Target::Path(path)).into_iter();
        candidates
            .filter_map(|at| self.patterns.get(at))
            .filter(move |(_, pattern)| pattern.matches(path, bases))
            .map(|(text, _)| text.as_str())
    }

    pub fn holds(&self, path: &PathTarget, bases: &Bases<'_>) -> bool {
        self.matching(path, bases).next().is_some()
    }
}

/// The names that make `path` a secret, such as `.env` or `.ssh`. None if it is no secret.
pub(crate) fn secret_names(path: &PathTarget, bases: &Bases<'_>) -> Vec<&'static str> {
    let is_public = |pattern: &&str| {
        let name = path.name();
        pattern.starts_with("**/") && (name.ends_with(".example") || name.ends_with(".pub"))
    };
    let name_of = |pattern: &'static str| {
        let last = pattern.trim_end_matches("/**").rsplit('/').next();
        last.unwrap_or(pattern)
            .trim_matches('*')
            .trim_end_matches('.')
    };
    let patterns = SECRETS.matching(path, bases);
    patterns.filter(|p| !is_public(p)).map(name_of).collect()
}
