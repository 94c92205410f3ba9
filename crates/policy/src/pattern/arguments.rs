//! Patterns for a tool's arguments: `repo = "acme/*"`, `"options.force" = true`.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::{Syntax, expression, glob};
use crate::index::{Key, Ways};

/// The name under which all the arguments are matched together, as [`canonical_json`].
pub(crate) const WHOLE_ARGUMENTS: &str = "$";

/// What one argument must be.
#[derive(Clone, Debug)]
pub(crate) struct ArgumentPattern {
    /// The names that lead to it. Empty for the whole.
    path: Vec<String>,
    alternatives: Vec<ValuePattern>,
    wide: bool,
}

#[derive(Clone, Debug)]
enum ValuePattern {
    Glob(String),
    Regex(Regex),
}

/// The arguments that some patterns are about, by their outermost names in lower case.
#[derive(Clone, Debug, Default)]
pub(crate) struct ArgumentNames(BTreeSet<String>);

impl ArgumentNames {
    pub fn of<'p>(patterns: impl Iterator<Item = &'p ArgumentPattern>) -> Self {
        let names = patterns.filter_map(|pattern| pattern.path.first());
        Self(names.map(|name| glob::fold(name).into_owned()).collect())
    }

    /// Visits every text that one of the patterns could be matched against.
    pub fn values(&self, arguments: &Value, visit: &mut dyn FnMut(&str)) {
        match arguments {
            _ if self.0.is_empty() => {}
            Value::Array(items) => items.iter().for_each(|item| self.values(item, visit)),
            Value::Object(fields) => fields
                .iter()
                .filter(|(name, _)| self.0.contains(&*glob::fold(name)))
                .for_each(|(_, value)| scalars(value, visit)),
            _ => {}
        }
    }
}

fn scalars(value: &Value, visit: &mut dyn FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| scalars(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| scalars(field, visit)),
        Value::String(text) => {
            visit(text);
            if text.trim() != text {
                visit(text.trim());
            }
        }
        scalar => visit(&scalar.to_string()),
    }
}

/// Compact JSON with sorted keys.
pub(crate) fn canonical_json(arguments: &Value) -> String {
    let mut sorted = arguments.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

impl ArgumentPattern {
    /// `name` holds a dot between the names of nested arguments.
    pub fn compile(
        name: &str,
        alternatives: &[String],
        syntax: Syntax,
        wide: bool,
    ) -> Result<Self, String> {
        let compile = |text: &String| match syntax {
            Syntax::Regex => expression::compile(text).map(ValuePattern::Regex),
            Syntax::Native | Syntax::Wildcard => Ok(ValuePattern::Glob(glob::for_text(text, wide))),
        };
        let path = name.split('.').filter(|_| name != WHOLE_ARGUMENTS);
        Ok(Self {
            path: path.map(str::to_owned).collect(),
            alternatives: alternatives.iter().map(compile).collect::<Result<_, _>>()?,
            wide,
        })
    }

    /// Where there are several values, an allow must match all, and a deny any.
    pub fn matches(&self, arguments: &Value) -> bool {
        if self.path.is_empty() {
            return self.matches_text(&canonical_json(arguments));
        }
        self.matches_at(&self.path, arguments)
    }

    fn matches_at(&self, path: &[String], value: &Value) -> bool {
        match (value, path.split_first()) {
            (Value::Array(items), _) => self.over(items.iter(), path),
            // Some servers read names in any letter case, so each such key counts.
            (Value::Object(fields), Some((name, rest))) => {
                let name = glob::fold(name);
                let named = fields.iter().filter(|(key, _)| glob::fold(key) == name);
                self.over(named.map(|(_, value)| value), rest)
            }
            (Value::Object(fields), None) => self.wide && self.over(fields.values(), path),
            (_, Some(_)) => false,
            (Value::String(text), None) => self.matches_text(text),
            (scalar, None) => self.matches_text(&scalar.to_string()),
        }
    }

    fn over<'a>(&self, values: impl Iterator<Item = &'a Value>, path: &[String]) -> bool {
        let mut results = values.map(|value| self.matches_at(path, value)).peekable();
        if self.wide {
            results.any(|matches| matches)
        } else {
            results.peek().is_some() && results.all(|matches| matches)
        }
    }

    fn matches_text(&self, text: &str) -> bool {
        let climbs = |text: &str| text.split('/').any(|segment| segment == "..");
        let trimmed = if self.wide { text.trim() } else { text };
        self.alternatives.iter().any(|pattern| match pattern {
            ValuePattern::Regex(regex) => regex.is_match(text),
            // `acme/*` must not allow `acme/../other`.
            ValuePattern::Glob(glob) => {
                glob::matches(glob, trimmed, self.wide)
                    && (self.wide || glob == "*" || climbs(glob) || !climbs(text))
            }
        })
    }

    /// What is in the [`ArgumentNames::values`] of whatever it matches.
    pub fn keys(&self) -> Ways {
        if self.path.is_empty() {
            return vec![Vec::new()];
        }
        let globs = self.alternatives.iter().flat_map(|pattern| match pattern {
            ValuePattern::Glob(glob) => vec![glob.clone()],
            ValuePattern::Regex(regex) => expression::outlines(regex),
        });
        globs.map(|glob| Key::of_glob(&glob)).collect()
    }

    /// The count of literal characters, with the argument's name.
    pub fn literal_len(&self) -> usize {
        let of = |pattern: &ValuePattern| match pattern {
            ValuePattern::Glob(glob) => glob::specificity(glob).literal,
            ValuePattern::Regex(regex) => regex.as_str().matches(char::is_alphanumeric).count(),
        };
        let name: usize = self.path.iter().map(String::len).sum();
        name + self.alternatives.iter().map(of).min().unwrap_or_default()
    }
}
