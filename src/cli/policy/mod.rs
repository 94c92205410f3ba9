//! The commands that try, inspect and change a policy.

mod check;
mod history;
mod lint;
mod mode;
mod replay;
mod rules;
mod suggest;
mod test;
mod transcripts;
mod trust;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use holdpoint_policy::{Call, Context, Intent, Kind, Policy, PolicyFile, Verdict};

use crate::Home;
use crate::cli::output::say;
use crate::policies::{Policies, Project, foreign};
use crate::present::{short_path, visible};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how a call would be judged, without running it
    #[command(after_help = "Exits with 0 for allow, 3 for ask, 4 for deny and 2 for an error.")]
    Check(check::Check),
    /// Show or set the preset, for all agents or one profile
    Mode(mode::Mode),
    /// List, add and remove written rules
    Rules(rules::Rules),
    /// Let this project's policy files allow things, until they change
    Trust(trust::Trust),
    /// Suggest the few narrow rules that would have removed the most prompts
    Suggest(suggest::Suggest),
    /// Find rules that can never win or match, and allows that amount to everything
    #[command(after_help = "Exits with 1 if there are findings, and 2 if a file doesn't load.")]
    Lint(lint::Lint),
    /// Check the verdicts that a policy's [[test]] entries expect
    #[command(after_help = "Exits with 1 if a test fails, and 2 if there is none to run.")]
    Test(test::Test),
    /// Show which past verdicts would change under another policy
    Replay(replay::Replay),
    /// Print the JSON Schema of a policy file, for editors
    Schema,
}

impl Command {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(check) => return check.run(home),
            Self::Lint(lint) => return lint.run(home),
            Self::Test(test) => return test.run(home),
            Self::Mode(mode) => mode.run(home)?,
            Self::Rules(rules) => rules.run(home)?,
            Self::Trust(trust) => trust.run(home)?,
            Self::Suggest(suggest) => suggest.run(home)?,
            Self::Replay(replay) => replay.run(home)?,
            Self::Schema => say(format_args!("{:#}", PolicyFile::schema()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The option that picks the policy.
#[derive(Default, clap::Args)]
struct Choice {
    /// Use this file, ours or another tool's, in place of the user's and the project's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

/// The policy that applies in the working folder.
struct Here {
    cwd: PathBuf,
    project: Project,
    policy: Arc<Policy>,
}

impl Here {
    /// Loads it, and tells the user what they should know about its files.
    fn load(home: &Home, choice: &Choice) -> anyhow::Result<Self> {
        let here = Self::load_quietly(home, choice)?;
        let translated = choice
            .policy
            .iter()
            .flat_map(|file| foreign::notices(home, file));
        for notice in translated.chain(here.policy.notices().iter().cloned()) {
            eprintln!("holdpoint: {}", visible(&notice));
        }
        Ok(here)
    }

    fn load_quietly(home: &Home, choice: &Choice) -> anyhow::Result<Self> {
        let cwd = working_folder()?;
        let policies = Policies::chosen(home, choice.policy.clone());
        let project = policies.project(&cwd);
        let policy = policies.load(Some(&project));
        Ok(Self {
            cwd,
            project,
            policy,
        })
    }

    /// Fails if any of its files doesn't load, even one that has a good copy.
    fn whole(self) -> anyhow::Result<Self> {
        match self.policy.load_error().or(self.policy.broken_file()) {
            Some(error) => anyhow::bail!("{error}"),
            None => Ok(self),
        }
    }

    /// `path` from the working folder or from home, safe to display.
    fn shorten(&self, path: &str, home: &Home) -> String {
        match Path::new(path).strip_prefix(&self.cwd) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Ok(inside) => visible(&inside.to_string_lossy()).into_owned(),
            Err(_) => short_path(Path::new(path), home),
        }
    }

    fn call(&self, intent: Intent) -> Call {
        Call {
            temp: std::env::var_os("TMPDIR").map(PathBuf::from),
            ..Call::new("", "", &self.cwd, intent)
        }
    }

    fn judge(&self, call: &Call, tainted: bool) -> Verdict {
        let context = Context {
            taint: tainted.then_some("as supposed"),
            ..Context::fresh(&self.project.root)
        };
        self.policy.judge(call, &context)
    }
}

fn working_folder() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("the working folder is gone")
}

/// Parses one of `values` by its `name`, and lists them in the help and the completions.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(name)).try_map(move |text| {
        let found = values.into_iter().find(|&value| name(value) == text);
        found.ok_or("no such value")
    })
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    one_of(Kind::ALL, Kind::as_str)
}
