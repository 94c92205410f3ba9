//! Reads the log: a page at a time, each in bounded time however long the log is.

use std::fmt::Write;
use std::path::PathBuf;

use holdpoint_policy::Effect;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Record, chain};
use crate::store::{Connection, Param, Row, params, to_json};
use crate::time::HOUR;
use crate::{Error, Millis, Result};

/// Entries looked at for one page.
const WINDOW: i64 = 50_000;
/// Of those, the ones that are read backwards, in case they fill the page.
const NEAREST: i64 = 5000;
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
pub struct Page<R = Record> {
    /// The entries, in the order of reading. There can be none although more follow.
    pub records: Vec<R>,
    /// The `before`, or when reading forward the `after`, of the next page. None at the end.
    pub next: Option<i64>,
    /// The number of the newest entry in the log.
    pub newest: i64,
}

pub(crate) fn page(db: &mut dyn Connection, filter: &Filter) -> Result<Page> {
    let page = rows(db, filter)?;
    let record = |row: &Row| {
        Ok(Record {
            seq: row.int(0)?,
            entry: row.json(1)?,
            hash: row.text(2)?.to_owned(),
        })
    };
    Ok(Page {
        records: page.records.iter().map(record).collect::<Result<_>>()?,
        next: page.next,
        newest: page.newest,
    })
}

/// The same page as JSON, spliced from the stored entries without parsing them.
pub(crate) fn page_json(db: &mut dyn Connection, filter: &Filter) -> Result<String> {
    let page = rows(db, filter)?;
    let mut json = String::from(r#"{"records":["#);
    for (index, row) in page.records.iter().enumerate() {
        let (seq, hash) = (row.int(0)?, to_json(&row.text(2)?)?);
        let fields = row.text(1)?.strip_prefix('{');
        let fields = fields.and_then(|rest| rest.strip_suffix('}'));
        let fields = fields.ok_or_else(|| Error::store(format_args!("entry {seq} is damaged")))?;
        let comma = if index == 0 { "" } else { "," };
        write!(json, r#"{comma}{{"seq":{seq},{fields},"hash":{hash}}}"#).map_err(Error::store)?;
    }
    let (next, newest) = (to_json(&page.next)?, page.newest);
    Ok(json + &format!(r#"],"next":{next},"newest":{newest}}}"#))
}

/// A page of each entry's number, body and hash.
fn rows(db: &mut dyn Connection, filter: &Filter) -> Result<Page<Row>> {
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

    let limit = i64::from(filter.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE));
    let records = if forward {
        select(db, filter, [above, below, limit], "seq")?
    } else {
        newest_first(db, filter, [above, below, limit])?
    };
    let last = records.last().filter(|_| count(&records) == limit);
    let stopped_at = last.map(|row| row.int(0)).transpose()?;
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

/// The system reads ahead only when a file is read forwards, which makes a log that is not in its
/// cache several times quicker to search. Ordering by an expression has the database do that.
fn newest_first(
    db: &mut dyn Connection,
    filter: &Filter,
    [above, below, limit]: [i64; 3],
) -> Result<Vec<Row>> {
    let split = above.max(below - NEAREST - 1);
    let mut rows = select(db, filter, [split, below, limit], "seq DESC")?;
    let missing = limit - count(&rows);
    if missing > 0 && split > above {
        let further = [above, split + 1, missing];
        rows.extend(select(db, filter, further, "seq + 0 DESC")?);
    }
    Ok(rows)
}

fn count(rows: &[Row]) -> i64 {
    i64::try_from(rows.len()).unwrap_or(i64::MAX)
}

/// At most `limit` of the rows that pass `filter`, from between the numbers `above` and `below`.
fn select(
    db: &mut dyn Connection,
    filter: &Filter,
    [above, below, limit]: [i64; 3],
    order: &str,
) -> Result<Vec<Row>> {
    let project = filter.project.as_ref().map(|root| root.to_string_lossy());
    let session = (filter.session.as_ref()).map(|start| format!("{}%", like_literal(start)));
    let words = (filter.text.as_ref()).map(|it| format!("%{}%", like_literal(&it.to_lowercase())));
    let conditions = [
        ("seq > $", Some(Param::Int(above))),
        ("seq < $", Some(Param::Int(below))),
        ("at >= $", filter.since.map(Param::Int)),
        ("event = $", filter.event.map(|event| event.as_str().into())),
        ("verdict = $", filter.verdict.map(|it| it.as_str().into())),
        ("agent = $", filter.agent.as_ref().map(Param::from)),
        ("project = $", project.as_deref().map(Param::from)),
        (
            "session_id LIKE $ ESCAPE '!'",
            session.as_ref().map(Param::from),
        ),
        ("words LIKE $ ESCAPE '!'", words.as_ref().map(Param::from)),
    ];
    let (mut clauses, mut values) = (Vec::new(), vec![Param::Int(limit)]);
    for (clause, value) in conditions {
        if let Some(value) = value {
            values.push(value);
            clauses.push(clause.replace('$', &format!("${}", values.len())));
        }
    }
    let clauses = clauses.join(" AND ");
    let sql = format!("SELECT seq, body, hash FROM log WHERE {clauses} ORDER BY {order} LIMIT $1");
    db.query(&sql, &values)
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
