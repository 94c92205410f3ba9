//! Knows the allows that amount to everything, and those that amount to nothing.

use crate::judge::CODE_ARGUMENTS;
use crate::{Effect, Kind, Pattern, Rule, Syntax};

/// Commands that run whatever comes next.
const RUNNERS: &str = "bash, sh, zsh, dash, ksh, fish, source, ., eval, python, node, bun, deno, \
    ruby, perl, php, lua, Rscript, pwsh, osascript, tsx, ts-node, awk, gawk, npx, bunx, uvx, pnpx, \
    npm exec, pnpm exec, pnpm dlx, yarn dlx, yarn exec, bun x, bun run, deno run, deno eval, uv run, \
    poetry run, pipx run, conda run, bundle exec, mise exec, nix run, nix-shell, docker run, \
    docker exec, podman run, kubectl exec, ssh, tmux, screen";

/// Flags after which an interpreter takes code or the name of any module.
const CODE_FLAGS: [&str; 8] = ["-c", "-lc", "-e", "-p", "-r", "-m", "--eval", "-"];

const DATABASE_CLIENTS: [&str; 7] = [
    "psql",
    "mysql",
    "mariadb",
    "sqlite3",
    "duckdb",
    "mongosh",
    "redis-cli",
];

const WRAPPERS: [&str; 8] = [
    "timeout", "nice", "nohup", "time", "command", "exec", "stdbuf", "xargs",
];

const ON_QUERIES: &str = "has a wildcard in a query, where `*` also matches `; DROP TABLE`. \
    Allow exact queries, or use a read-only database user.";

impl Rule {
    /// What is said of it, if it is an allow that amounts to everything.
    pub(crate) fn excess(&self) -> Option<&'static str> {
        if self.effect != Effect::Allow || self.syntax == Syntax::Regex {
            return None;
        }
        let pattern = self.pattern.as_str();
        match self.kind {
            Kind::Shell => shell_excess(pattern),
            Kind::Read | Kind::Write => matches!(pattern, "/**" | "/**/*" | "/" | "~/**" | "~/")
                .then_some("covers all of the home folder. Name the folders that are needed."),
            Kind::Fetch => {
                let rest = pattern.split_once("://").map_or(pattern, |(_, rest)| rest);
                let host = rest.split(['/', ':']).next().unwrap_or_default();
                let is_open = host.starts_with('*') && !host.trim_matches(['*', '.']).contains('.');
                (is_open && host != "*.localhost")
                    .then_some("covers hosts that anybody can own, so any data can be sent out.")
            }
            Kind::Tool => {
                let is_open_code = |(name, patterns): (&String, &Vec<String>)| {
                    let name = name.rsplit('.').next().unwrap_or_default().to_lowercase();
                    let is_code =
                        name == "query" || CODE_ARGUMENTS.split_whitespace().any(|n| n == name);
                    is_code && patterns.iter().any(|pattern| pattern.contains('*'))
                };
                if self.conditions.written_arguments.iter().any(is_open_code) {
                    return Some(ON_QUERIES);
                }
                (pattern == "*" && self.conditions.is_empty()).then_some("allows every tool.")
            }
        }
    }
}

impl Pattern {
    /// Whether allowing it would let an agent do next to anything.
    pub fn amounts_to_everything(&self) -> bool {
        Rule::granted(self).is_ok_and(|rule| rule.excess().is_some())
    }
}

fn shell_excess(pattern: &str) -> Option<&'static str> {
    let (stem, _) = pattern.split_once('*')?;
    let mut words: Vec<&str> = stem.split_whitespace().collect();
    let Some(first) = words.first_mut() else {
        return (pattern.trim() == "*").then_some("allows every command.");
    };
    let name = first.rsplit('/').next().unwrap_or_default();
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if DATABASE_CLIENTS.contains(&name) {
        return Some(ON_QUERIES);
    }
    *first = if unversioned.is_empty() {
        name
    } else {
        unversioned
    };
    words.retain(|word| !CODE_FLAGS.contains(word));
    let stem = words.join(" ");
    let is_runner = RUNNERS.split(", ").any(|runner| runner == stem);
    is_runner.then_some("lets the agent run any code. Name the script or the subcommand.")
}

/// What is said of an allow for `program`, if it can have no effect.
pub(super) fn void_allow(program: &str) -> Option<&'static str> {
    if WRAPPERS.contains(&program) {
        return Some("grants nothing: the command after a wrapper is judged by itself.");
    }
    matches!(program, "sudo" | "doas" | "su")
        .then_some("has no effect: the `sudo` guard asks whatever the rules allow.")
}
