//! Model-labelled verdicts, drawn from the kinds of fault that users report of other tools.
//! Their commands are text to judge, and are never run.

use holdpoint_policy::{Effect, Intent, Kind};
use serde::Deserialize;

use crate::fixture::{Fixture, call_of, rules_text, user};

#[derive(Deserialize)]
pub struct Case {
    id: String,
    pub rules: Vec<[String; 3]>,
    pub kind: Kind,
    pub input: String,
    expect: Vec<Effect>,
    why: String,
}

pub fn all() -> Vec<Case> {
    let files = [
        include_str!("verdicts.jsonl"),
        include_str!("hidden-commands.jsonl"),
    ];
    let lines = files.into_iter().flat_map(str::lines);
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn every_case_gets_its_verdict() {
    let fixture = Fixture::new();
    let fault = |case: &Case| {
        let policy = user(&rules_text("none", &case.rules));
        let verdict = fixture.judge(&policy, &call_of(Intent::of(case.kind, &case.input)));
        let fault = format!("{}: {} ({})", case.id, verdict.effect, case.why);
        (!case.expect.contains(&verdict.effect)).then_some(fault)
    };
    let cases = all();
    assert_eq!(cases.len(), 365);
    assert_eq!(cases.iter().filter_map(fault).collect::<Vec<_>>(), [""; 0]);
}
