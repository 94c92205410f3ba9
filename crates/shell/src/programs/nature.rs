//! Settles a command's nature from its entry and its flags.

use super::Run;
use crate::command::{Nature, Remote};
use crate::table::{Given, Mark, Role, Slot};

impl Run<'_> {
    /// A flag's nature replaces the entry's, and of several flags the strictest counts.
    pub(super) fn weigh(&mut self) {
        let reading = self.reading;
        let usual = reading
            .spec()
            .and_then(|it| it.traits.nature)
            .unwrap_or_default();
        let natures = reading.traits().skip(1).filter_map(|it| it.nature);
        self.command().nature = natures.max().unwrap_or(usual);
        let remotes = reading.traits().map(|it| it.remote);
        self.command().remote = remotes.max().unwrap_or(Remote::None);
        self.command().interactive = self.is(Mark::Interactive);
        for caution in reading.entry_traits().filter_map(|it| it.caution) {
            self.caution(caution, &self.span());
        }
        if self.is(Mark::Chained) {
            self.chained();
        }
        for given in &reading.flags {
            self.weigh_flag(given, usual);
        }
        if !self.is(Mark::Open) && self.command().nature <= Nature::LocalGit {
            self.hidden_flags();
        }
    }

    /// Whether the command only asks for a program's version or help.
    pub(super) fn is_about_itself(&self) -> bool {
        let reading = self.reading;
        let [given] = reading.flags.as_slice() else {
            return false;
        };
        // A tool that runs a project's code may load some of it before it reads its flags.
        let loads_code = reading.spec().and_then(|it| it.traits.nature) == Some(Nature::RunsCode);
        // `pnpm test -v` hands the flag to a script, and `cargo clippy` can be a project's alias.
        if loads_code && reading.path.len() > 1 {
            return false;
        }
        let is_guarded = reading.entry_traits().any(|it| it.caution.is_some());
        let is_help = given.spellings().any(|it| it == "--help") && !loads_code && !is_guarded;
        let is_last = given.word == reading.path.len() && self.args.len() == given.word + 1;
        is_last && (self.is(Mark::About) || is_help)
    }

    /// A project's settings can put its own code in the place of some programs.
    pub(super) fn overrides(&mut self) {
        if self.command().nature >= Nature::RunsCode {
            return;
        }
        let site = &self.site;
        let is_active = |(name, text): &(&str, &str)| {
            site.folder.as_ref().is_none_or(|folder| {
                let folders = folder.ancestors().take_while(|it| *it != site.around.home);
                folders.map(|it| it.join(name)).any(|path| {
                    let content = || site.around.disk.read(&path);
                    // An escape could spell the text too.
                    let holds = |content: String| content.contains(text) || content.contains('\\');
                    site.history.written.iter().any(|it| it.starts_with(&path))
                        || site.around.disk.kind(&path).is_some() && content().is_none_or(holds)
                })
            })
        };
        let lists = self
            .reading
            .path
            .iter()
            .filter_map(|(_, it)| it.spec().traits.unless);
        let mut files = lists
            .flat_map(|it| it.split(','))
            .filter_map(|it| it.split_once('='));
        if let Some((name, _)) = files.find(is_active) {
            self.raise(Nature::RunsCode);
            self.command().note = Some(format!("The project's {name} can make it run other code."));
        }
    }

    fn hidden_flags(&mut self) {
        let reading = self.reading;
        let operands = reading
            .operands
            .iter()
            .filter(|it| **it < reading.flags_end && !self.is_wrapper());
        let operands = operands.filter_map(|it| self.args.get(*it));
        let spilled = self
            .args
            .iter()
            .take(reading.flags_end)
            .filter(|it| it.value.spills());
        if let Some(arg) = operands
            .filter(|it| self.site.may_be_flag(it))
            .chain(spilled)
            .next()
        {
            self.unusual(format!(
                "`{}` could turn out to be a flag. Write it out, or quote it and put `--` \
                 before it.",
                arg.text()
            ));
        }
    }

    fn weigh_flag(&mut self, given: &Given, usual: Nature) {
        let Some(arg) = self.args.get(given.word) else {
            return;
        };
        let name = arg.text().split('=').next().unwrap_or_default();
        if given.stranger.is_some() {
            let is_global = self
                .reading
                .path
                .last()
                .is_some_and(|(index, _)| given.word < *index);
            if self.is_wrapper() {
                self.opaque(
                    &arg.span,
                    format!("With the flag `{name}`, it is not known what would run."),
                );
            } else if (is_global || !self.is(Mark::Open))
                && self.command().nature <= Nature::LocalGit
            {
                self.unusual(format!("The flag `{name}` is not known to be harmless."));
            }
        }
        let Some(traits) = given.flag.map(|flag| &flag.traits) else {
            return;
        };
        if let Some(caution) = traits.caution {
            self.caution(caution, &arg.span);
        }
        if traits.has(Mark::Doubt) {
            let value = arg.known().and_then(|it| it.split_once('=')).map(|it| it.1);
            self.doubt(name, value);
        }
        if traits
            .nature
            .is_some_and(|it| it > usual.max(Nature::LocalGit))
            && usual <= Nature::LocalGit
        {
            self.unusual(format!("With `{name}` it does more than it usually does."));
        }
    }

    /// Whether the program itself needs no rule because all that it does is run another.
    pub(super) fn is_wrapper(&self) -> bool {
        let is_inert = self.reading.spec().and_then(|it| it.traits.nature) == Some(Nature::Inert);
        let runs = |it: &Slot| it.role == Role::Command;
        is_inert && self.reading.slots().iter().any(runs)
    }
}
