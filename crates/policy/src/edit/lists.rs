//! Adds to and removes from TOML lists so that each comment stays beside its own entry.
//!
//! To the parser, a comment after an entry's comma belongs to whatever comes next.

use toml_edit::{Array, Item, RawString, Table, Value};

pub fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str)
        .unwrap_or_default()
        .to_owned()
}

pub fn push(list: &mut Array, value: Value) {
    let before_last = list.iter().last().map(|last| raw(last.decor().prefix()));
    let indent = before_last
        .as_deref()
        .and_then(|text| Some(text.rsplit_once('\n')?.1));
    let after_last = list.iter().last().map(|last| raw(last.decor().suffix()));
    let end = after_last.unwrap_or_default() + &raw(Some(list.trailing()));
    let Some((comments, closing_indent)) = end.rsplit_once('\n') else {
        let gap = indent.map_or(" ".to_owned(), |indent| format!("\n{indent}"));
        let prefix = if list.is_empty() { String::new() } else { gap };
        return list.push_formatted(value.decorated(prefix, ""));
    };
    if let Some(last) = list.iter_mut().last() {
        last.decor_mut().set_suffix("");
    }
    let prefix = format!("{comments}\n{}", indent.unwrap_or("  "));
    list.push_formatted(value.decorated(prefix, ""));
    list.set_trailing_comma(true);
    list.set_trailing(format!("\n{closing_indent}"));
}

/// Removes an entry and the comment on its line.
pub fn remove(list: &mut Array, index: usize) -> Option<()> {
    let entry = list.get(index)?.decor();
    let (before, after) = (raw(entry.prefix()), raw(entry.suffix()));
    list.remove(index);
    let following = match list.get(index) {
        Some(next) => raw(next.decor().prefix()),
        None => after + &raw(Some(list.trailing())),
    };
    let joined = match (before.rsplit_once('\n'), following.split_once('\n')) {
        (Some((earlier_lines, _)), Some((_, later_lines))) => {
            format!("{earlier_lines}\n{later_lines}")
        }
        (None, Some(_)) => following,
        (None, None) if index == list.len() => following,
        (_, None) => before,
    };
    match list.get_mut(index) {
        Some(next) => next.decor_mut().set_prefix(joined),
        None => list.set_trailing(joined),
    }
    Some(())
}

/// Visits `table` and every table within it.
pub fn tables(table: &mut Table, visit: &mut impl FnMut(&mut Table)) {
    visit(table);
    for (_, item) in table.iter_mut() {
        match item {
            Item::Table(inner) => tables(inner, visit),
            Item::ArrayOfTables(all) => all.iter_mut().for_each(|inner| tables(inner, visit)),
            Item::None | Item::Value(_) => {}
        }
    }
}
