//! Programs that copy, move, pack and change files.

use std::path::Path;

use super::Run;
use crate::analysis::{Mode, Reach};
use crate::command::{Nature, Remote};
use crate::report::Copied;
use crate::table::{Caution, Mark, Role, Special, file_name};
use crate::value::{Arg, Value};

impl Run<'_> {
    /// `cp`, `mv`, `ln`, `rsync` and `scp`: sources, then a destination.
    pub(super) fn transfer(&mut self, kind: Special) {
        let mut sources = self.operand_args();
        let folder = self.value_of("--target-directory");
        let is_into_folder = folder.is_some();
        let implied = (kind == Special::Link && sources.len() == 1).then(|| self.here());
        let Some(target) = folder.or(implied).or_else(|| sources.pop().cloned()) else {
            return;
        };
        // A last word that splits holds sources too.
        sources.extend(target.value.splits().then_some(&target));
        let is_remote = self.is_remote_path(&target);
        if is_remote {
            self.remote(&target);
            self.command().remote = Remote::Writes;
        }
        let reach = match kind == Special::Move || self.is(Mark::Recursive) {
            true => Reach::Tree,
            false => Reach::Itself,
        };
        let path = target.known().and_then(|text| self.site.path(text));
        let is_file = self.reading.has("--no-target-directory");
        let is_folder = is_into_folder
            || sources.len() > 1
            || target.text().ends_with('/') && reach == Reach::Itself
            || path.as_ref().is_some_and(|it| self.site.is_folder(it));
        // The line may have made or removed a folder of that name.
        let is_unsure = self.site.history.is_disturbed
            || path.is_some_and(|it| self.site.history.has_written(&it));
        for source in sources {
            let inside =
                ((is_folder || is_unsure) && !is_file).then(|| self.inside(&target, source));
            let itself =
                (!is_folder || is_file || is_unsure && !is_into_folder).then(|| target.clone());
            for new in inside.into_iter().chain(itself).filter(|_| !is_remote) {
                self.arrive(kind, source, &new, reach.clone());
            }
            self.depart(kind, source, reach.clone());
        }
        if self.reading.has("--delete") && !is_remote {
            self.access(
                &target,
                Mode::Delete,
                Reach::Beneath(crate::Filter::default()),
            );
        }
    }

    /// The path that `source` gets in the folder `target`.
    fn inside(&self, target: &Arg, source: &Arg) -> Arg {
        let name = source.known().map(|it| file_name(it.trim_end_matches('/')));
        // `rsync dir/ target` copies the folder's content.
        let is_content = source.text().ends_with('/') && self.command_is_remote_capable();
        match (target.known(), name) {
            (Some(_), Some(".." | ".")) => target.clone(),
            (Some(_), _) if is_content || source.value.found().is_some() => target.clone(),
            (Some(folder), Some(name)) => target.with(Value::Known(format!(
                "{}/{name}",
                folder.trim_end_matches('/')
            ))),
            _ => target.with(Value::any()),
        }
    }

    fn command_is_remote_capable(&self) -> bool {
        self.reading
            .slots()
            .iter()
            .any(|slot| slot.role == Role::Remote)
    }

    fn is_remote_path(&self, arg: &Arg) -> bool {
        let first = arg.value.prefix().split('/').next().unwrap_or_default();
        self.command_is_remote_capable() && first.contains(':')
    }

    fn arrive(&mut self, kind: Special, source: &Arg, new: &Arg, reach: Reach) {
        let reach = if source.value.found().is_some() {
            Reach::Tree
        } else {
            reach
        };
        self.access(new, Mode::Write, reach);
        let path = |arg: &Arg| arg.known().and_then(|text| self.site.path(text));
        let (Some(new_path), Some(mut original)) = (path(new), path(source)) else {
            return;
        };
        if kind == Special::Link && self.reading.has("-s") && !self.reading.has("-r") {
            original = new_path
                .parent()
                .unwrap_or(Path::new("/"))
                .join(source.text());
            self.access(
                &source.with(original.to_string_lossy().as_ref().into()),
                Mode::Read,
                Reach::Itself,
            );
        }
        self.usage.entry.copies.push(Copied {
            new: new_path,
            original,
            is_link: kind == Special::Link,
        });
    }

    fn depart(&mut self, kind: Special, source: &Arg, reach: Reach) {
        if self.is_remote_path(source) {
            self.command().remote = self.command().remote.max(Remote::Reads);
            return self.remote(source);
        }
        match kind {
            Special::Link
                if self.reading.has("-s")
                    && !self.reading.has("-r")
                    && source.known().is_some() => {}
            // A hard link is the file itself under a name that no rule knows.
            Special::Link if !self.reading.has("-s") => self.edit(source),
            _ if self.is(Mark::Follow) && reach == Reach::Tree => self.search(source),
            _ => self.access(source, Mode::Read, reach),
        }
        if kind == Special::Move {
            self.delete(source, Reach::Tree);
        }
    }

    pub(super) fn edit(&mut self, file: &Arg) {
        self.access(file, Mode::Read, Reach::Itself);
        self.access(file, Mode::Write, Reach::Itself);
        // `sed -i.bak` writes a copy, and a `*` in the suffix can put that anywhere.
        let Some(suffix) = self
            .reading
            .given("--in-place")
            .and_then(|it| self.value(it))
        else {
            return;
        };
        let is_plain = suffix.known().is_some_and(|it| !it.contains(['*', '/']));
        let mut copy = if is_plain {
            file.value.clone()
        } else {
            Value::any()
        };
        if file.value.found().is_none() {
            copy.append(&suffix.value);
        }
        self.access(&file.with(copy), Mode::Write, Reach::Itself);
    }

    pub(super) fn dd(&mut self) {
        for arg in self.operand_args() {
            match arg.value.prefix().split_once('=') {
                Some(("if", _)) => self.apply(Role::Read, &arg.with(arg.value.after(3))),
                Some(("of", _)) => self.apply(Role::Write, &arg.with(arg.value.after(3))),
                Some(_) if !arg.value.spills() => {}
                _ => self.access(&arg.with(Value::any()), Mode::Write, Reach::Itself),
            }
        }
    }

    pub(super) fn chmod(&mut self) {
        let mut files = self.operand_args();
        // A mode such as `-x` has been read as a flag.
        let is_mode = |given: &crate::table::Given| {
            ["-r", "-w", "-x", "--reference"]
                .iter()
                .any(|it| given.is(it))
        };
        let has_mode = !self.reading.flags.iter().any(is_mode) && !files.is_empty();
        let mode = has_mode.then(|| files.remove(0));
        if let Some(mode) = mode {
            let opens_to_all = |clause: &str| match clause.split_once(['+', '=']) {
                Some((who, rights)) => who.contains(['o', 'a']) && rights.contains('w'),
                None => clause.ends_with(['2', '3', '6', '7']),
            };
            let is_open = mode
                .known()
                .is_none_or(|it| it.split(',').any(opens_to_all));
            let is_setuid = mode.text().contains('s')
                || mode.text().trim_start_matches('0').len() == 4
                    && mode.text().parse::<u32>().is_ok();
            if is_open && self.is(Mark::Recursive) {
                self.caution(Caution::System, &self.span());
            } else if is_open || is_setuid {
                self.unusual("This mode lets other users change or run the file as you.");
            }
        }
        files
            .into_iter()
            .for_each(|file| self.apply(Role::Write, file));
    }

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
            self.command().reuse = self.command().reuse.max(crate::command::Reuse::Exact);
        }
    }

    /// The files that a patch changes, if its text can be had.
    pub(super) fn patch(&mut self, source: &Arg) {
        let text = if source.is("-") || source.is(".") {
            self.site
                .input
                .value()
                .and_then(Value::known)
                .map(str::to_owned)
        } else {
            self.access(source, Mode::Read, Reach::Itself);
            let path = source.known().and_then(|it| self.site.path(it));
            let path = path.filter(|it| !self.site.history.has_written(it));
            path.and_then(|it| self.site.around.disk.read(&it))
        };
        if self.command().nature == Nature::Looks {
            return;
        }
        let strip = self
            .value_of("-p")
            .and_then(|it| it.known()?.parse::<usize>().ok());
        let Some(text) = text else {
            let unknown = Arg::new(Value::any(), "the files that the patch names", &source.span);
            return self.access(&unknown, Mode::Write, Reach::Itself);
        };
        let headers = [
            "+++ ",
            "--- ",
            "*** ",
            "rename to ",
            "rename from ",
            "copy to ",
            "diff --git ",
            "Index: ",
        ];
        for line in text.lines() {
            let Some((header, names)) = headers
                .iter()
                .find_map(|it| Some((*it, line.strip_prefix(it)?)))
            else {
                continue;
            };
            let names = names.split('\t').next().unwrap_or(names);
            let has_prefix = !header.starts_with(['r', 'c']);
            for name in names.split(' ').filter(|it| *it != "/dev/null").take(2) {
                let stripped = name
                    .splitn(strip.unwrap_or(1).saturating_add(1), '/')
                    .last()
                    .filter(|_| has_prefix);
                let value = if name.starts_with('"') {
                    Value::any()
                } else {
                    stripped.unwrap_or(name).into()
                };
                self.access(
                    &Arg::new(value, name, &source.span),
                    Mode::Write,
                    Reach::Itself,
                );
            }
        }
    }
}
