//! Rearranges rules without changing their verdicts. A rule that leaves its place in a last-match
//! list takes the later rules that beat it along, as exceptions.

use holdpoint_policy::{Effect, Kind};

use crate::Remark;
use crate::model::{Conditions, Rule, Section, dropped, widened};

/// One last-match list that gives the stricter of the section's rules and its floor.
pub fn flatten(section: &Section) -> (Vec<Rule>, Vec<Remark>) {
    let (floor_asks, floor_denies): (Vec<_>, Vec<_>) = section
        .floor
        .iter()
        .cloned()
        .partition(|rule| rule.effect == Effect::Ask);
    let (mut kept, mut moved, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for (rule, later) in with_later(&section.rules) {
        if rule.effect == Effect::Deny && floor_asks.iter().any(|ask| may_overlap(ask, rule)) {
            let yielded = yielding(rule, later, |_| true);
            if let (Some(line), Some(winner)) = (rule.line, yielded.unexpressed) {
                remarks.push(widened(line, &rule.pattern, &cannot_yield(winner)));
            }
            moved.extend(yielded.rule);
        } else {
            kept.push(rule.clone());
        }
    }
    ([kept, floor_asks, moved, floor_denies].concat(), remarks)
}

fn cannot_yield(winner: &Rule) -> String {
    format!("here it can't give way to `{}`", winner.pattern)
}

/// The written rules, for a file in which a deny always wins, and else the most specific rule.
pub fn without_order(section: &Section) -> (Vec<Rule>, Vec<Remark>) {
    let (mut rules, mut remarks) = (Vec::new(), Vec::new());
    let (flat, _) = flatten(section);
    for (rule, later) in with_later(&flat) {
        let Some(line) = rule.line else { continue };
        if rule.effect != Effect::Deny && rule.is_for_everything() {
            let what = format!("{} for every {}", rule.effect, rule.kind);
            remarks.push(Remark::new(
                line,
                format!("left out the {what} action: your preset decides those"),
            ));
            continue;
        }
        let yielded = yielding(rule, later, |winner| {
            winner.effect != Effect::Deny && winner.line.is_some()
        });
        if let Some(winner) = yielded.unexpressed {
            let why = cannot_yield(winner);
            if rule.effect == Effect::Allow {
                remarks.push(dropped(line, &rule.pattern, &why));
                continue;
            }
            remarks.push(widened(line, &rule.pattern, &why));
        }
        rules.extend(yielded.rule);
    }
    (rules, remarks)
}

/// `rule`, excepting what the `later` rules with another effect match.
pub fn excepting(rule: &Rule, later: &[Rule]) -> Option<Rule> {
    yielding(rule, later, |_| true).rule
}

/// Each rule with those that follow it.
pub fn with_later(rules: &[Rule]) -> impl Iterator<Item = (&Rule, &[Rule])> {
    std::iter::successors(rules.split_first(), |(_, later)| later.split_first())
}

struct Yielded<'a> {
    /// None if a later rule leaves nothing of it.
    rule: Option<Rule>,
    /// A later rule that can't be written as an exception.
    unexpressed: Option<&'a Rule>,
}

fn yielding<'a>(rule: &Rule, later: &'a [Rule], counts: impl Fn(&Rule) -> bool) -> Yielded<'a> {
    let (mut yielded, mut unexpressed) = (rule.clone(), None);
    let beats = |winner: &&Rule| {
        winner.effect != rule.effect && may_overlap(rule, winner) && counts(winner)
    };
    for winner in later.iter().filter(beats) {
        let is_plain = winner.conditions == Conditions::default() && winner.except.is_empty();
        if winner.syntax != rule.syntax || !is_plain || rule.conditions.whole_line {
            unexpressed = Some(winner);
        } else if winner.pattern == rule.pattern {
            return Yielded {
                rule: None,
                unexpressed: None,
            };
        } else {
            yielded.except.push(winner.pattern.clone());
        }
    }
    Yielded {
        rule: Some(yielded),
        unexpressed,
    }
}

/// False only if no action can match both.
fn may_overlap(first: &Rule, second: &Rule) -> bool {
    fn program(rule: &Rule) -> Option<&str> {
        let word = rule.pattern.split(' ').next()?;
        let is_name = word
            .chars()
            .all(|character| character.is_alphanumeric() || "-_".contains(character));
        (rule.kind == Kind::Shell && rule.syntax != holdpoint_policy::Syntax::Regex && is_name)
            .then_some(word)
    }
    first.kind == second.kind
        && program(first)
            .zip(program(second))
            .is_none_or(|(one, other)| one == other)
}
