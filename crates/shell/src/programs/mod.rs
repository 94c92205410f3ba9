//! What one command does, by the table: its nature, its files and URLs, and what it runs in turn.

mod awk;
mod cautions;
mod declared;
mod files;
mod find;
mod git;
mod network;
mod output;
mod repository;
mod roles;
mod search;
mod sed;
mod site;
mod wrappers;

use std::path::Path;
use std::rc::Rc;

use crate::Declarations;
use crate::analysis::{Finding, Guard, Mode, Reach};
use crate::command::{Command, Doubt, Nature, Reuse, Word};
use crate::environment;
use crate::report::Entry;
use crate::syntax::Span;
use crate::table::{Caution, Given, Mark, Program, Reading, Role, Special};
use crate::value::{Arg, Input, Value};
pub(crate) use cautions::{environment_reason, remote_code_reason, secret_reason};
pub(crate) use site::Site;

/// Folders whose programs are what their names say.
const SYSTEM_FOLDERS: [&str; 6] = [
    "/bin",
    "/usr/bin",
    "/sbin",
    "/usr/sbin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
];

/// A variable that is set for one command.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) name: String,
    pub(crate) value: Value,
}

#[derive(Debug)]
pub(crate) enum Task {
    Command(Vec<Arg>),
    /// A new shell runs this code. The arguments start at `$0`.
    Script {
        code: Arg,
        arguments: Vec<Value>,
    },
}

/// Something that a program runs in turn.
#[derive(Debug)]
pub(crate) struct Inner {
    pub(crate) task: Task,
    pub(crate) folder: Option<Rc<Path>>,
    pub(crate) settings: Vec<Setting>,
    /// Its input, if that is not the program's own.
    pub(crate) input: Option<Input>,
    /// The program's rule stands for it.
    pub(crate) is_launched: bool,
    /// It runs in the calling shell, as after `command`.
    pub(crate) shares_shell: bool,
    /// What it prints is all that the program prints.
    pub(crate) passes_output: bool,
}

/// All that is known of one command.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub(crate) entry: Entry,
    pub(crate) inner: Vec<Inner>,
    pub(crate) output: Option<Value>,
    is_builtin: bool,
}

pub(crate) fn is_known(name: &str) -> bool {
    Program::find(name).is_some()
}

pub(crate) fn describe(args: &[Arg], span: &Span, site: &Site<'_>) -> Usage {
    let reading = Reading::new(args);
    let command = Command {
        words: Word::list(args, site.around.home),
        span: span.clone(),
        ..Command::default()
    };
    let mut run = Run {
        site: site.clone(),
        args,
        marks: reading.marks(),
        reading: &reading,
        usage: Usage::default(),
        has_code: false,
    };
    run.usage.entry.command = command;
    match args.first() {
        Some(program) if program.known().is_none() => run.unknown_program(program),
        Some(program) if !run.declared() => run.program(program),
        _ => {}
    }
    run.usage
}

/// One command while it is being described.
struct Run<'a> {
    /// Its folder follows flags such as `git -C`.
    site: Site<'a>,
    args: &'a [Arg],
    reading: &'a Reading,
    marks: u32,
    usage: Usage,
    /// An interpreter has been given code or a script, so it won't read its input for that.
    has_code: bool,
}

impl<'a> Run<'a> {
    fn unknown_program(&mut self, program: &Arg) {
        if program.value.is_downloaded() {
            self.guard(Guard::RemoteCode, &program.span, remote_code_reason(), None);
        }
        let reason = "The program's name is only known at run time. Write it out.";
        self.opaque(&program.span, reason);
    }

    fn program(&mut self, program: &Arg) {
        let special = self.reading.traits().filter_map(|it| it.special).last();
        if special == Some(Special::Find) {
            self.find();
        } else {
            self.weigh();
            self.flag_values();
            match special {
                Some(special) => self.special(special),
                None => self.operands(),
            }
            self.interpreter();
            self.git();
        }
        self.printed_secrets();
        let folder = program.text().rsplit_once('/').map(|(folder, _)| folder);
        if folder.is_some_and(|folder| !SYSTEM_FOLDERS.contains(&folder)) {
            self.script(program);
            self.command().nature = Nature::RunsCode;
            self.usage.output = None;
        } else if self.site.is_captured && self.usage.output.is_none() {
            self.usage.output = self.output();
        }
        self.usage.is_builtin = folder.is_none() && self.is(Mark::Builtin);
        self.usage
            .inner
            .iter_mut()
            .for_each(|it| it.shares_shell &= folder.is_none());
        // In another folder, the same words run another project's code.
        let is_at_start = self.site.folder.as_deref() == Some(self.site.around.cwd);
        if self.command().nature == Nature::RunsCode && !is_at_start {
            self.access(&self.here(), Mode::List, Reach::Itself);
        }
    }

    fn special(&mut self, special: Special) {
        match special {
            Special::Find => {}
            Special::Fd => self.fd(),
            Special::Xargs => self.xargs(),
            Special::Env => self.env(),
            Special::Shell => self.shell(),
            Special::Copy | Special::Move | Special::Link => self.transfer(special),
            Special::Tar => self.tar(),
            Special::Dd => self.dd(),
            Special::Chmod => self.chmod(),
            Special::Download => self.download(),
            Special::Checkout => self.checkout(),
            Special::GitConfig => self.git_config(),
            Special::Ps => self.ps(),
            Special::Date => self.date(),
            Special::Touch => self
                .operand_args()
                .into_iter()
                .for_each(|it| self.apply(Role::Write, it)),
            Special::Restore => self.restore(),
            Special::Ssh => self.ssh(),
            Special::Httpie => self.httpie(),
            Special::Make => self.make(),
            Special::Named => {
                self.has_code = true;
                self.operands();
            }
            Special::AfterSeparator => {
                let start = self.reading.separator.map(|index| index + 1);
                start
                    .into_iter()
                    .for_each(|start| self.wrapped(start, true));
            }
        }
    }

    /// Settles the nature: a flag's replaces the entry's, and of several flags the strictest counts.
    fn weigh(&mut self) {
        let reading = self.reading;
        let usual = reading
            .spec()
            .and_then(|it| it.traits.nature)
            .unwrap_or_default();
        let natures = reading.traits().skip(1).filter_map(|it| it.nature);
        self.command().nature = natures.max().unwrap_or(usual);
        self.command().remote = reading
            .traits()
            .map(|it| it.remote)
            .max()
            .unwrap_or_default();
        self.command().interactive = self.is(Mark::Interactive);
        if let Some(caution) = reading
            .traits()
            .take(1)
            .chain(self.bare())
            .find_map(|it| it.caution)
        {
            self.caution(caution, &self.span());
        }
        for given in &reading.flags {
            self.weigh_flag(given, usual);
        }
        if !self.is(Mark::Open) && self.command().nature <= Nature::LocalGit {
            let is_open = |index: &&usize| **index < reading.flags_end && !self.is_wrapper();
            let operands = reading
                .operands
                .iter()
                .filter(is_open)
                .filter_map(|it| self.args.get(*it));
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
                let text = arg.text();
                self.unusual(format!(
                    "`{text}` could turn out to be a flag. Put `--` before it, or write it out."
                ));
            }
        }
    }

    fn bare(&self) -> Option<&'static crate::table::Traits> {
        self.reading
            .spec()?
            .bare
            .as_ref()
            .filter(|_| self.reading.operands.is_empty())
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
    fn is_wrapper(&self) -> bool {
        let is_inert = self.reading.spec().and_then(|it| it.traits.nature) == Some(Nature::Inert);
        let runs = |it: &crate::table::Slot| it.role == crate::table::Role::Command;
        is_inert && self.reading.slots().iter().any(runs)
    }

    fn is(&self, mark: Mark) -> bool {
        self.marks & mark.bit() != 0
    }

    fn command(&mut self) -> &mut Command {
        &mut self.usage.entry.command
    }

    fn span(&self) -> Span {
        self.usage.entry.command.span.clone()
    }

    /// The working folder, as if the command had named it.
    fn here(&self) -> Arg {
        Arg::new(".".into(), "", &self.span())
    }

    fn operand_args(&self) -> Vec<&'a Arg> {
        let args = self.args;
        self.reading
            .operands
            .iter()
            .filter_map(|index| args.get(*index))
            .collect()
    }

    fn value(&self, given: &Given) -> Option<Arg> {
        let (index, offset) = given.value?;
        let arg = self.args.get(index)?;
        Some(if offset == 0 {
            arg.clone()
        } else {
            arg.with(arg.value.after(offset))
        })
    }

    fn value_of(&self, flag: &str) -> Option<Arg> {
        self.value(self.reading.given(flag)?)
    }

    fn access(&mut self, arg: &Arg, mode: Mode, reach: Reach) {
        self.site
            .access(arg, mode, reach, &mut self.usage.entry.accesses);
    }

    fn raise(&mut self, nature: Nature) {
        self.command().nature = self.command().nature.max(nature);
    }

    fn limit_reuse(&mut self, reuse: Reuse) {
        self.command().reuse = self.command().reuse.max(reuse);
    }

    /// Takes the command out of what a preset allows.
    fn unusual(&mut self, note: impl Into<String>) {
        self.raise(Nature::Other);
        self.limit_reuse(Reuse::Exact);
        self.command().note.get_or_insert_with(|| note.into());
    }

    fn doubt(&mut self, name: &str, value: Option<&str>) {
        self.raise(Nature::Other);
        self.command().doubts.push(Doubt {
            name: name.to_owned(),
            value: value.map(str::to_owned),
            reason: format!(
                "`{name}` can make the program run something else. Leave it out if you can."
            ),
        });
    }

    fn guard(&mut self, guard: Guard, span: &Span, reason: String, name: Option<&str>) {
        self.usage.guard(guard, span, reason, name);
    }

    fn opaque(&mut self, span: &Span, reason: impl Into<String>) {
        self.limit_reuse(Reuse::Never);
        self.guard(Guard::Opaque, span, reason.into(), None);
    }

    fn run(&mut self, task: Task) -> &mut Inner {
        self.usage.inner.push_mut(Inner {
            task,
            folder: self.site.folder.clone(),
            settings: Vec::new(),
            input: None,
            is_launched: false,
            shares_shell: false,
            passes_output: false,
        })
    }

    /// The program hands `code` to a shell.
    fn run_code(&mut self, code: Arg) -> &mut Inner {
        let arguments = vec![Value::any().several()];
        self.run(Task::Script { code, arguments })
    }
}

impl Usage {
    fn guard(&mut self, guard: Guard, span: &Span, reason: String, name: Option<&str>) {
        self.entry.findings.push(Finding {
            guard,
            reason,
            name: name.map(str::to_owned),
            command: None,
            span: span.clone(),
        });
    }

    /// Takes in the variables that are set for the command, and those that the line has exported.
    pub(crate) fn inherit(
        &mut self,
        settings: &[Setting],
        exported: &[Setting],
        in_shell: bool,
        declared: &Declarations,
    ) {
        let command = &mut self.entry.command;
        let pair = |it: &Setting| (it.name.clone(), it.value.known().map(str::to_owned));
        command.environment = exported.iter().chain(settings).map(pair).collect();
        let skips_hooks = |(name, _): &(String, _)| environment::skips_hooks(name);
        let is_hooked = command
            .words
            .iter()
            .take(2)
            .map(|it| it.text.as_str())
            .eq(["git", "commit"])
            || command
                .words
                .iter()
                .take(2)
                .map(|it| it.text.as_str())
                .eq(["git", "push"]);
        let skipped = is_hooked && command.environment.iter().any(skips_hooks);
        // A wrapper leaves the doubts to its command. A shell acts on variables itself.
        let passes_on = matches!(
            self.inner.as_slice(),
            [Inner {
                task: Task::Command(_),
                ..
            }]
        );
        if command.nature != Nature::Inert || !(passes_on || self.is_builtin && in_shell) {
            let doubts = settings
                .iter()
                .filter_map(|it| environment::doubt(&it.name, &it.value, declared));
            command.doubts.extend(doubts);
        }
        if command.nature == Nature::Inert && !command.doubts.is_empty() {
            command.nature = Nature::Other;
        }
        if skipped {
            let (guard, reason) = cautions::explain(Caution::NoVerify);
            self.guard(guard, &self.entry.command.span.clone(), reason, None);
        }
    }

    /// The launcher's rule stands for this command. Denies, files and guards still count.
    pub(crate) fn launched(&mut self) {
        let command = &mut self.entry.command;
        let environment = &command.environment;
        command
            .doubts
            .retain(|doubt| environment.iter().all(|(name, _)| *name != doubt.name));
        if command.doubts.is_empty() && command.reuse != Reuse::Never {
            command.nature = Nature::Inert;
        }
    }
}
