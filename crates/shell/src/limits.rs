//! The bounds on input and work. `docs/shell.md` states them.

/// Bytes in a command line.
pub(crate) const LINE_BYTES: usize = 2 * 1024 * 1024;
/// Bytes in a command line, less the heredocs that run nothing.
pub(crate) const UNQUOTED_BYTES: usize = 256 * 1024;
/// Levels of compound commands, substitutions, wrappers and function calls.
pub(crate) const NESTING: usize = 40;
/// Substitutions and heredocs, outside heredocs.
pub(crate) const NESTING_OPENERS: usize = 100;
/// Brackets, braces and backticks, outside heredocs. A very long line may have fewer.
pub(crate) const OPENERS: usize = 2_000;
/// Simple commands judged, counting each pass through a loop.
pub(crate) const COMMANDS: usize = 20_000;
/// Words in one command, after expansion.
pub(crate) const WORDS: usize = 5_000;
/// Bytes parsed or produced by expansions, in all.
pub(crate) const WORK_BYTES: usize = 32 * 1024 * 1024;
/// Words from one glob or brace expression. Beyond it they are not followed one by one.
pub(crate) const EXPANDED_WORDS: usize = 1_000;
/// Folder entries listed for the globs of one line. Beyond it globs are not followed one by one.
pub(crate) const GLOB_ENTRIES: usize = 50_000;
/// Passes through a loop with a known list. A longer list is judged as an unknown one.
pub(crate) const LOOP_PASSES: usize = 256;
/// Bytes in a working folder or a glob. A longer one is not followed.
pub(crate) const PATH_BYTES: usize = 4096;
/// States of the shell that are followed apart before they are merged.
pub(crate) const WORLDS: usize = 8;

/// A limit that a line is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excess {
    Size,
    Nesting,
    Density,
    Work,
}

impl Excess {
    pub(crate) fn refusal(self) -> String {
        match self {
            Self::Size => format!(
                "The command line is longer than {} MiB, or {} KiB without its heredocs. Write \
                 large content with a file tool, or in a heredoc with a quoted delimiter.",
                LINE_BYTES >> 20,
                UNQUOTED_BYTES >> 10
            ),
            Self::Nesting => format!(
                "The command line is nested more than {NESTING} deep, or chains more than 1,000 \
                 commands. Split it into simpler commands."
            ),
            Self::Density => format!(
                "The command line has more than {NESTING_OPENERS} substitutions, or too many \
                 brackets for its length. Put data in a heredoc with a quoted delimiter (<<'EOF'), \
                 or split it into simpler commands."
            ),
            Self::Work => format!(
                "Once expanded, the command line comes to more than {COMMANDS} commands, {WORDS} \
                 words in one command, or {} MiB. Split it into simpler commands.",
                WORK_BYTES >> 20
            ),
        }
    }
}

/// What is left of the work that one line may cause.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    commands: usize,
    bytes: usize,
    depth: usize,
    pub(crate) excess: Option<Excess>,
}

impl Budget {
    /// Counts one command. False once any limit is passed.
    pub(crate) fn spend_command(&mut self) -> bool {
        self.commands += 1;
        self.holds(self.commands <= COMMANDS, Excess::Work)
    }

    /// Counts bytes. False once any limit is passed.
    pub(crate) fn spend_bytes(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.holds(self.bytes <= WORK_BYTES, Excess::Work)
    }

    /// Goes one level deeper. If that is allowed, [`Self::leave`] must follow.
    pub(crate) fn enter(&mut self) -> bool {
        let allowed = self.holds(self.depth < NESTING, Excess::Nesting);
        self.depth += usize::from(allowed);
        allowed
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    pub(crate) fn holds(&mut self, within: bool, excess: Excess) -> bool {
        if !within {
            self.excess.get_or_insert(excess);
        }
        self.excess.is_none()
    }
}
