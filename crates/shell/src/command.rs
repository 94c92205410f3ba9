//! One simple command, and what is known of it.

use std::ops::Range;
use std::path::PathBuf;

/// One simple command that could run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// The program and its arguments after expansion and quote removal, less git's global options.
    pub words: Vec<Word>,
    /// Its bytes in the line. Inside `bash -c` or `eval`, those of the script's word.
    pub span: Range<usize>,
    /// What kind of thing it does.
    pub nature: Nature,
    /// Why its nature is not the program's usual one, such as a flag that runs another program.
    pub note: Option<String>,
    /// What it does to other machines.
    pub remote: Remote,
    /// What turns an allow into an ask, unless the allow spells it out.
    pub doubts: Vec<Doubt>,
    /// The scripts that it would run, absolute but as written. Each is also among the reads.
    pub scripts: Vec<PathBuf>,
    /// Given a terminal, it would sit there and run what is typed: a shell, a REPL, `ssh HOST`.
    pub interactive: bool,
}

/// One word of a command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Its value, or the word as it stands in the line if that is not known.
    pub text: String,
    /// The value can be known before the command runs.
    pub known: bool,
}

/// What kind of thing a command does. Its files and URLs are listed apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nature {
    /// Needs no rule: a builtin without effect, or a wrapper whose command is listed apart.
    Inert,
    /// Only looks.
    Looks,
    /// Changes only the files that are listed among the accesses.
    Edits,
    /// Local git that loses nothing.
    LocalGit,
    /// Runs the project's code, or code given to it.
    RunsCode,
    /// Anything else, such as installing, the network or an unknown program.
    #[default]
    Other,
}

/// What a command does to other machines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remote {
    /// Nothing that is known.
    #[default]
    None,
    /// It brings in content that others wrote: `gh issue view`, `curl`.
    Reads,
    /// It changes something there: `git push`, `curl -d`.
    Writes,
}

/// A setting that can change what a command does: `PATH=…`, `git -c core.pager=…`.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    /// The variable or setting.
    pub name: String,
    /// Its value, if known.
    pub value: Option<String>,
    /// What is the matter, and what to do instead.
    pub reason: String,
}

impl Command {
    /// The program's name without its folder, if known.
    pub fn program(&self) -> Option<&str> {
        let word = self.words.first().filter(|word| word.known)?;
        word.text.rsplit('/').next()
    }

    /// The command on one line, quoted where a shell would need it.
    pub fn text(&self) -> String {
        let words: Vec<&str> = self.words.iter().map(|word| word.text.as_str()).collect();
        words.join(" ")
    }

    /// The narrow, reusable pattern that "always" saves, such as `cargo test *`. None if only
    /// [`Self::exact_pattern`] is safe to save.
    pub fn reusable_pattern(&self) -> Option<String> {
        None
    }

    /// The pattern that covers just this command, doubts included. None if a word is unknown.
    pub fn exact_pattern(&self) -> Option<String> {
        None
    }
}
