//! `tar`: its archive, and the files that it packs or unpacks.

use super::Run;
use crate::analysis::{Mode, Reach};
use crate::arg::Arg;
use crate::command::Reuse;
use crate::table::{Caution, Role};
use crate::value::Value;

impl Run<'_> {
    pub(super) fn tar(&mut self) {
        // The old form `tar czf x.tgz dir` puts the values after all the letters.
        if let Some(letters) = self
            .args
            .get(1)
            .filter(|it| !it.value.prefix().starts_with('-'))
        {
            return self.old_tar(letters);
        }
        let creates = ["-c", "-r", "-u", "-A", "--delete"]
            .iter()
            .any(|it| self.reading.has(it));
        if let Some(archive) = self.value_of("-f") {
            if archive
                .value
                .prefix()
                .split('/')
                .next()
                .is_some_and(|it| it.contains(':'))
            {
                self.unusual("An archive's name with a colon means another machine.");
                self.remote(&archive);
            }
            if !archive.is("-") {
                self.access(
                    &archive,
                    if creates { Mode::Write } else { Mode::Read },
                    Reach::Itself,
                );
            }
        }
        let mut folders = self
            .reading
            .flags
            .iter()
            .filter(|it| it.is("-C"))
            .peekable();
        for index in self.reading.operands.iter().chain([&usize::MAX]) {
            while let Some(folder) = folders
                .next_if(|it| it.word < *index)
                .and_then(|it| self.value(it))
            {
                self.apply(Role::Folder, &folder);
            }
            match self.args.get(*index).filter(|_| creates) {
                Some(file) if self.reading.has("--remove-files") => {
                    self.search(file);
                    self.delete(file, Reach::Tree);
                }
                Some(file) => self.search(file),
                None => {}
            }
        }
        if self.reading.has("-x") && !self.reading.has("-O") {
            self.access(&self.here(), Mode::Write, Reach::Itself);
        }
    }

    fn old_tar(&mut self, letters: &Arg) {
        let Some(text) = letters.known().filter(|it| it.len() < 32) else {
            return self.caution(Caution::Opaque, &letters.span);
        };
        let mut rest = self.args.iter().skip(2).cloned();
        let mut words = Vec::from_iter(self.args.first().cloned());
        for letter in text.chars() {
            words.push(letters.with(Value::Known(format!("-{letter}"))));
            words.extend(
                "bCfFgHIKLNTVX"
                    .contains(letter)
                    .then(|| rest.next())
                    .flatten(),
            );
        }
        words.extend(rest);
        if words.get(1).is_some_and(|it| it.text().starts_with('-')) {
            let written = std::mem::take(&mut self.command().words);
            self.usage = super::describe(&words, &self.span(), &self.site);
            self.command().full_words = Some(std::mem::replace(&mut self.command().words, written));
            self.limit_reuse(Reuse::Exact);
        }
    }
}
