//! Calls the parser so that no text can make it overflow the stack or run for long.
//!
//! The parser recurses without a check into `time`, `coproc` and some expansions, and scans ahead
//! from each `{` and `$(`. So past a quota these are blanked in the copy that it gets. That is
//! always safe, since its tree is checked against the real text, and where they are data nothing is
//! lost.

use std::panic::catch_unwind;
use std::thread;

use shuck_parser::parser::{ParseResult, Parser};
use shuck_parser::{ShellDialect, ShellProfile};

use super::{Span, is_name_char};
use crate::limits::{NESTING, NESTING_OPENERS, OPENERS, UNQUOTED_BYTES};

/// A shorter text can't hold enough of anything to do harm.
const SHORT: usize = 160;
/// The most that all scans ahead may cover, in bytes.
const SCANNED: usize = 32 * 1024 * 1024;
/// The parser stops itself at 1.5 MiB of stack from where it is called. Past this depth of our own,
/// or with this many openers that it doesn't check, a 2 MiB thread may not have that much left.
const SHALLOW: usize = 6;
const FEW_OPENERS: usize = 24;
const OWN_STACK: usize = 8 * 1024 * 1024;
/// Steps of the parser, which bound the size of its tree.
const FUEL: usize = 200_000;
const PARAMETERS: usize = 4;
const BLANK: u8 = b'_';

pub(super) struct Parsed {
    /// None if the text is too long, or the parser panicked.
    pub(super) result: Option<ParseResult>,
    /// Something was blanked that may have been syntax.
    pub(super) is_cut: bool,
}

pub(super) fn parse(text: &str, depth: usize) -> Parsed {
    if text.len() < SHORT {
        let result = run(text, depth > SHALLOW);
        return Parsed {
            result,
            is_cut: false,
        };
    }
    let mut bytes = text.as_bytes().to_vec();
    let length = text.len() - blank_heredocs(text, &mut bytes);
    if length > UNQUOTED_BYTES {
        return Parsed {
            result: None,
            is_cut: true,
        };
    }
    let (nesting, is_cut) = blank_openers(&mut bytes, OPENERS.min(SCANNED / length.max(1)));
    let needs_stack = depth > SHALLOW || nesting > FEW_OPENERS;
    let result = str::from_utf8(&bytes)
        .ok()
        .and_then(|text| run(text, needs_stack));
    Parsed { result, is_cut }
}

fn run(text: &str, needs_own_stack: bool) -> Option<ParseResult> {
    let parse = || {
        let bash = ShellProfile::native(ShellDialect::Bash);
        Parser::with_limits_and_profile(text, NESTING, FUEL, bash).parse()
    };
    if !needs_own_stack {
        return catch_unwind(parse).ok();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(OWN_STACK);
        builder.spawn_scoped(scope, parse).ok()?.join().ok()
    })
}

/// Blanks the plain text in what look like the bodies of heredocs, and returns its length.
fn blank_heredocs(text: &str, bytes: &mut [u8]) -> usize {
    let (mut at, mut blanked) = (0, 0);
    while let Some((body, is_quoted)) = heredoc(text, at) {
        at = body.end;
        let mut start = body.start;
        for line in text.get(body).unwrap_or_default().split_inclusive('\n') {
            // The parser must find the ends of the substitutions that bash would run.
            if is_quoted || !line.contains("$(") {
                let length = line.trim_end_matches('\n').len();
                bytes
                    .get_mut(start..start + length)
                    .unwrap_or_default()
                    .fill(BLANK);
                blanked += line.len();
            } else if line.matches('(').count() != line.matches(')').count() {
                break;
            }
            start += line.len();
        }
    }
    blanked
}

/// The next body after `from`, less its last line break, and whether its delimiter is quoted.
fn heredoc(text: &str, from: usize) -> Option<(Span, bool)> {
    let rest = text.get(from..)?;
    let (name, after) = rest.match_indices("<<").find_map(|(at, _)| {
        let word = rest
            .get(at + 2..)?
            .trim_start_matches(['-', ' '])
            .trim_start_matches(['\'', '"']);
        let (name, after) = word.split_at(word.find(|c| !is_name_char(c))?);
        name.starts_with(char::is_alphabetic)
            .then_some((name, after))
    })?;
    let body = after.split_once('\n')?.1;
    let lines = body
        .split_inclusive('\n')
        .take_while(|line| line.trim_matches(['\t', '\n']) != name);
    let (start, length) = (text.len() - body.len(), lines.map(str::len).sum::<usize>());
    let span = start..start + length.saturating_sub(1);
    // Without its last line it may be no heredoc at all.
    (length < body.len()).then_some((span, after.starts_with(['\'', '"'])))
}

enum Opener {
    /// A `${` that may hold another. The parser's work grows steeply with their depth.
    Parameter,
    /// Anything else that the parser may recurse into.
    Nesting,
    Flat,
}

/// Blanks the openers that are past a quota. Returns how many could nest, and whether any was.
fn blank_openers(bytes: &mut [u8], quota: usize) -> (usize, bool) {
    let (mut parameters, mut nesting, mut all, mut is_cut) = (0, 0, 0, false);
    let mut rest = bytes;
    while let Some((first, after)) = rest.split_first_mut() {
        if let Some(opener) = opener(*first, after) {
            let can_nest = matches!(opener, Opener::Nesting);
            nesting += usize::from(can_nest);
            all += 1;
            if all > quota || can_nest && nesting > NESTING_OPENERS {
                (*first, is_cut) = (BLANK, true);
            } else if matches!(opener, Opener::Parameter) {
                parameters += 1;
                // Without its `$` it is still one word to the parser, unless it holds a blank.
                if parameters > PARAMETERS {
                    *first = BLANK;
                }
            }
        }
        rest = after;
    }
    (nesting, is_cut)
}

fn opener(first: u8, after: &[u8]) -> Option<Opener> {
    Some(match (first, after) {
        (b'$', [b'{', inside @ ..]) if is_flat(inside, b'}', b"{}(`'\"\\") => Opener::Flat,
        (b'$', [b'{', ..]) => Opener::Parameter,
        // Without a blank there is no `case … in a)`, so the first `)` closes it.
        (b'$', [b'(', inside @ ..]) if is_flat(inside, b')', b"$()`'\"\\# \t\n") => Opener::Flat,
        (b'$', [b'(' | b'[', ..]) | (b'<' | b'>', [b'(', ..]) | (b'<', [b'<', ..]) => {
            Opener::Nesting
        }
        (b't', [b'i', b'm', b'e', next, ..]) if !is_name_char(char::from(*next)) => Opener::Nesting,
        (b'c', [b'o', b'p', b'r', b'o', b'c', ..]) => Opener::Nesting,
        (b'{' | b'(' | b'[' | b'`', _) => Opener::Flat,
        _ => return None,
    })
}

/// Whether the first of the `special` bytes comes soon, and is `close`.
fn is_flat(bytes: &[u8], close: u8, special: &[u8]) -> bool {
    let mut soon = bytes.iter().take(200);
    soon.find(|byte| special.contains(byte)) == Some(&close)
}
