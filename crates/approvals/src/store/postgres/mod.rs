//! The store of a team: a PostgreSQL database that any number of brokers share.
//!
//! Writers take turns by an advisory lock, and wake each other by `LISTEN` and `NOTIFY`. The client
//! blocks, so it must not be used or dropped on a thread that runs async tasks.

mod address;
mod listening;
mod tls;

use std::collections::HashMap;
use std::error::Error as _;

use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Cell, Connection, Database, Listener, Param, Row};
use crate::{Error, Result};

/// - A replica that freezes inside a transaction loses the write lock.
/// - An approval is on the disk before its call is released, whatever the server's default.
/// - Every busy query has an index, which a plan cached while its table was small would ignore.
const SETUP: &str = "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '30s'; \
    SELECT set_config('synchronous_commit', 'on', false) \
        WHERE current_setting('synchronous_commit') = 'off'; \
    SET enable_seqscan = off; SET jit = off; SET client_min_messages = error";

/// At a stricter level, the snapshot would date from before the lock. The key spells "holdpnt".
const BEGIN_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(29395908910149236)";

const MAX_PREPARED: usize = 128;

/// A PostgreSQL database.
#[derive(Clone)]
pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Postgres {
    /// The database at a `postgres://` URL. No error repeats the URL, which may hold a password.
    pub fn at(url: &str) -> Result<Self> {
        let (config, trust) = address::parse(url)?;
        Ok(Self {
            config,
            tls: tls::connector(&trust)?,
        })
    }

    fn client(&self) -> Result<Client> {
        let mut client = self.config.connect(self.tls.clone()).map_err(failure)?;
        client.batch_execute(SETUP).map_err(failure)?;
        Ok(client)
    }
}

impl Database for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Session {
            client: self.client()?,
            prepared: HashMap::new(),
        }))
    }

    /// As many as a daemon has threads to read with, since opening one starts a process.
    fn idle_readers(&self) -> usize {
        16
    }

    fn listen(&self, hear: Listener) -> Result<()> {
        listening::start(self.clone(), hear)
    }
}

struct Session {
    client: Client,
    prepared: HashMap<String, Statement>,
}

impl Session {
    fn prepare(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Statement> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        if self.prepared.len() >= MAX_PREPARED {
            self.prepared.clear();
        }
        let type_of = |param: &Param<'_>| match param {
            Param::Int(_) => Type::INT8,
            Param::Text(_) => Type::TEXT,
        };
        let types: Vec<_> = params.iter().map(type_of).collect();
        let statement = self.client.prepare_typed(sql, &types).map_err(failure)?;
        self.prepared.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Connection for Session {
    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql, params)?;
        let values: Vec<_> = params.iter().map(value).collect();
        let values: Vec<_> = values.iter().map(Box::as_ref).collect();
        let rows = self.client.query(&statement, &values).map_err(failure)?;
        rows.iter().map(cells).collect()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.client
            .batch_execute(&sql.replace(" INTEGER", " BIGINT"))
            .map_err(failure)
    }

    fn begin_write(&mut self) -> Result<()> {
        self.client.batch_execute(BEGIN_WRITE).map_err(failure)
    }

    fn announce(&mut self, message: &str) -> Result<()> {
        let params = [listening::CHANNEL.into(), message.into()];
        self.query("SELECT CAST(pg_notify($1, $2) AS TEXT)", &params)
            .map(drop)
    }
}

fn value<'a>(param: &Param<'a>) -> Box<dyn ToSql + Sync + 'a> {
    match *param {
        Param::Int(number) => Box::new(number),
        // Text can't hold a NUL. Documents keep theirs, since JSON escapes it.
        Param::Text(text) if text.contains('\0') => Box::new(text.replace('\0', "\u{fffd}")),
        Param::Text(text) => Box::new(text),
    }
}

fn cells(row: &postgres::Row) -> Result<Row> {
    let cell = |(index, column): (usize, &postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(index).map(Cell::Int),
        _ => row.try_get(index).map(Cell::Text),
    };
    let cells = row.columns().iter().enumerate().map(cell);
    cells.collect::<Result<_, _>>().map(Row).map_err(failure)
}

fn failure(error: postgres::Error) -> Error {
    Error::store(format_args!("PostgreSQL: {}", describe(&error)))
}

/// Leaves out the server's details, which can quote a row.
fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
