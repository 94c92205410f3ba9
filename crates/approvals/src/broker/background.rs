//! The broker's thread. It writes plain verdicts to the log in batches, so that they never wait for
//! the disk, and ends requests that are overdue. With neither to do, it doesn't wake.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Notice, Shared, Transaction};
use crate::audit::{Entry, chain, scrub};
use crate::store::params;
use crate::time::DAY;
use crate::{Result, now};

/// How long an entry waits for company. A crash loses at most this much, and the write under way.
const FLUSH_DELAY: Duration = Duration::from_millis(50);
/// With this many entries unwritten, a call waits for the disk, and fails if the disk does.
const MAX_BACKLOG: usize = 2000;
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Backlog {
    state: Mutex<State>,
    wake: Condvar,
    /// Entries that have been scrubbed, and stay until they are committed. Held while flushing.
    unwritten: Mutex<Vec<Entry>>,
}

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    /// How many entries have been recorded and not yet committed.
    waiting: usize,
    flush_at: Option<Instant>,
    expire_at: Option<Instant>,
    deadlines_known: bool,
    stopping: bool,
}

impl Backlog {
    pub(super) fn deadlines_changed(&self) {
        self.state.lock().deadlines_known = false;
        self.wake.notify_one();
    }

    pub(super) fn stop(&self) {
        self.state.lock().stopping = true;
        self.wake.notify_one();
    }

    /// Sleeps until there is work, and returns whether the log and the deadlines need it.
    fn next_work(&self) -> Option<(bool, bool)> {
        let mut state = self.state.lock();
        while !state.stopping {
            let is_due = |at: &mut Instant| *at <= Instant::now();
            let flush = state.flush_at.take_if(is_due).is_some();
            let expire = state.expire_at.take_if(is_due).is_some() || !state.deadlines_known;
            state.deadlines_known = true;
            if flush || expire {
                return Some((flush, expire));
            }
            match state.flush_at.into_iter().chain(state.expire_at).min() {
                Some(at) => drop(self.wake.wait_until(&mut state, at)),
                None => self.wake.wait(&mut state),
            }
        }
        None
    }
}

impl Shared {
    pub(super) fn record(&self, entry: Entry) -> Result<()> {
        if self.backlog.state.lock().waiting >= MAX_BACKLOG {
            self.flush()?;
        }
        let mut state = self.backlog.state.lock();
        state.entries.push(entry);
        state.waiting += 1;
        if state.flush_at.is_none() {
            state.flush_at = Some(Instant::now() + FLUSH_DELAY);
            self.backlog.wake.notify_one();
        }
        Ok(())
    }

    /// Writes the recorded entries and the sessions that have been seen.
    pub(super) fn flush(&self) -> Result<()> {
        let mut unwritten = self.backlog.unwritten.lock();
        let mut fresh = std::mem::take(&mut self.backlog.state.lock().entries);
        fresh.iter_mut().for_each(scrub::entry);
        unwritten.append(&mut fresh);
        if unwritten.is_empty() {
            return Ok(());
        }
        self.transact(|transaction| {
            chain::append(transaction.db, unwritten.iter())?;
            transaction.notices.push(Notice::Logged);
            transaction.save_live_sessions(unwritten.iter().map(|entry| &entry.session_id))?;
            transaction.discard_old_records()
        })?;
        self.backlog.state.lock().waiting -= std::mem::take(&mut *unwritten).len();
        Ok(())
    }

    /// Ends the overdue requests, and returns when the next will be.
    fn expire(&self) -> Result<Option<Instant>> {
        let earliest =
            "SELECT expires_at FROM requests WHERE is_open = 1 ORDER BY expires_at LIMIT 1";
        loop {
            let Some(row) = self.store.read(|db| db.query(earliest, &[]))?.pop() else {
                return Ok(None);
            };
            match u64::try_from(row.int(0)? - now()) {
                Ok(left @ 1..) => return Ok(Some(Instant::now() + Duration::from_millis(left))),
                _ => self.change(|transaction| {
                    transaction.expire_requests()?;
                    transaction.discard_old_records()
                })?,
            }
        }
    }

    pub(super) fn run_in_background(&self) {
        while let Some((flush, expire)) = self.backlog.next_work() {
            if flush && let Err(error) = self.flush() {
                tracing::error!("the log can't be written: {error}");
                self.backlog.state.lock().flush_at = Some(Instant::now() + RETRY_DELAY);
            }
            if expire {
                let next = self.expire().unwrap_or_else(|error| {
                    tracing::error!("overdue requests can't be ended: {error}");
                    Some(Instant::now() + RETRY_DELAY)
                });
                self.backlog.state.lock().expire_at = next;
            }
        }
        if let Err(error) = self.flush() {
            tracing::error!("the log's last entries are lost: {error}");
        }
    }
}

impl Transaction<'_> {
    /// Keeps the store bounded: the log by its settings, requests for a day, sessions for a month.
    pub(super) fn discard_old_records(&mut self) -> Result<()> {
        let keep = self.shared.limits.lock().log;
        if let Some(keep) = keep {
            chain::prune(self.db, keep, self.now)?;
        }
        self.db.execute(
            "DELETE FROM requests WHERE is_open = 0 AND expires_at < $1",
            params![self.now - DAY],
        )?;
        self.db.execute(
            "DELETE FROM sessions WHERE last_seen < $1 AND paused = 0 \
             AND NOT EXISTS (SELECT 1 FROM grants WHERE holder = sessions.id)",
            params![self.now - 30 * DAY],
        )
    }
}
