//! A rule's shell pattern: read narrowly for an allow, widely for a deny or an ask.

use crate::command::Command;

/// A pattern for one simple command, such as `cargo test *`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    words: Vec<String>,
}

/// How a pattern fits a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It doesn't.
    No,
    /// That depends on something unknown or doubtful, so a human is asked.
    Maybe,
    /// It does.
    Yes,
}

impl Pattern {
    /// Reads a pattern. Quotes group words and make wildcards literal. The error names the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = text.split_whitespace().map(str::to_owned).collect();
        Ok(Self { words })
    }

    /// The key to index it by: it fits only commands with this [`Command::program`] or an unknown
    /// one. None if it can fit any program.
    pub fn program(&self) -> Option<&str> {
        None
    }

    /// Words that every command which it fits has, unless that has an unknown word.
    pub fn keywords(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// Greater is more specific: the count of literal characters, then having no wildcard.
    pub fn specificity(&self) -> (usize, bool) {
        (self.words.len(), false)
    }

    /// Reads it as an allow. `Maybe`: the words fit, but the command has a doubt that the pattern
    /// doesn't spell out, as `PATH=* npm test *` would.
    pub fn covers(&self, _command: &Command) -> Fit {
        Fit::No
    }

    /// Reads it as a deny or an ask, in any spelling. `Maybe`: an unknown word could complete it.
    pub fn catches(&self, _command: &Command) -> Fit {
        Fit::Maybe
    }
}
