//! Checks that the parser's tree accounts for every byte of its source.
//!
//! Between the tree's words there may only be blanks, comments, operators, reserved words and
//! heredoc bodies, each where bash would find it. So the parser can neither have dropped a command
//! nor have taken one for data.

use super::{Source, Span};

const RESERVED: [&str; 22] = [
    "!", "[[", "]]", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while", "{", "}",
];

pub(super) fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word)
        || word.contains('\n') && RESERVED.contains(&word.replace("\\\n", "").as_str())
}

#[derive(Debug)]
struct Entry {
    span: Span,
    /// The simple command that it belongs to.
    command: Option<usize>,
    /// It is or starts with an operator, so it needs no blank before it.
    is_operator: bool,
    heredoc: Option<Heredoc>,
}

/// A heredoc as the parser saw it.
#[derive(Debug)]
pub(super) struct Heredoc {
    pub(super) delimiter: String,
    pub(super) expands: bool,
    pub(super) strips_tabs: bool,
    pub(super) body: Span,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    entries: Vec<Entry>,
    /// The simple command whose words are being entered.
    pub(super) command: Option<usize>,
}

impl Ledger {
    pub(super) fn word(&mut self, span: Span) {
        self.enter(span, false, None);
    }

    pub(super) fn enter(&mut self, span: Span, is_operator: bool, heredoc: Option<Heredoc>) {
        self.entries.push(Entry {
            span,
            command: self.command,
            is_operator,
            heredoc,
        });
    }

    /// Fails with the offset of the first byte that is not accounted for.
    pub(super) fn audit(&mut self, source: &Source<'_>) -> Result<(), usize> {
        self.entries.sort_by_key(|entry| entry.span.start);
        let mut audit = Audit {
            source,
            at: 0,
            in_word: false,
            pending: Vec::new(),
            had_heredoc: false,
        };
        let mut previous = None;
        for entry in &self.entries {
            let separated = audit.gap(entry.span.start)?;
            let continues = entry.command.is_some() && entry.command == previous;
            let runs_on = !continues && !separated && previous.is_some();
            if audit.in_word && !entry.is_operator || continues && separated || runs_on {
                return Err(entry.span.start);
            }
            // A word that runs into `(` has been cut short, unless it names a function.
            let after = source.text.get(entry.span.end..).unwrap_or_default();
            let opened = past_continuations(after).strip_prefix('(');
            let is_header = entry.command.is_none()
                && opened.is_some_and(|it| it.trim_start().starts_with(')'));
            if opened.is_some() && !is_header {
                return Err(entry.span.start);
            }
            audit.at = entry.span.end;
            audit.in_word = true;
            audit.pending.extend(&entry.heredoc);
            audit.had_heredoc |= entry.heredoc.is_some();
            previous = entry.command;
        }
        audit.gap(source.text.len())?;
        if audit.pending.is_empty() {
            Ok(())
        } else {
            Err(0)
        }
    }
}

/// `text` without the escaped line breaks that it starts with.
fn past_continuations(mut text: &str) -> &str {
    while let Some(rest) = text.strip_prefix("\\\n") {
        text = rest;
    }
    text
}

struct Audit<'a> {
    source: &'a Source<'a>,
    at: usize,
    /// What came last would join up with a word that follows at once.
    in_word: bool,
    pending: Vec<&'a Heredoc>,
    had_heredoc: bool,
}

impl Audit<'_> {
    /// Passes over the text up to `end`, and tells whether it ends a simple command.
    fn gap(&mut self, end: usize) -> Result<bool, usize> {
        let (mut separated, mut after_time) = (false, false);
        while self.at != end {
            let rest = self.source.text.get(self.at..end).ok_or(end)?;
            if rest.starts_with("\\\n") {
                self.at += 2;
                continue;
            }
            match rest.as_bytes().first() {
                Some(b' ' | b'\t') => self.at += 1,
                // In `$(…)`, bash 5.2 can lose a `;` that comes after a heredoc.
                Some(b';') if self.had_heredoc && self.source.enclosed => return Err(self.at),
                Some(b';' | b'&' | b'|' | b'(' | b')') => {
                    self.at += 1;
                    separated = true;
                }
                Some(b'\n') => {
                    self.at += 1;
                    separated = true;
                    for heredoc in std::mem::take(&mut self.pending) {
                        self.heredoc(heredoc)?;
                    }
                }
                _ if self.in_word => return Err(self.at),
                Some(b'#') => {
                    let ends_text = end == self.source.text.len() && !self.source.enclosed;
                    let length = rest.find('\n').or(ends_text.then_some(rest.len()));
                    self.at += length.ok_or(self.at)?;
                }
                _ => {
                    let mut words = rest.split([' ', '\t', '\n', ';', '&', '|', '(', ')', '\\']);
                    let word = words.next().unwrap_or_default();
                    if !(RESERVED.contains(&word) || after_time && word == "-p") {
                        return Err(self.at);
                    }
                    after_time = word == "time";
                    self.at += word.len();
                    self.in_word = true;
                    continue;
                }
            }
            self.in_word = false;
        }
        Ok(separated)
    }

    /// Passes over a heredoc's body and its last line.
    fn heredoc(&mut self, heredoc: &Heredoc) -> Result<(), usize> {
        let start = self.at;
        let rest = self.source.text.get(start..).ok_or(start)?;
        let mut joined = String::new();
        for raw in rest.split_inclusive('\n') {
            let line = raw.strip_suffix('\n').unwrap_or(raw);
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if heredoc.expands && backslashes % 2 == 1 {
                joined.push_str(line.strip_suffix('\\').unwrap_or(line));
                self.at += raw.len();
                continue;
            }
            let is_joined = !joined.is_empty();
            joined.push_str(line);
            let tabs: &[char] = if heredoc.strips_tabs { &['\t'] } else { &[] };
            let after = joined.trim_start_matches(tabs);
            match after.strip_prefix(&heredoc.delimiter) {
                Some("") if !is_joined && heredoc.body == (start..self.at) => {
                    self.at += raw.len();
                    return Ok(());
                }
                Some("") => return Err(start),
                // Inside `$(…)`, bash also ends a heredoc at `EOF)`.
                Some(tail) if self.source.enclosed && tail.contains(')') => return Err(start),
                _ => self.at += raw.len(),
            }
            joined.clear();
        }
        // Bash warns of a missing last line, and takes all that is left as the body.
        if heredoc.body == (start..self.at) && !self.source.enclosed {
            Ok(())
        } else {
            Err(start)
        }
    }
}
