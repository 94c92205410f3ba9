//! The commands that try, inspect and change a policy.

mod check;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use holdpoint_policy::{Call, Context, Intent, Kind, Policy, Verdict};

use crate::Home;
use crate::policies::{Policies, Project, foreign};
use crate::present::visible;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how a call would be judged, without running it
    #[command(after_help = "Exits with 0 for allow, 3 for ask, 4 for deny and 2 for an error.")]
    Check(check::Check),
}

impl Command {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(check) => check.run(home),
        }
    }
}

/// The option that picks the policy.
#[derive(clap::Args)]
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
        let cwd = std::env::current_dir().context("the working folder is gone")?;
        let policies = Policies::chosen(home, choice.policy.clone());
        let project = policies.project(&cwd);
        let policy = policies.load(Some(&project));
        let translated = choice
            .policy
            .iter()
            .flat_map(|file| foreign::notices(home, file));
        for notice in translated.chain(policy.notices().iter().cloned()) {
            eprintln!("holdpoint: {}", visible(&notice));
        }
        Ok(Self {
            cwd,
            project,
            policy,
        })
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
