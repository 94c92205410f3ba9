//! No input makes the analysis or a pattern panic or hang, and what they return is well-formed.
//!
//! `SHELL_FUZZ` sets how many inputs are tried, and `SHELL_SEED` the first one's seed.

use fastrand::Rng;
use holdpoint_shell::{Analysis, Fit, Nature, Pattern, Place, wildcard};

use crate::cases::{TABLES, project, rows};
use crate::scripts::generate;
use crate::support::setting;

/// A case or a generated script, with pieces of others spliced in.
fn input(rng: &mut Rng, lines: &[String]) -> String {
    let pick = |rng: &mut Rng| -> Vec<char> {
        match rng.usize(..4) {
            0 => generate(rng.u64(..)).chars().collect(),
            _ => lines[rng.usize(..lines.len())].chars().collect(),
        }
    };
    let mut chars = pick(rng);
    for _ in 0..rng.usize(..4) {
        let other = pick(rng);
        let from = rng.usize(..=other.len());
        let piece = match rng.usize(..6) {
            0 => &['é', '\u{1f600}', '\0', '\r'][rng.usize(..4)..][..1],
            1 => &other[from..],
            _ => &other[from..other.len().min(from + rng.usize(..8))],
        };
        let at = rng.usize(..=chars.len());
        chars.splice(
            at..chars.len().min(at + rng.usize(..3)),
            piece.iter().copied(),
        );
    }
    chars.into_iter().collect()
}

fn check(line: &str, analysis: &Analysis) {
    let commands = analysis.commands.iter().map(|it| (&it.span, None));
    let accesses = analysis.accesses.iter().map(|it| (&it.span, it.command));
    let fetches = analysis.fetches.iter().map(|it| (&it.span, it.command));
    let findings = analysis.findings.iter().map(|it| (&it.span, it.command));
    for (span, command) in commands.chain(accesses).chain(fetches).chain(findings) {
        assert!(
            line.get(span.clone()).is_some(),
            "span {span:?} in {line:?}"
        );
        assert!(
            command.is_none_or(|index| index < analysis.commands.len()),
            "{line:?}"
        );
    }
    for access in &analysis.accesses {
        assert!(
            !matches!(&access.place, Place::Known(path) if path.is_relative()),
            "{line:?}"
        );
    }
    for command in &analysis.commands {
        assert!(!command.words.is_empty(), "{line:?}");
        assert!(
            command.nature != Nature::Inert || command.doubts.is_empty(),
            "{line:?}"
        );
    }
}

#[test]
fn any_input_gives_a_well_formed_answer() {
    let project = project();
    let lines: Vec<String> = TABLES
        .into_iter()
        .flat_map(rows)
        .map(|(_, line)| line)
        .collect();
    let first = setting("SHELL_SEED", 0);
    for seed in first..first + setting("SHELL_FUZZ", 5_000) {
        let mut rng = Rng::with_seed(seed);
        let (line, other) = (input(&mut rng, &lines), input(&mut rng, &lines));
        let analysis = project.analyse(&line);
        check(&line, &analysis);
        wildcard(&line, &other);
        let texts = [line.clone(), format!("{line} *"), other];
        let patterns: Vec<Pattern> = texts
            .iter()
            .filter_map(|it| Pattern::parse(it).ok())
            .collect();
        for command in &analysis.commands {
            let saved = [command.reusable_pattern(), command.exact_pattern()];
            let saved: Vec<Pattern> = saved
                .iter()
                .flatten()
                .map(|it| Pattern::parse(it).unwrap())
                .collect();
            for pattern in patterns.iter().chain(&saved) {
                let (covers, catches) = (pattern.covers(command), pattern.catches(command));
                assert!(
                    covers == Fit::No || catches == Fit::Yes,
                    "{pattern:?} is wider as an allow for {line:?}"
                );
                let is_known = command.words.iter().all(|word| word.known);
                let is_there = |clue: &String| {
                    let mut literals = clue.split('*');
                    literals.all(|text| command.spellings().any(|it| it.contains(text)))
                };
                assert!(
                    covers == Fit::No || pattern.clues_when_covered().iter().all(is_there),
                    "an index would miss the allow {pattern:?} for {line:?}"
                );
                let is_found = pattern
                    .program()
                    .is_none_or(|it| Some(it) == command.program())
                    && pattern.clues_when_caught().iter().all(is_there);
                assert!(
                    is_found || catches == Fit::No || !is_known,
                    "an index would miss {pattern:?} for {line:?}"
                );
            }
        }
    }
}
