//! Brace expansion: `{a,b}` and `{1..9}`.

use super::expand::Piece;
use crate::limits::EXPANDED_WORDS;
use crate::syntax::{Part, Word};

/// A longer word with braces is not followed, which keeps the search for them cheap.
const LONGEST: usize = 4096;
/// Nor is a word with more opening braces.
const MOST_BRACES: usize = 16;

#[derive(Clone, Copy, Debug)]
enum Atom<'a> {
    Bare(char),
    Part(&'a Part),
}

fn bare(parts: &[Part]) -> impl Iterator<Item = &String> {
    parts.iter().filter_map(|part| match part {
        Part::Text { text, quoted } if !quoted => Some(text),
        _ => None,
    })
}

pub(super) fn may_expand(parts: &[Part]) -> bool {
    bare(parts).any(|it| it.contains('{'))
        && bare(parts).any(|it| it.contains(',') || it.contains(".."))
}

/// The words that `parts` comes to. None if they are too many, or not certain.
pub(super) fn expand(parts: &[Part]) -> Option<Vec<Vec<Piece<'_>>>> {
    if !may_expand(parts) {
        return Some(vec![parts.iter().map(Piece::from).collect()]);
    }
    let braces: usize = bare(parts).map(|text| text.matches('{').count()).sum();
    if braces > MOST_BRACES || parts.len() + bare(parts).map(String::len).sum::<usize>() > LONGEST {
        return None;
    }
    let mut atoms = Vec::new();
    for part in parts {
        match Piece::from(part) {
            Piece::Bare(text) => atoms.extend(text.chars().map(Atom::Bare)),
            Piece::Part(part) => atoms.push(Atom::Part(part)),
        }
    }
    let (mut waiting, mut words) = (vec![atoms], Vec::new());
    while let Some(atoms) = waiting.pop() {
        match first_group(&atoms)? {
            Some(alternatives) => waiting.extend(alternatives.into_iter().rev()),
            None => words.push(pieces(&atoms)),
        }
        if waiting.len() + words.len() > EXPANDED_WORDS {
            return None;
        }
    }
    Some(words)
}

/// Whether the word is one range of integers.
pub(super) fn is_range(word: &Word) -> bool {
    let inner = word
        .written
        .strip_prefix('{')
        .and_then(|it| it.strip_suffix('}'));
    inner.is_some_and(|it| it.split("..").all(|end| end.parse::<u32>().is_ok()))
}

/// The words that the first group gives: `Some(None)` if there is no group.
fn first_group<'a>(atoms: &[Atom<'a>]) -> Option<Option<Vec<Vec<Atom<'a>>>>> {
    let is = |atom: &Atom<'_>, wanted| matches!(atom, Atom::Bare(c) if *c == wanted);
    for (open, _) in atoms.iter().enumerate().filter(|(_, atom)| is(atom, '{')) {
        let (mut depth, mut cuts) = (0, vec![open]);
        for (at, atom) in atoms.iter().enumerate().skip(open) {
            depth += i32::from(is(atom, '{')) - i32::from(is(atom, '}'));
            if depth == 0 || depth == 1 && is(atom, ',') {
                cuts.push(at);
            }
            if depth == 0 {
                break;
            }
        }
        let close = *cuts.last()?;
        if depth != 0 {
            continue;
        }
        let (before, after) = (atoms.get(..open)?, atoms.get(close + 1..)?);
        let middles: Vec<Vec<Atom<'a>>> = if cuts.len() > 2 {
            let ends = cuts.iter().zip(cuts.iter().skip(1));
            let middles = ends.map(|(from, to)| atoms.get(from + 1..*to).map(<[_]>::to_vec));
            middles.collect::<Option<_>>()?
        } else if let Some(text) =
            bare_text(atoms.get(open + 1..close)?).filter(|it| it.contains(".."))
        {
            let items = range(&text)?.into_iter();
            items
                .map(|item| item.chars().map(Atom::Bare).collect())
                .collect()
        } else {
            // Bash looks on for a later `}` to pair with, in ways that are not followed.
            let depth = |atom| i32::from(is(atom, '{')) - i32::from(is(atom, '}'));
            if after.iter().map(depth).sum::<i32>() < 0 {
                return None;
            }
            continue;
        };
        let words = middles
            .iter()
            .map(|middle| [before, middle, after].concat());
        return Some(Some(words.collect()));
    }
    Some(None)
}

fn bare_text(atoms: &[Atom<'_>]) -> Option<String> {
    let chars = atoms.iter().map(|atom| match atom {
        Atom::Bare(c) => Some(*c),
        Atom::Part(_) => None,
    });
    chars.collect()
}

fn range(text: &str) -> Option<Vec<String>> {
    let mut ends = text.splitn(3, "..");
    let (from, to) = (ends.next()?, ends.next()?);
    let step = ends
        .next()
        .map_or(Some(1), |step| step.parse::<usize>().ok())?;
    let walk = |from: u32, to: u32| {
        let count = usize::try_from(from.abs_diff(to)).ok()? / step.max(1);
        let next = move |n: u32| if from <= to { from + n } else { from - n };
        (count < EXPANDED_WORDS).then(|| (0..=from.abs_diff(to)).step_by(step.max(1)).map(next))
    };
    if let (Ok(first), Ok(last)) = (from.parse::<u32>(), to.parse::<u32>()) {
        let is_padded = [from, to]
            .iter()
            .any(|end| end.len() > 1 && end.starts_with('0'));
        let width = if is_padded {
            from.len().max(to.len())
        } else {
            0
        };
        return Some(walk(first, last)?.map(|n| format!("{n:0width$}")).collect());
    }
    let (first, last) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
    // Between `Z` and `a` lie a backtick and a backslash.
    let is_one_case = [char::is_ascii_lowercase, char::is_ascii_uppercase]
        .iter()
        .any(|is_case| is_case(&first) && is_case(&last));
    let letters = walk(first.into(), last.into()).filter(|_| is_one_case)?;
    Some(
        letters
            .filter_map(char::from_u32)
            .map(String::from)
            .collect(),
    )
}

fn pieces<'a>(atoms: &[Atom<'a>]) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for atom in atoms {
        match (atom, pieces.last_mut()) {
            (Atom::Bare(c), Some(Piece::Bare(text))) => text.to_mut().push(*c),
            (Atom::Bare(c), _) => pieces.push(Piece::Bare(c.to_string().into())),
            (Atom::Part(part), _) => pieces.push(Piece::Part(part)),
        }
    }
    pieces
}
