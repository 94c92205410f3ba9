//! The states that the shell could be in at one point of a line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use crate::limits::WORLDS;
use crate::syntax::Function;
use crate::value::Value;

/// One state of the shell.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct World {
    /// The working folder, if known.
    pub(super) folder: Option<Rc<Path>>,
    pub(super) memory: Rc<Memory>,
}

/// With `Eq`, two worlds that share their memory are compared without a look at it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Memory {
    /// Every variable is a list. `@` holds the positional parameters.
    pub(super) variables: BTreeMap<String, Rc<[Value]>>,
    pub(super) arrays: BTreeSet<String>,
    pub(super) exported: BTreeSet<String>,
    /// An assignment to these fails, and may or may not end the line.
    pub(super) read_only: BTreeSet<String>,
    pub(super) functions: BTreeMap<String, Defined>,
    /// The folder that `cd -` goes to.
    pub(super) previous_folder: Option<Rc<Path>>,
    pub(super) folder_stack: Vec<Option<Rc<Path>>>,
    /// A shell option has changed what globs match.
    pub(super) has_odd_globs: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Defined(pub(super) Rc<Function>);

impl PartialEq for Defined {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Defined {}

impl World {
    pub(super) fn memory_mut(&mut self) -> &mut Memory {
        Rc::make_mut(&mut self.memory)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Rc<[Value]>> {
        self.memory.variables.get(name)
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<Value>) {
        let values = match self.memory.read_only.contains(name) {
            true => vec![Value::any().several()],
            false => values,
        };
        let variables = &mut self.memory_mut().variables;
        variables.insert(name.to_owned(), values.into());
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.set(name, vec![Value::any().several()]);
    }

    /// Makes this world stand for `other` too. Their functions must be the same.
    pub(super) fn absorb(&mut self, other: &Self) {
        if self.folder != other.folder {
            self.folder = None;
        }
        if self.memory == other.memory {
            return;
        }
        let (own, other) = (self.memory_mut(), &other.memory);
        for name in other.variables.keys() {
            let unset = || [Value::any().several()].into();
            own.variables.entry(name.clone()).or_insert_with(unset);
        }
        for (name, values) in &mut own.variables {
            match (&**values, other.variables.get(name).map(|it| &**it)) {
                (own, Some(theirs)) if own == theirs => {}
                ([own], Some([theirs])) => *values = [own.merged(theirs)].into(),
                (own, theirs) => {
                    let all = own.iter().chain(theirs.unwrap_or_default());
                    *values = [Value::any_of(all)].into();
                }
            }
        }
        own.arrays.extend(other.arrays.iter().cloned());
        own.exported.extend(other.exported.iter().cloned());
        own.read_only.extend(other.read_only.iter().cloned());
        own.has_odd_globs |= other.has_odd_globs;
        if own.previous_folder != other.previous_folder {
            own.previous_folder = None;
        }
        if own.folder_stack != other.folder_stack {
            own.folder_stack = vec![None];
        }
    }
}

/// The states that the shell could be in. Empty means that the point can't be reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Worlds(Vec<World>);

impl Worlds {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Worlds with different functions can't be merged. Once overfull, some have been dropped.
    pub(super) fn is_overfull(&self) -> bool {
        self.0.len() > 2 * WORLDS
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &World> {
        self.0.iter()
    }

    pub(super) fn add(&mut self, world: World) {
        if self.is_overfull() || self.0.contains(&world) {
            return;
        }
        self.0.push(world);
        if self.0.len() > WORLDS {
            self.merge(true);
        }
        if self.0.len() > WORLDS {
            self.merge(false);
        }
    }

    pub(super) fn join(mut self, other: Self) -> Self {
        if self.is_empty() {
            return other;
        }
        other.into_iter().for_each(|world| self.add(world));
        self
    }

    /// Trades what is known for fewer worlds.
    pub(super) fn merge(&mut self, keeps_folders: bool) {
        for world in std::mem::take(&mut self.0) {
            let is_alike = |kept: &&mut World| {
                kept.memory.functions == world.memory.functions
                    && (!keeps_folders || kept.folder == world.folder)
            };
            match self.0.iter_mut().find(is_alike) {
                Some(kept) => kept.absorb(&world),
                None => self.0.push(world),
            }
        }
    }

    pub(super) fn map(self, mut change: impl FnMut(&mut World)) -> Self {
        let mut changed = Self::default();
        for mut world in self {
            change(&mut world);
            changed.add(world);
        }
        changed
    }
}

impl From<World> for Worlds {
    fn from(world: World) -> Self {
        Self(vec![world])
    }
}

impl IntoIterator for Worlds {
    type Item = World;
    type IntoIter = std::vec::IntoIter<World>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// What a command leaves behind.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub(super) passed: Worlds,
    pub(super) failed: Worlds,
    /// What it prints, if anything is known of that.
    pub(super) output: Option<Value>,
}

impl Outcome {
    /// The command may pass or fail in each of these worlds.
    pub(super) fn either(worlds: impl Into<Worlds>) -> Self {
        let worlds = worlds.into();
        Self {
            passed: worlds.clone(),
            failed: worlds,
            output: None,
        }
    }

    pub(super) fn printing(self, output: Option<Value>) -> Self {
        Self { output, ..self }
    }

    pub(super) fn worlds(self) -> Worlds {
        self.passed.join(self.failed)
    }

    /// Either this outcome or the other.
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            output: match (self.output, other.output) {
                (Some(own), Some(other)) => Some(own.merged(&other)),
                (own, other) => own.or(other).as_ref().map(Value::blurred),
            },
            passed: self.passed.join(other.passed),
            failed: self.failed.join(other.failed),
        }
    }

    pub(super) fn map(self, mut change: impl FnMut(&mut World)) -> Self {
        Self {
            passed: self.passed.map(&mut change),
            failed: self.failed.map(&mut change),
            output: self.output,
        }
    }
}
