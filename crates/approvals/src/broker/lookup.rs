//! Finds a row from the start of its id, as a person types it.

use crate::audit::query::like_literal;
use crate::store::{Connection, Param};
use crate::{Error, Result};

/// The one id among `candidates` that is `typed` or starts with it.
///
/// `candidates` is a table's name and a condition, as in `grants WHERE TRUE`. Its `params` start
/// at `$2`.
pub(super) fn complete(
    db: &mut dyn Connection,
    noun: &str,
    candidates: &str,
    params: &[Param<'_>],
    typed: &str,
) -> Result<String> {
    if typed.is_empty() {
        return Err(Error::Invalid(format!("the {noun}'s id is empty")));
    }
    let sql = format!(
        "SELECT id FROM {candidates} AND id LIKE $1 ESCAPE '!' ORDER BY LENGTH(id), id LIMIT 6"
    );
    let start = format!("{}%", like_literal(typed));
    let rows = db.query(&sql, &[&[Param::from(&start)], params].concat())?;
    let ids = rows
        .iter()
        .map(|row| row.text(0))
        .collect::<Result<Vec<_>>>()?;
    match ids.as_slice() {
        [] => Err(Error::NotFound(format!(
            "there is no {noun} with the id {typed}"
        ))),
        [only] => Ok((*only).to_owned()),
        several if several.contains(&typed) => Ok(typed.to_owned()),
        several => Err(Error::Invalid(format!(
            "{typed} starts the id of more than one {noun}: {}",
            several.join(", ")
        ))),
    }
}
