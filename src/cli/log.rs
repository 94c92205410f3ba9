//! `holdpoint log`: reads, follows and verifies the audit log.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use holdpoint_approvals::audit::{Event, Filter, Page, Record, Verification};
use holdpoint_approvals::{Millis, Notice};
use holdpoint_policy::Effect;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;

use super::output::{self, FAINT, effect_style, say};
use super::server::Server;
use crate::daemon::client::Desk;
use crate::present::{clip, entry_agent, entry_details, entry_word, local_time, visible};
use crate::{Home, Operation};

/// How often a server that is reached over HTTP is asked for new entries.
const REMOTE_INTERVAL: Duration = Duration::from_secs(1);
const PAGE: u32 = 1000;

#[derive(clap::Args)]
pub struct Log {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many of the latest entries to print; 0 prints all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Go on printing new entries
    #[arg(short, long)]
    follow: bool,
    /// Print JSON, an entry a line
    #[arg(long, global = true)]
    json: bool,
    /// Only calls with this verdict: allow, ask or deny
    #[arg(long, value_parser = word::<Effect>)]
    verdict: Option<Effect>,
    /// Only this event: judged, asked, voted, answered, released, unanswered, cancelled or changed
    #[arg(long, value_parser = word::<Event>)]
    event: Option<Event>,
    /// Only this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only the session whose id starts so
    #[arg(long)]
    session: Option<String>,
    /// Only the project with this root
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only since this long ago (30m, 2h, 7d) or this local time (2027-01-31, 2027-01-31T14:00)
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Millis>,
    /// Only entries whose call or request id holds this text
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check that no entry has been edited or removed; exits with 1 if one has
    Verify,
}

fn word<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.to_lowercase().into())
}

pub(super) fn parse_since(text: &str) -> Result<Millis, jiff::Error> {
    let time = match (text.parse::<jiff::Span>(), text.parse::<Timestamp>()) {
        (Ok(span), _) => jiff::ZonedDateTime::now()
            .checked_sub(span.abs())?
            .timestamp(),
        (_, Ok(time)) => time,
        _ => text
            .parse::<jiff::civil::DateTime>()?
            .to_zoned_datetime(TimeZone::system())?
            .timestamp(),
    };
    Ok(time.as_millisecond())
}

impl Log {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        if let Some(Action::Verify) = self.action {
            return self.verify(home);
        }
        let filter = Filter {
            since: self.since,
            event: self.event,
            verdict: self.verdict,
            agent: self.agent.clone(),
            session: self.session.clone(),
            project: self
                .project
                .as_ref()
                .map(|root| root.canonicalize().unwrap_or_else(|_| root.clone())),
            text: self.grep.clone(),
            limit: Some(PAGE),
            ..Filter::default()
        };
        let mut newest = match self.limit {
            0 => self.print_after(0, &filter, home)?,
            _ => self.print_latest(&filter, home)?,
        };
        while self.follow && self.server.remote()?.is_some() {
            std::thread::sleep(REMOTE_INTERVAL);
            newest = self.print_after(newest, &filter, home)?;
        }
        if self.follow {
            let news = Desk::new(home)
                .subscribe()?
                .filter(|notice| matches!(notice, Notice::Logged | Notice::Missed));
            // Once for what came before the subscription.
            for _ in [Notice::Missed].into_iter().chain(news) {
                newest = self.print_after(newest, &filter, home)?;
            }
            anyhow::bail!("the daemon has ended");
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Returns the number of the newest entry that was looked at.
    fn print_latest(&self, filter: &Filter, home: &Home) -> anyhow::Result<i64> {
        let (mut records, mut newest, mut before) = (Vec::new(), None, None);
        loop {
            let limit = u32::try_from(self.limit - records.len())
                .ok()
                .or(filter.limit);
            let page: Page = self.server.perform(
                home,
                Operation::Log(Filter {
                    before,
                    limit,
                    ..filter.clone()
                }),
            )?;
            let newest = *newest.get_or_insert(page.newest);
            records.extend(page.records);
            before = page.next;
            if before.is_none() || records.len() >= self.limit {
                records
                    .iter()
                    .rev()
                    .try_for_each(|record| self.print(record))?;
                return Ok(newest);
            }
        }
    }

    /// Returns the number of the newest entry that was looked at.
    fn print_after(&self, mut after: i64, filter: &Filter, home: &Home) -> anyhow::Result<i64> {
        loop {
            let page: Page = self.server.perform(
                home,
                Operation::Log(Filter {
                    after: Some(after),
                    ..filter.clone()
                }),
            )?;
            page.records
                .iter()
                .try_for_each(|record| self.print(record))?;
            let Some(next) = page.next else {
                return Ok(page.newest);
            };
            after = next;
        }
    }

    fn print(&self, record: &Record) -> anyhow::Result<()> {
        if self.json {
            return Ok(output::json(record)?);
        }
        let entry = &record.entry;
        let paint = entry.verdict.map_or(FAINT, effect_style);
        Ok(say(format!(
            "{FAINT}{}{FAINT:#}  {paint}{:<10}{paint:#} {:<8} {}  {FAINT}{}{FAINT:#}",
            local_time(entry.at, "%F %T"),
            entry_word(entry),
            entry_agent(entry),
            visible(&clip(&entry.summary, 120)),
            entry_details(entry),
        ))?)
    }

    fn verify(&self, home: &Home) -> anyhow::Result<ExitCode> {
        let found: Verification = self.server.perform(home, Operation::VerifyLog)?;
        match &found.fault {
            _ if self.json => output::json(&found)?,
            Some(fault) => say(format!(
                "The log has been tampered with: {}.",
                visible(fault)
            ))?,
            None if found.entries == 0 => say("The log is empty.")?,
            None => say(format!(
                "The log is intact: {} entries, up to number {} with the hash {}",
                found.entries, found.last_seq, found.last_hash
            ))?,
        }
        Ok(ExitCode::from(u8::from(found.fault.is_some())))
    }
}
