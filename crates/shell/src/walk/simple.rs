//! One simple command: its assignments, its program, and whatever that runs in turn.

use std::rc::Rc;

use super::variables::{Assignment, is_assignment};
use super::world::{Outcome, World};
use super::{Scope, Walker, builtins};
use crate::command::{Command, Nature, Word as CommandWord};
use crate::environment;
use crate::programs::{self, Inner, Setting, Task};
use crate::report::Entry;
use crate::syntax::{Node, Origin, Part, RedirectKind, Simple, Span, Word};
use crate::value::{Arg, Value};

/// The words of a command, and what bash would look its name up as.
struct Call<'a> {
    args: &'a [Arg],
    span: &'a Span,
    /// The arguments of `export` and its like that are assignments.
    assignments: Vec<Assignment>,
    finds_functions: bool,
    finds_builtins: bool,
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, mut world: World, scope: &Scope) -> Outcome {
        let start = (!self.traps.is_empty()).then(|| world.clone());
        let count = simple
            .words
            .iter()
            .take_while(|word| is_assignment(word))
            .count();
        let (prefixes, words) = simple.words.split_at(count);
        let (args, assignments) = self.arguments(words, &mut world, scope);
        let mut inner = world.clone();
        let settings = self.prefixes(prefixes, args.is_empty(), &mut inner, scope);
        // Whether redirects see the assignments of a command without a name is left open by POSIX.
        if args.is_empty() && !simple.redirects.is_empty() {
            world.absorb(&inner);
        }
        let before = world.clone();
        let opened = self.redirects(&simple.redirects, &mut world, scope);
        if world != before {
            inner.absorb(&world);
        }
        let mut scope = opened.scope(scope);
        let call = Call {
            args: &args,
            span: &simple.span,
            assignments,
            finds_functions: true,
            finds_builtins: true,
        };
        let (mut outcome, index) = match args.first() {
            None => (Outcome::either(inner), None),
            Some(_) => {
                scope.settings.extend(settings.iter().cloned());
                self.command(call, inner, &scope)
            }
        };
        if let Some(program) = args.first().filter(|_| !settings.is_empty()) {
            // In POSIX mode an assignment outlasts a special builtin.
            let may_last = environment::is_listed(LASTING, program.text());
            outcome = outcome.map(|after| {
                for Setting { name, value } in &settings {
                    match world.get(name) {
                        _ if may_last || self.scalar(name, after) != *value => after.forget(name),
                        Some(old) => after.set(name, old.to_vec()),
                        None => drop(after.memory_mut().variables.remove(name)),
                    }
                }
            });
        }
        let outcome = opened.close(self, outcome, world, index);
        if start.is_some_and(|start| outcome.passed.iter().any(|after| *after != start)) {
            self.run_traps(&outcome.passed);
        }
        outcome
    }

    fn arguments(
        &mut self,
        words: &[Word],
        world: &mut World,
        scope: &Scope,
    ) -> (Vec<Arg>, Vec<Assignment>) {
        let first = words.first();
        let name = first.and_then(|word| word.parts.first());
        // `a[i]=x` assigns, and evaluates `i`.
        if let (
            Some(word),
            Some(Part::Text {
                text,
                quoted: false,
            }),
        ) = (first, name)
            && text
                .split_once('[')
                .is_some_and(|(name, _)| crate::syntax::is_name(name))
        {
            self.opaque(
                &word.span,
                "Bash evaluates an array's subscript as code. Append with `name+=(value)`.",
            );
        }
        let declares = matches!(first.map(|word| word.parts.as_slice()),
            Some([Part::Text { text, quoted: false }]) if builtins::is_declaration(text));
        let (mut args, mut assignments) = (Vec::with_capacity(words.len()), Vec::new());
        for word in words {
            if declares && is_assignment(word) {
                let assignment = self.assignment(word, world, scope);
                args.extend(assignment.iter().map(|it| it.arg.clone()));
                assignments.extend(assignment);
            } else {
                self.expand(word, world, scope, &mut args);
            }
        }
        (args, assignments)
    }

    /// Makes the assignments that come before a command, or that `last` if there is none.
    fn prefixes(
        &mut self,
        words: &[Word],
        last: bool,
        world: &mut World,
        scope: &Scope,
    ) -> Vec<Setting> {
        let mut settings = Vec::new();
        for word in words {
            let Some(Assignment { name, values, arg }) = self.assignment(word, world, scope) else {
                continue;
            };
            if last || environment::is_evaluated(&name) {
                self.assign(&name, values, &arg, world);
            } else {
                self.spend_on_memory(world);
                world.set(&name, values);
                let value = self.scalar(&name, world);
                settings.push(Setting { name, value });
            }
        }
        settings
    }

    /// Returns the command's index too, if it is reported.
    fn command(&mut self, call: Call<'_>, world: World, scope: &Scope) -> (Outcome, Option<usize>) {
        if !self.budget.enter() {
            return (Outcome::default(), None);
        }
        let name = call.args.first().and_then(Arg::known).unwrap_or_default();
        let function = world
            .memory
            .functions
            .get(name)
            .filter(|_| call.finds_functions);
        let result = if let Some(function) = function.map(|it| Rc::clone(&it.0)) {
            let args = call.args.iter().skip(1).map(|arg| arg.value.clone());
            (self.call(&function, args.collect(), world, scope), None)
        } else if call.finds_builtins && builtins::is_builtin(name) {
            let index = self.inert(call.args, call.span);
            (
                self.builtin(call.args, call.assignments, world, scope),
                Some(index),
            )
        } else {
            self.program(&call, world, scope)
        };
        self.budget.leave();
        result
    }

    fn inert(&mut self, args: &[Arg], span: &Span) -> usize {
        let command = Command {
            words: CommandWord::list(args, self.around.home),
            span: span.clone(),
            nature: Nature::Inert,
            ..Command::default()
        };
        self.report.entry(Entry {
            command,
            ..Entry::default()
        })
    }

    fn program(
        &mut self,
        call: &Call<'_>,
        mut world: World,
        scope: &Scope,
    ) -> (Outcome, Option<usize>) {
        if call.finds_builtins && call.args.first().is_some_and(|it| it.is("printf")) {
            self.printf(call.args, &mut world);
        }
        let mut usage = programs::describe(call.args, call.span, &self.site(&world, scope));
        let exported = world.memory.exported.iter().map(|name| Setting {
            name: name.clone(),
            value: self.scalar(name, &world),
        });
        let exported: Vec<Setting> = exported.collect();
        self.budget
            .spend_bytes((exported.len() + scope.settings.len()) * size_of::<Setting>());
        usage.inherit(
            &scope.settings,
            &exported,
            call.finds_builtins,
            self.around.declared,
        );
        if scope.is_launched {
            usage.launched();
        }
        let index = self.report.entry(usage.entry);
        let mut outcome = Outcome::either(world.clone()).printing(usage.output);
        for inner in usage.inner {
            let (shares_shell, passes_output) = (inner.shares_shell, inner.passes_output);
            let ran = self.inner(inner, &world, scope);
            if shares_shell {
                outcome = ran;
            } else if passes_output {
                // The wrapper may cut it short.
                outcome.output = ran.output.map(|it| {
                    if it.known().is_some() {
                        it.blurred()
                    } else {
                        it
                    }
                });
            }
        }
        (outcome, Some(index))
    }

    /// Runs what a program was told to run.
    fn inner(&mut self, inner: Inner, outer: &World, scope: &Scope) -> Outcome {
        let mut world = outer.clone();
        world.folder = inner.folder;
        let mut scope = scope.clone();
        scope.settings.extend(inner.settings);
        scope.input = inner.input.unwrap_or(scope.input);
        scope.is_launched |= inner.is_launched;
        match inner.task {
            Task::Command(args) => {
                let (Some(first), Some(last)) = (args.first(), args.last()) else {
                    return Outcome::either(world);
                };
                self.budget.spend_command();
                self.budget.spend_bytes(
                    args.iter()
                        .map(|it| it.text().len() + size_of::<Arg>())
                        .sum(),
                );
                let call = Call {
                    args: &args,
                    span: &(first.span.start..last.span.end.max(first.span.end)),
                    assignments: Vec::new(),
                    finds_functions: false,
                    finds_builtins: inner.shares_shell,
                };
                self.command(call, world, &scope).0
            }
            Task::Script { code, arguments } => {
                let Some(text) = code.known() else {
                    self.unknown_code(&code);
                    return Outcome::default();
                };
                let node = self.parse(text, Origin::Within(code.span.clone()));
                let shell = child_shell(&world, &scope.settings, arguments);
                let (calls, traps) = (
                    std::mem::take(&mut self.calls),
                    std::mem::take(&mut self.traps),
                );
                let output = self.subshell(&node, shell.into(), &scope);
                (self.calls, self.traps) = (calls, traps);
                Outcome::default().printing(output)
            }
        }
    }

    /// Whether the line is just `apply_patch <<'EOF'`, which the host presents again as a patch.
    pub(super) fn host_patch(&mut self, script: &Node) -> bool {
        let Node::Simple(Simple {
            words,
            redirects,
            span,
        }) = script
        else {
            return false;
        };
        let is_text = |word: &Word| word.parts.iter().all(|it| matches!(it, Part::Text { .. }));
        let ([name], [patch]) = (words.as_slice(), redirects.as_slice()) else {
            return false;
        };
        let is_patch = matches!(name.parts.as_slice(), [Part::Text { text, quoted: false }] if text == "apply_patch")
            && (patch.kind, patch.descriptor) == (RedirectKind::Heredoc, 0)
            && is_text(&patch.target);
        if is_patch {
            self.inert(&[Arg::new("apply_patch".into(), "", span)], span);
        }
        is_patch
    }
}

/// Builtins after which an assignment before them may last.
const LASTING: &str = ": . source eval exec export readonly set shift trap unset times break \
    continue return read declare typeset local";

/// The state that a new shell starts in.
fn child_shell(parent: &World, settings: &[Setting], arguments: Vec<Value>) -> World {
    let mut shell = World {
        folder: parent.folder.clone(),
        ..World::default()
    };
    // A variable may not be exported, and a wrapper such as `env -i` may drop it.
    for (name, values) in &parent.memory.variables {
        let first = values.first().cloned().unwrap_or_default();
        if name != "IFS" {
            shell.set(name, vec![first.blurred()]);
        }
    }
    for setting in settings.iter().filter(|it| it.name != "IFS") {
        shell.set(&setting.name, vec![setting.value.merged(&Value::default())]);
    }
    shell
        .memory_mut()
        .exported
        .clone_from(&parent.memory.exported);
    let mut arguments = arguments.into_iter();
    let name = arguments.next().unwrap_or_else(Value::any);
    let rest = name
        .splits()
        .then(|| name.clone())
        .into_iter()
        .chain(arguments);
    shell.set("@", rest.collect());
    shell.set("$0", vec![name]);
    shell
}
