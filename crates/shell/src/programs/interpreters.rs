//! Where the code that a program runs comes from: a file, an argument or its input.

use super::{Run, Task, remote_code_reason};
use crate::analysis::{Guard, Mode, Reach};
use crate::arg::Arg;
use crate::command::{Nature, Reuse};
use crate::table::{Given, Mark};
use crate::value::Shape;

impl Run<'_> {
    /// The file that `arg` names would run.
    pub(super) fn script(&mut self, arg: &Arg) {
        self.has_code = true;
        if self.site.is_download(arg) || arg.value.prefix().contains("://") {
            self.guard(Guard::RemoteCode, &arg.span, remote_code_reason(), None);
        }
        if matches!(arg.value.shape(), Some(Shape::Pipe(_))) {
            self.opaque(
                &arg.span,
                "This runs another command's output as code. Save it to a file first.",
            );
        }
        let path = arg.known().and_then(|text| self.site.path(text));
        self.command().scripts.extend(path);
    }

    pub(super) fn remote_or_read(&mut self, arg: &Arg) {
        if !self.named_url(arg) {
            self.access(arg, Mode::Read, Reach::Itself);
        }
    }

    pub(super) fn code(&mut self, arg: &Arg) {
        self.has_code = true;
        self.limit_reuse(Reuse::Exact);
        if arg.value.is_downloaded() {
            self.guard(Guard::RemoteCode, &arg.span, remote_code_reason(), None);
        }
    }

    /// An interpreter without code or a script takes its code from its input.
    pub(super) fn interpreter(&mut self) {
        if !self.is(Mark::Interpreter) || self.has_code || self.command().nature == Nature::Looks {
            return;
        }
        self.limit_reuse(Reuse::Never);
        match self.site.input.value() {
            None => self.command().interactive = true,
            Some(input) if input.is_downloaded() => {
                self.guard(Guard::RemoteCode, &self.span(), remote_code_reason(), None);
            }
            Some(_) => {}
        }
    }

    /// With `ssh host sh <<EOF`, the words say nothing of what would happen next time.
    pub(super) fn unseen_instructions(&mut self) {
        let is_fed = self
            .site
            .input
            .value()
            .is_some_and(|it| it.known() != Some(""));
        let is_exact = self.is(Mark::Exact) || self.command().reuse == Reuse::Exact;
        if is_fed && is_exact && self.command().nature == Nature::Other {
            self.limit_reuse(Reuse::Never);
        }
    }

    /// `python -m pip install x` is caught by a deny of `pip install *`.
    pub(super) fn module(&mut self, given: &Given) {
        self.has_code = true;
        let words = self
            .value(given)
            .into_iter()
            .chain(self.operand_args().into_iter().cloned());
        self.run(Task::Command(words.collect())).is_launched = true;
    }
}
