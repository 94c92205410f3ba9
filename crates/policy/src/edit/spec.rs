//! A rule as an editor shows and takes it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, InlineTable, Table, TableLike, Value};

use super::set;
use crate::{Effect, Kind, PolicyFile, Rule, Syntax, ToolClass};

/// One rule, as it is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleSpec {
    /// What it does.
    pub effect: Effect,
    /// The kind of action.
    pub kind: Kind,
    /// Its pattern.
    pub pattern: String,
    /// What the agent is told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Patterns for what it leaves alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    /// For each of a tool's arguments, the patterns of which one must match.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub args: BTreeMap<String, Alternatives>,
    /// Only tools of this class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<ToolClass>,
    /// The profile that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// How its patterns are read, if not in the usual way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub syntax: Option<Syntax>,
    /// How the patterns in `args` are read, if not in the usual way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args_syntax: Option<Syntax>,
    /// It matches the whole command line.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_line: bool,
}

/// One pattern, or several of which one must match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Alternatives {
    /// One.
    One(String),
    /// Several.
    Many(Vec<String>),
}

impl std::fmt::Display for Alternatives {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::One(pattern) => formatter.write_str(pattern),
            Self::Many(patterns) => formatter.write_str(&patterns.join(" or ")),
        }
    }
}

impl PolicyFile {
    /// Its rules, in the order of [`Self::rules`].
    pub fn specs(&self) -> Vec<RuleSpec> {
        let rules = self.rules().into_iter();
        rules
            .map(|(profile, rule)| RuleSpec::of(rule, profile))
            .collect()
    }
}

impl RuleSpec {
    /// A rule for all agents, with nothing but its pattern.
    pub fn new(effect: Effect, kind: Kind, pattern: impl Into<String>) -> Self {
        Self {
            effect,
            kind,
            pattern: pattern.into(),
            reason: None,
            except: Vec::new(),
            args: BTreeMap::new(),
            class: None,
            profile: None,
            syntax: None,
            args_syntax: None,
            whole_line: false,
        }
    }

    pub(super) fn of(rule: &Rule, profile: Option<&str>) -> Self {
        let conditions = &rule.conditions;
        let unusual = |syntax: Syntax| Some(syntax).filter(|syntax| *syntax != Syntax::Native);
        let argument = |(name, patterns): (&String, &Vec<String>)| match patterns.as_slice() {
            [only] => (name.clone(), Alternatives::One(only.clone())),
            _ => (name.clone(), Alternatives::Many(patterns.clone())),
        };
        Self {
            reason: rule.reason.clone(),
            except: conditions.written_except.clone(),
            args: conditions.written_arguments.iter().map(argument).collect(),
            class: conditions.class,
            profile: profile.map(str::to_owned),
            syntax: unusual(rule.syntax),
            args_syntax: unusual(conditions.arguments_syntax),
            whole_line: conditions.whole_line,
            ..Self::new(rule.effect, rule.kind, &rule.pattern)
        }
    }

    /// Checks that the rule would load. The error names the cause.
    pub fn validate(&self) -> Result<(), String> {
        if self
            .profile
            .as_ref()
            .is_some_and(|name| name.trim().is_empty())
        {
            return Err("a profile needs a name".to_owned());
        }
        let mut table = Table::new();
        self.write(&mut table);
        let text = format!("[[rule]]\n{}", DocumentMut::from(table));
        PolicyFile::parse("", &text)
            .map(drop)
            .map_err(|error| error.cause)
    }

    /// Whether it is the rule for `pattern`, for all agents and without conditions.
    pub fn is_about(&self, kind: Kind, pattern: &str) -> bool {
        let plain = Self {
            reason: self.reason.clone(),
            ..Self::new(self.effect, kind, pattern)
        };
        *self == plain
    }

    /// Whether an entry in a list says it all.
    pub(super) fn is_short(&self) -> bool {
        let short = Self {
            profile: self.profile.clone(),
            ..Self::new(self.effect, self.kind, &self.pattern)
        };
        *self == short
    }

    /// Makes `table` the long form of this rule. Keys that an editor doesn't show are left.
    pub(super) fn write(&self, table: &mut dyn TableLike) {
        let argument = |(name, patterns): (&String, &Alternatives)| match patterns {
            Alternatives::One(pattern) => (name.clone(), Value::from(pattern)),
            Alternatives::Many(patterns) => (name.clone(), Value::from_iter(patterns)),
        };
        let args: InlineTable = self.args.iter().map(argument).collect();
        let pattern = |kind: Kind| {
            (
                kind.as_str(),
                (kind == self.kind).then(|| (&self.pattern).into()),
            )
        };
        let syntax = |syntax: Option<Syntax>| syntax.map(|syntax| syntax.as_str().into());
        let rest = [
            ("class", self.class.map(|class| class.as_str().into())),
            ("args", (!args.is_empty()).then(|| args.into())),
            (
                "except",
                (!self.except.is_empty()).then(|| Value::from_iter(&self.except)),
            ),
            ("syntax", syntax(self.syntax)),
            ("args_syntax", syntax(self.args_syntax)),
            ("whole_line", self.whole_line.then(|| true.into())),
            ("reason", self.reason.as_ref().map(Value::from)),
        ];
        set(table, "effect", self.effect.as_str().into());
        for (key, value) in Kind::ALL.map(pattern).into_iter().chain(rest) {
            match value {
                Some(value) => set(table, key, value),
                None => drop(table.remove(key)),
            }
        }
    }
}
