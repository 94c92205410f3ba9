//! Reads the log: a page at a time, each in bounded time however long the log is.

use std::path::PathBuf;

use holdpoint_policy::Effect;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Record, chain};
use crate::store::{Connection, Param, params};
use crate::time::HOUR;
use crate::{Millis, Result};

/// Entries looked at for one page.
const WINDOW: i64 = 50_000;
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 5000;

/// Which entries to read. The default reads the newest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    /// Read on from this entry toward newer ones. Without it, pages run from newest to oldest.
    pub after: Option<i64>,
    /// Only entries numbered below this.
    pub before: Option<i64>,
    /// Only entries from this time on.
    pub since: Option<Millis>,
    /// Only this event.
    pub event: Option<Event>,
    /// Only calls with this verdict.
    pub verdict: Option<Effect>,
    /// Only this agent.
    pub agent: Option<String>,
    /// Only sessions whose id starts so.
    pub session: Option<String>,
    /// Only this project.
    pub project: Option<PathBuf>,
    /// Only entries whose summary or request id holds this text, in any case.
    pub text: Option<String>,
    /// At most this many entries: 50 unless given, never more than 5,000.
    pub limit: Option<u32>,
}

/// Some of the entries that match a filter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// The entries, in the order of reading. There can be none although more follow.
    pub records: Vec<Record>,
    /// The `before`, or when reading forward the `after`, of the next page. None at the end.
    pub next: Option<i64>,
    /// The number of the newest entry in the log.
    pub newest: i64,
}

pub(crate) fn page(db: &mut dyn Connection, filter: &Filter) -> Result<Page> {
    let (dropped, newest) = chain::ends(db)?;
    let floor = filter
        .after
        .unwrap_or(0)
        .clamp(dropped, newest.max(dropped));
    let ceiling = filter.before.unwrap_or(i64::MAX).clamp(0, newest + 1);
    let forward = filter.after.is_some();
    let (above, below) = if forward {
        (floor, ceiling.min(floor + WINDOW + 1))
    } else {
        (floor.max(ceiling - WINDOW - 1), ceiling)
    };

    let project = filter
        .project
        .as_ref()
        .map(|project| project.to_string_lossy());
    let session = filter
        .session
        .as_ref()
        .map(|start| format!("{}%", like_literal(start)));
    let words = filter
        .text
        .as_ref()
        .map(|text| format!("%{}%", like_literal(&text.to_lowercase())));
    let conditions = [
        ("seq > $", Some(Param::Int(above))),
        ("seq < $", Some(Param::Int(below))),
        ("at >= $", filter.since.map(Param::Int)),
        ("event = $", filter.event.map(|event| event.as_str().into())),
        (
            "verdict = $",
            filter.verdict.map(|verdict| verdict.as_str().into()),
        ),
        ("agent = $", filter.agent.as_ref().map(Param::from)),
        ("project = $", project.as_deref().map(Param::from)),
        (
            "session_id LIKE $ ESCAPE '!'",
            session.as_ref().map(Param::from),
        ),
        ("words LIKE $ ESCAPE '!'", words.as_ref().map(Param::from)),
    ];
    let (mut clauses, mut values) = (Vec::new(), Vec::new());
    for (clause, value) in conditions {
        if let Some(value) = value {
            values.push(value);
            clauses.push(clause.replace('$', &format!("${}", values.len())));
        }
    }
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
    let order = if forward { "ASC" } else { "DESC" };
    let sql = format!(
        "SELECT seq, body, hash FROM log WHERE {} ORDER BY seq {order} LIMIT {limit}",
        clauses.join(" AND ")
    );
    let records = (db.query(&sql, &values)?.iter())
        .map(|row| {
            Ok(Record {
                seq: row.int(0)?,
                entry: row.json(1)?,
                hash: row.text(2)?.to_owned(),
            })
        })
        .collect::<Result<Vec<_>>>()?;

    let stopped_at = records
        .last()
        .filter(|_| records.len() == limit as usize)
        .map(|last| last.seq);
    let next = if forward {
        Some(stopped_at.unwrap_or(below - 1)).filter(|seq| seq + 1 < ceiling)
    } else {
        Some(stopped_at.unwrap_or(above + 1)).filter(|seq| seq - 1 > floor)
    };
    Ok(Page {
        records,
        next,
        newest,
    })
}

/// `text` as a part of a `LIKE … ESCAPE '!'` pattern that matches only itself.
pub(crate) fn like_literal(text: &str) -> String {
    text.replace('!', "!!")
        .replace('%', "!%")
        .replace('_', "!_")
        .replace('\0', " ")
}

/// How calls were judged over a span of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    /// The hours that had calls, oldest first.
    pub hours: Vec<HourCount>,
    /// The ten commonest causes of prompts.
    pub causes: Vec<Cause>,
}

/// The verdicts of one hour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HourCount {
    /// Its start.
    pub hour: Millis,
    /// Calls allowed.
    pub allow: i64,
    /// Calls that asked.
    pub ask: i64,
    /// Calls denied.
    pub deny: i64,
}

/// Something that made calls ask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The kind and pattern that would have allowed them, or else a reason code.
    pub cause: String,
    /// How many asked.
    pub calls: i64,
}

pub(crate) fn statistics(db: &mut dyn Connection, since: Millis) -> Result<Statistics> {
    let since = since / HOUR * HOUR;
    let total = |verdict| {
        format!("CAST(SUM(CASE verdict WHEN '{verdict}' THEN calls ELSE 0 END) AS BIGINT)")
    };
    let totals = ["allow", "ask", "deny"].map(total).join(", ");
    let hours = db.query(
        &format!(
            "SELECT hour, {totals} FROM log_counts WHERE hour >= $1 GROUP BY hour ORDER BY hour"
        ),
        params![since],
    )?;
    let causes = db.query(
        "SELECT cause, CAST(SUM(calls) AS BIGINT) FROM log_counts \
         WHERE hour >= $1 AND verdict = 'ask' GROUP BY cause ORDER BY 2 DESC, 1 LIMIT 10",
        params![since],
    )?;
    Ok(Statistics {
        hours: (hours.iter())
            .map(|row| {
                Ok(HourCount {
                    hour: row.int(0)?,
                    allow: row.int(1)?,
                    ask: row.int(2)?,
                    deny: row.int(3)?,
                })
            })
            .collect::<Result<_>>()?,
        causes: (causes.iter())
            .map(|row| {
                Ok(Cause {
                    cause: row.text(0)?.to_owned(),
                    calls: row.int(1)?,
                })
            })
            .collect::<Result<_>>()?,
    })
}
