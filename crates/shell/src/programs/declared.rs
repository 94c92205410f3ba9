//! The wrappers and read-only programs that the user has declared.

use super::{Run, Task};
use crate::command::Nature;
use crate::pattern::Fit;
use crate::table::Role;
use crate::wildcard::wildcard;

impl Run<'_> {
    /// Describes the command if the user has declared it, and tells whether that is so.
    pub(super) fn declared(&mut self) -> bool {
        let declared = self.site.around.declared;
        let lengths = declared
            .wrappers
            .iter()
            .filter_map(|it| self.wrapper_length(it));
        if let Some(inner) = lengths.max().and_then(|length| self.args.get(length..)) {
            self.command().nature = Nature::Inert;
            if let Some(flag) = inner
                .first()
                .filter(|it| it.value.prefix().starts_with('-'))
            {
                let reason = format!(
                    "The declared wrapper takes no `{}`, so it is not known what would run.",
                    flag.text()
                );
                self.opaque(&flag.span, reason);
            }
            self.run(Task::Command(inner.to_vec()));
            return true;
        }
        let command = &self.usage.entry.command;
        if !declared
            .read_only
            .iter()
            .any(|it| it.covers(command) == Fit::Yes)
        {
            return false;
        }
        // The table still says what it knows of the program's files and flags.
        if let Some(program) = self.args.first() {
            self.program(program);
        }
        if self.reading.path.is_empty() {
            for arg in self
                .operand_args()
                .into_iter()
                .filter(|it| it.known().is_none())
            {
                self.apply(Role::Read, arg);
            }
        }
        if self.command().note.is_none() && self.command().doubts.is_empty() {
            self.command().nature = self.command().nature.min(Nature::Looks);
        }
        true
    }

    /// How many words the wrapper takes, if the command starts with it and goes on.
    fn wrapper_length(&self, wrapper: &str) -> Option<usize> {
        let mut args = self.args.iter();
        let mut words = wrapper.split_ascii_whitespace();
        let fits = words.all(|word| {
            args.next().is_some_and(|arg| match arg.known() {
                Some(text) => wildcard(word, text),
                None => word == "*" && !arg.value.splits(),
            })
        });
        let length = self.args.len() - args.len();
        (fits && length > 0 && args.len() > 0).then_some(length)
    }
}
