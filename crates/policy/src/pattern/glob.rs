//! Small operations on globs, in the syntax of [`holdpoint_shell::wildcard`].

use std::borrow::Cow;

pub use holdpoint_shell::escape;
use holdpoint_shell::wildcard;

use super::Specificity;

/// The characters that don't stand for themselves.
pub const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];

/// The most alternatives that the braces of one pattern may give.
const MAX_ALTERNATIVES: usize = 256;

/// Lower-cases `text`, without copying it if it is so already.
pub fn fold(text: &str) -> Cow<'_, str> {
    let is_folded = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase();
    if text.bytes().all(is_folded) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.chars().flat_map(char::to_lowercase).collect())
    }
}

/// Whether `text` matches. If `ignore_case`, the glob must have been folded.
pub fn matches(glob: &str, text: &str, ignore_case: bool) -> bool {
    if ignore_case {
        wildcard(glob, &fold(text))
    } else {
        wildcard(glob, text)
    }
}

/// The glob for a pattern over names or prose, in which brackets are only brackets, and a
/// backslash is only a backslash unless it comes before `*`, `?` or another.
pub fn for_text(pattern: &str, ignore_case: bool) -> String {
    let mut glob = String::with_capacity(pattern.len());
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        if character == '\\' {
            let escaped = characters.next_if(|next| SPECIAL.contains(next));
            glob.extend(['\\', escaped.unwrap_or('\\')]);
        } else if matches!(character, '[' | ']') {
            glob.extend(['\\', character]);
        } else {
            glob.push(character);
        }
    }
    if ignore_case {
        fold(&glob).into_owned()
    } else {
        glob
    }
}

/// The pattern over names or prose that matches only `text`.
pub fn literal(text: &str) -> String {
    escape(text, &['*', '?', '\\'])
}

pub fn specificity(glob: &str) -> Specificity {
    let mut specificity = Specificity {
        literal: 0,
        exact: true,
    };
    let mut characters = glob.chars();
    while let Some(character) = characters.next() {
        match character {
            '*' | '?' => specificity.exact = false,
            '[' => {
                specificity.exact = false;
                characters.find(|&character| character == ']');
            }
            '\\' => specificity.literal += usize::from(characters.next().is_some()),
            _ => specificity.literal += 1,
        }
    }
    specificity
}

/// Turns `a.{b,c}` into `a.b` and `a.c`. Braces without a comma stand for themselves.
pub fn expand_braces(pattern: &str) -> Result<Vec<String>, String> {
    let mut done = Vec::new();
    let mut waiting = vec![pattern.to_owned()];
    while let Some(text) = waiting.pop() {
        match innermost_braces(&text) {
            None => done.push(text),
            Some((before, choices, after)) => {
                let choices = choices.rsplit(',');
                waiting.extend(choices.map(|choice| format!("{before}{choice}{after}")));
            }
        }
        if done.len() + waiting.len() > MAX_ALTERNATIVES {
            return Err(format!(
                "its braces give more than {MAX_ALTERNATIVES} alternatives"
            ));
        }
    }
    Ok(done)
}

/// The text before, within and after the first pair of braces that holds a comma and no braces.
fn innermost_braces(text: &str) -> Option<(&str, &str, &str)> {
    let (mut open, mut has_comma) = (None, false);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, open) {
            ('\\', _) => drop(characters.next()),
            ('{', _) => (open, has_comma) = (Some(at), false),
            (',', _) => has_comma = true,
            ('}', Some(start)) if has_comma => {
                return Some((
                    text.get(..start)?,
                    text.get(start + 1..at)?,
                    text.get(at + 1..)?,
                ));
            }
            ('}', _) => open = None,
            _ => {}
        }
    }
    None
}
