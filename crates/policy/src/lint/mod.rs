//! Finds rules that don't do what their author meant: they never win, never match, or allow all.

mod breadth;
pub(crate) mod samples;

use holdpoint_shell::Fit;
use serde::Serialize;

use self::samples::{BASES, Sample};
use crate::file::Section;
use crate::{Effect, Kind, PolicyFile, Rule, Syntax};

/// Something wrong with one rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The rule's line, counted from one.
    pub line: usize,
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// What is wrong, and what to do.
    pub message: String,
}

/// What sort of fault a rule has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// Another rule always wins over it.
    Shadowed,
    /// It can never match, or never take effect.
    Impossible,
    /// It is an allow that amounts to everything.
    TooBroad,
    /// It is written twice.
    Duplicate,
}

impl FindingKind {
    /// The name in output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shadowed => "shadowed",
            Self::Impossible => "impossible",
            Self::TooBroad => "too-broad",
            Self::Duplicate => "duplicate",
        }
    }
}

impl PolicyFile {
    /// The faults of its rules, in their order. The rules of `others` apply along with its own.
    pub fn lint(&self, others: &[&Self]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (profile, rule) in self.rules() {
            let samples = Sample::all_of(rule);
            let fault = impossibility(rule)
                .map(|why| (FindingKind::Impossible, why.to_owned()))
                .or_else(|| self.rival(rule, profile, &samples, others))
                .or_else(|| Some((FindingKind::TooBroad, rule.excess()?.to_owned())));
            findings.extend(fault.map(|(kind, why)| Finding {
                line: rule.line,
                kind,
                message: format!("{} {} `{}` {why}", rule.effect, rule.kind, rule.pattern),
            }));
        }
        findings
    }

    /// What is said of `rule` if another matches all that it does, and wins or is the same.
    fn rival(
        &self,
        rule: &Rule,
        profile: Option<&str>,
        samples: &[Sample],
        others: &[&Self],
    ) -> Option<(FindingKind, String)> {
        let files = std::iter::once(self).chain(others.iter().copied());
        for (file, is_own) in files.zip(std::iter::once(true).chain(std::iter::repeat(false))) {
            for section in file.sections_for(profile.unwrap_or_default()) {
                let same_tier = section.is_profile == profile.is_some();
                for other in covering(section, rule, samples) {
                    let is_twin = other.effect == rule.effect && other.pattern == rule.pattern;
                    let wins = if is_own && self.is_last_match() {
                        same_tier && other.position > rule.position && other.effect != rule.effect
                    } else {
                        !file.is_last_match() && outranks(other, rule, same_tier)
                    };
                    let place = match is_own {
                        true => format!("line {}", other.line),
                        false => other.reference().to_string(),
                    };
                    if wins {
                        let (effect, pattern) = (other.effect, &other.pattern);
                        let why =
                            format!("can never win: {effect} `{pattern}` ({place}) always does.");
                        return Some((FindingKind::Shadowed, why));
                    }
                    let is_earlier = is_own && same_tier && other.position < rule.position;
                    if is_twin && is_earlier && rule.conditions.is_empty() && !self.is_last_match()
                    {
                        return Some((FindingKind::Duplicate, format!("is already on {place}.")));
                    }
                }
            }
        }
        None
    }
}

/// The rules of `section` that have no conditions, and match every sample.
fn covering<'s>(section: &'s Section, rule: &Rule, samples: &[Sample]) -> Vec<&'s Rule> {
    let (Some(set), Some(first)) = (section.rules(rule.kind), samples.first()) else {
        return Vec::new();
    };
    let covers = |other: &&Rule| {
        let fits = |sample: &Sample| sample.with_target(|t| other.fit(t, &BASES) == Fit::Yes);
        other.conditions.is_empty() && samples.iter().all(fits)
    };
    first.with_target(|target| {
        let fitting = set.fitting(target, &BASES).map(|(other, _)| other);
        fitting.filter(covers).collect()
    })
}

fn outranks(other: &Rule, rule: &Rule, same_tier: bool) -> bool {
    match (other.effect, rule.effect) {
        (Effect::Deny, Effect::Allow | Effect::Ask) => true,
        (Effect::Ask, Effect::Allow) => {
            same_tier && other.specificity(&BASES) >= rule.specificity(&BASES)
        }
        _ => false,
    }
}

/// Why `rule` can never match or take effect, if that is so.
fn impossibility(rule: &Rule) -> Option<&'static str> {
    let pattern = rule.pattern.as_str();
    let mut words = pattern.split_whitespace();
    let program = words.clone().next().unwrap_or_default();
    let is_native = rule.syntax == Syntax::Native;
    let is_operator = |word| matches!(word, "&&" | "||" | "|" | ";" | ">" | ">>" | "<" | "2>&1");
    if rule.conditions.written_except.contains(&rule.pattern) {
        return Some("is its own exception.");
    }
    match rule.kind {
        Kind::Shell if rule.conditions.whole_line || rule.syntax == Syntax::Regex => None,
        Kind::Shell if words.any(is_operator) => Some(
            "can never match: a pattern is for one simple command, without pipes or redirects.",
        ),
        Kind::Shell if program.starts_with("Bash(") || is_native && program.ends_with(":*") => {
            Some("is in Claude Code's syntax. Write the command and then ` *`.")
        }
        Kind::Shell if rule.effect == Effect::Allow => breadth::void_allow(program),
        Kind::Tool if is_native && pattern.starts_with("mcp__") => {
            Some("can never match: an MCP tool is named `server/tool`.")
        }
        Kind::Read | Kind::Write if is_native && pattern.contains(":\\") => {
            Some("can never match: it is a Windows path.")
        }
        _ => None,
    }
}
