//! Past calls from the audit log, and a way to judge them anew.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_approvals::audit::{Entry, Filter, Page};
use holdpoint_policy::{Call, Context, Policy, Verdict};

use crate::daemon::client::Desk;
use crate::policies::{Policies, Project};
use crate::{Home, Operation};

const PAGE: u32 = 5000;

/// Judges calls by the policy of the project that each was made in.
pub struct Rejudge {
    policies: Policies,
    loaded: HashMap<PathBuf, (Project, Arc<Policy>)>,
}

impl Rejudge {
    /// Fails if the policy that all projects share doesn't load.
    pub fn new(policies: Policies) -> anyhow::Result<Self> {
        if let Some(error) = policies.load(None).load_error() {
            anyhow::bail!("the policy doesn't load: {error}");
        }
        Ok(Self {
            policies,
            loaded: HashMap::new(),
        })
    }

    /// `folder` lies in the call's project. `recall` adds what is known of its session.
    pub fn judge<'c>(
        &'c mut self,
        call: &Call,
        folder: &Path,
        recall: impl FnOnce(Context<'c>) -> Context<'c>,
    ) -> Verdict {
        let (project, policy) = self.loaded.entry(folder.to_owned()).or_insert_with(|| {
            let project = self.policies.project(folder);
            let policy = self.policies.load(Some(&project));
            (project, policy)
        });
        policy.judge(call, &recall(Context::fresh(&project.root)))
    }
}

/// Shows a count on a terminal while long work goes on.
pub struct Progress(pub &'static str);

impl Progress {
    pub fn show(&self, count: usize) {
        if io::stderr().is_terminal() {
            eprint!("\r{count} {}…", self.0);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if io::stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
    }
}

/// Visits the entries of the log that pass `filter`, oldest first.
pub fn read_log(home: &Home, filter: &Filter, mut visit: impl FnMut(Entry)) -> anyhow::Result<()> {
    let progress = Progress("entries read");
    let (mut after, mut count) = (Some(0), 0);
    while after.is_some() {
        let filter = Filter {
            after,
            limit: Some(PAGE),
            ..filter.clone()
        };
        let page: Page = Desk::new(home).perform("cli", Operation::Log(filter))?;
        count += page.records.len();
        page.records
            .into_iter()
            .for_each(|record| visit(record.entry));
        progress.show(count);
        after = page.next;
    }
    Ok(())
}

/// A call that was made, or asked for.
pub struct PastCall {
    pub call: Call,
    /// A folder in its project.
    pub folder: PathBuf,
    /// The user said no to it.
    pub refused: bool,
}
