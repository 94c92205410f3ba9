//! Wall-clock time, as the store keeps it.

use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub(crate) const HOUR: Millis = 3_600_000;
pub(crate) const DAY: Millis = 24 * HOUR;

/// The present.
pub fn now() -> Millis {
    let since_epoch = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    Millis::try_from(since_epoch.as_millis()).unwrap_or(Millis::MAX)
}

/// A configured number of seconds, capped so that adding it to a time can't overflow.
pub(crate) fn seconds(secs: u64) -> Millis {
    Millis::from(u32::try_from(secs).unwrap_or(u32::MAX)) * 1000
}
