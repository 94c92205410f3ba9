//! Streams that a client can take up again after a break.
//!
//! A stream is resumable exactly when its server's is. That shows only once the call has been sent,
//! so a held call still ends with its connection. What is replayed has been filtered and redacted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, Stream};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, watch};

use super::replies::event;
use crate::doors::mcp::outlet::Piece;

/// Events kept of each stream. Its response is the last, so it is always among them.
const MAX_EVENTS: u64 = 1024;
/// Finished streams kept for each session, in case their end was lost on the way.
const MAX_FINISHED: usize = 8;

/// A stream's events by number. The connection closes after one that comes with a way to say that
/// the client is back.
type Journal = watch::Receiver<BTreeMap<u64, (Bytes, Option<Arc<Notify>>)>>;

/// One session's resumable streams.
#[derive(Default)]
pub struct Journals {
    streams: Mutex<BTreeMap<u64, Journal>>,
    issued: AtomicU64,
}

impl Journals {
    /// Keeps `first` and all of `pieces`, whether or not anyone reads, and returns them as events.
    pub fn record(
        &self,
        first: Piece,
        mut pieces: mpsc::Receiver<Piece>,
    ) -> impl Stream<Item = Bytes> + use<> {
        let stream = self.issued.fetch_add(1, Ordering::Relaxed);
        let (writer, journal) = watch::channel(BTreeMap::new());
        let mut streams = self.streams.lock();
        let finished: Vec<_> = streams
            .iter()
            .filter(|(_, journal)| journal.has_changed().is_err())
            .map(|(id, _)| *id)
            .collect();
        for old in finished.iter().rev().skip(MAX_FINISHED) {
            streams.remove(old);
        }
        streams.insert(stream, journal.clone());
        tokio::spawn(async move {
            let (mut next, mut number) = (Some(first), 0);
            while let Some(piece) = next {
                number += 1;
                let (retry, comeback) = match &piece {
                    Piece::Resumable(Some(retry)) => {
                        (format!("retry: {}\n", retry.as_millis()), None)
                    }
                    Piece::Break(comeback) => (String::new(), Some(Arc::clone(comeback))),
                    _ => (String::new(), None),
                };
                let event = event(
                    &format!("id: {stream}-{number}\n{retry}"),
                    &piece.into_text().unwrap_or_default(),
                );
                writer.send_modify(|events| {
                    events.insert(number, (event, comeback));
                    events.remove(&number.saturating_sub(MAX_EVENTS));
                });
                next = pieces.recv().await;
            }
        });
        replay(journal, 0)
    }

    /// The events after the one with this id, if its stream is still kept.
    pub fn resume(&self, last_event: &str) -> Option<impl Stream<Item = Bytes> + use<>> {
        let (stream, number) = last_event.split_once('-')?;
        let journal = self.streams.lock().get(&stream.parse().ok()?)?.clone();
        let number = number.parse::<u32>().ok()?.into();
        if let Some((_, Some(comeback))) = journal.borrow().get(&number) {
            comeback.notify_one();
        }
        Some(replay(journal, number))
    }
}

fn replay(journal: Journal, after: u64) -> impl Stream<Item = Bytes> {
    stream::unfold((journal, Some(after)), |(mut journal, after)| async move {
        let later = after? + 1..;
        let (event, next) = {
            let events = journal
                .wait_for(|events| events.range(later.clone()).next().is_some())
                .await
                .ok()?;
            let (number, (event, comeback)) = events.range(later).next()?;
            (event.clone(), comeback.is_none().then_some(*number))
        };
        Some((event, (journal, next)))
    })
}
