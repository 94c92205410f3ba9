//! Changes the text of a policy file, and keeps its comments and layout.

mod lists;
mod spec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, ArrayOfTables, Document, DocumentMut, Item, Table, TableLike, Value};

pub use self::spec::{Alternatives, RuleSpec};
use crate::{Effect, Kind, PolicyFile, Preset};

const BOM: &str = "\u{feff}";

/// One change to a policy file. An index counts the file's rules in their order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Edit {
    /// Adds a rule, unless the file has it.
    Add {
        /// The rule.
        rule: RuleSpec,
    },
    /// Puts a rule in the place of another.
    Replace {
        /// The rule that goes.
        index: usize,
        /// The rule that comes.
        rule: RuleSpec,
    },
    /// Removes a rule.
    Remove {
        /// The rule.
        index: usize,
    },
    /// Gives a pattern this effect and no other, for all agents.
    Set {
        /// The kind of action.
        kind: Kind,
        /// The pattern.
        pattern: String,
        /// Its effect.
        effect: Effect,
    },
    /// Sets the preset.
    Preset {
        /// The preset.
        preset: Preset,
        /// The profile to set it for, or none for all agents.
        #[serde(default)]
        profile: Option<String>,
    },
}

/// Where a rule's pattern is written within its section.
enum Place {
    /// In `[kind] effect = […]`.
    List(usize),
    /// In the `[[rule]]` with this index, and there in a list or alone.
    Long(usize, Option<usize>),
}

/// A file that loads, in the making.
struct Draft {
    text: String,
    file: PolicyFile,
}

impl Edit {
    /// The text after the change. Both must load, or the error says why not.
    pub fn apply(&self, text: &str) -> Result<String, String> {
        let plain = text.strip_prefix(BOM).unwrap_or(text);
        let changed = self
            .apply_to(Draft::new(plain.replace("\r\n", "\n"))?)?
            .text;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let start = if text.starts_with(BOM) { BOM } else { "" };
        Ok(format!("{start}{}", changed.replace('\n', line_end)))
    }

    fn apply_to(&self, mut draft: Draft) -> Result<Draft, String> {
        match self {
            Self::Add { rule } => draft.add(rule),
            Self::Replace { index, rule } => draft.replace(*index, rule),
            Self::Remove { index } => draft.remove(*index),
            Self::Set {
                kind,
                pattern,
                effect,
            } => {
                let rule = RuleSpec::new(*effect, *kind, pattern);
                let is_rival =
                    |spec: &RuleSpec| spec.effect != *effect && spec.is_about(*kind, pattern);
                while let Some(index) = draft.file.specs().iter().position(is_rival) {
                    draft = draft.remove(index)?;
                }
                draft.add(&rule)
            }
            Self::Preset { preset, profile } => draft.change(|document| {
                set(
                    section(document, profile.as_deref())?,
                    "preset",
                    preset.as_str().into(),
                );
                Some(())
            }),
        }
    }
}

impl Draft {
    fn new(text: String) -> Result<Self, String> {
        let file = PolicyFile::parse("", &text).map_err(|error| match error.line {
            Some(line) => format!("line {line}: {}", error.cause),
            None => error.cause,
        })?;
        Ok(Self { text, file })
    }

    fn change(&self, change: impl FnOnce(&mut DocumentMut) -> Option<()>) -> Result<Self, String> {
        let mut document: DocumentMut = self.text.parse().map_err(|error| format!("{error}"))?;
        // A file of comments alone keeps them at its top.
        let heading = if document.is_empty() {
            document.set_trailing("");
            format!("{}\n", self.text.trim_end())
        } else {
            String::new()
        };
        change(&mut document).ok_or("this part of the file can only be changed by hand")?;
        Self::new(format!("{}{document}", heading.trim_start_matches('\n')))
    }

    fn add(self, rule: &RuleSpec) -> Result<Self, String> {
        rule.validate()?;
        let is_ordered = self.file.is_last_match();
        let specs = self.file.specs();
        if specs.last() == Some(rule) || !is_ordered && specs.contains(rule) {
            return Ok(self);
        }
        self.change(|document| {
            let section = section(document, rule.profile.as_deref())?;
            if rule.is_short() && !is_ordered {
                let lists = table(section, rule.kind.as_str(), false)?;
                let list = lists.entry(rule.effect.as_str());
                let list = list.or_insert(Array::new().into()).as_array_mut()?;
                lists::push(list, rule.pattern.as_str().into());
                return Some(());
            }
            let mut long = Table::new();
            rule.write(&mut long);
            long.set_position(is_ordered.then_some(isize::MAX));
            match section.entry("rule").or_insert(ArrayOfTables::new().into()) {
                Item::ArrayOfTables(rules) => rules.push(long),
                inline => lists::push(inline.as_array_mut()?, long.into_inline_table().into()),
            }
            Some(())
        })
    }

    fn replace(self, index: usize, new: &RuleSpec) -> Result<Self, String> {
        new.validate()?;
        let (old, place) = self.locate(index)?;
        let stays_in_list = new.is_short() && (old.kind, old.effect) == (new.kind, new.effect);
        match place {
            _ if old.profile != new.profile => self.remove(index)?.add(new),
            Place::List(at) if stays_in_list => self.change(|document| {
                let list = short_list(document, &old)?;
                list.replace(at, new.pattern.as_str());
                Some(())
            }),
            Place::Long(at, None) => self.change(|document| {
                let rules = section(document, old.profile.as_deref())?.get_mut("rule")?;
                new.write(rules.get_mut(at)?.as_table_like_mut()?);
                Some(())
            }),
            Place::List(_) | Place::Long(..) => self.remove(index)?.add(new),
        }
    }

    fn remove(&self, index: usize) -> Result<Self, String> {
        let (old, place) = self.locate(index)?;
        self.change(|document| {
            let (at, within) = match place {
                Place::List(at) => return lists::remove(short_list(document, &old)?, at),
                Place::Long(at, within) => (at, within),
            };
            let rules = section(document, old.profile.as_deref())?.get_mut("rule")?;
            if let Some(within) = within {
                let long = rules.get_mut(at)?.as_table_like_mut()?;
                return lists::remove(long.get_mut(old.kind.as_str())?.as_array_mut()?, within);
            }
            match rules {
                Item::ArrayOfTables(rules) => {
                    let removed = rules.remove(at);
                    keep_heading(document, &removed);
                    Some(())
                }
                inline => lists::remove(inline.as_array_mut()?, at),
            }
        })
    }

    /// The rule with this index, and its place. The only pattern of a list counts as alone.
    fn locate(&self, index: usize) -> Result<(RuleSpec, Place), String> {
        let rules = self.file.rules();
        let &(profile, rule) = rules.get(index).ok_or("the file has no such rule")?;
        let document = Document::parse(&*self.text).map_err(|error| error.to_string())?;
        let is_here =
            |span: Option<std::ops::Range<usize>>| span.is_some_and(|s| s.start == rule.position);
        let within = |list: &Item| {
            list.as_array()?
                .iter()
                .position(|value| is_here(value.span()))
        };
        let root = document.as_item();
        let section = profile.map_or(Some(root), |name| root.get("profile")?.get(name));
        let kind = rule.kind.as_str();
        let in_list = || within(section?.get(kind)?.get(rule.effect.as_str())?).map(Place::List);
        let in_long = || {
            let longs = (0..).map_while(|at| Some((at, section?.get("rule")?.get(at)?)));
            longs.into_iter().find_map(|(at, long)| {
                let patterns = long.get(kind).unwrap_or(long);
                let is_one_of_many = patterns.as_array().is_some_and(|list| list.len() > 1);
                let found = within(patterns).or(is_here(patterns.span()).then_some(0))?;
                Some(Place::Long(at, is_one_of_many.then_some(found)))
            })
        };
        let place = in_list()
            .or_else(in_long)
            .ok_or("the rule can't be found")?;
        Ok((RuleSpec::of(rule, profile), place))
    }
}

/// Comments that a blank line parts from a table are not about it, so they outlast it.
fn keep_heading(document: &mut DocumentMut, removed: &Table) {
    let comments = lists::raw(removed.decor().prefix());
    let Some((heading, _)) = comments
        .rsplit_once("\n\n")
        .filter(|(h, _)| h.contains('#'))
    else {
        return;
    };
    let mut later = Vec::new();
    lists::tables(document.as_table_mut(), &mut |table| {
        later.extend(table.position().filter(|at| Some(*at) > removed.position()));
    });
    let Some(next) = later.into_iter().min() else {
        let trailing = format!("{heading}\n{}", lists::raw(Some(document.trailing())));
        return document.set_trailing(trailing);
    };
    lists::tables(document.as_table_mut(), &mut |table| {
        if table.position() == Some(next) {
            let joined = format!("{heading}\n{}", lists::raw(table.decor().prefix()));
            table.decor_mut().set_prefix(joined);
        }
    });
}

fn section<'d>(
    document: &'d mut DocumentMut,
    profile: Option<&str>,
) -> Option<&'d mut dyn TableLike> {
    let root = document.as_table_mut();
    match profile {
        Some(name) => table(table(root, "profile", true)?, name, true),
        None => Some(root),
    }
}

/// The table under `key`, which is made if need be. An `implicit` one gets no empty header.
fn table<'t>(
    parent: &'t mut dyn TableLike,
    key: &str,
    implicit: bool,
) -> Option<&'t mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(implicit);
        parent.insert(key, new.into());
    }
    parent.get_mut(key)?.as_table_like_mut()
}

fn short_list<'d>(document: &'d mut DocumentMut, rule: &RuleSpec) -> Option<&'d mut Array> {
    let lists = section(document, rule.profile.as_deref())?.get_mut(rule.kind.as_str())?;
    lists.get_mut(rule.effect.as_str())?.as_array_mut()
}

/// Sets a value, and keeps the comment on its line.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}
