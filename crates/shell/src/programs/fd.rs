//! `fd`: which paths it lists, and what it runs for them.

use super::find::any_case;
use super::wrappers::fill;
use super::{Run, Task};
use crate::arg::{Arg, Input};
use crate::filter::Filter;
use crate::table::{Mark, Role};
use crate::value::{Found, Value};

impl Run<'_> {
    pub(super) fn fd(&mut self) {
        let start = self
            .reading
            .given("-x")
            .or(self.reading.given("-X"))
            .map(|it| it.word);
        let (own, command): (Vec<usize>, _) = self
            .reading
            .operands
            .iter()
            .partition(|it| start.is_none_or(|start| **it < start));
        let (args, here) = (self.args, self.here());
        let extra: Vec<Arg> = self
            .reading
            .flags
            .iter()
            .filter(|it| it.is("--search-path"))
            .filter_map(|it| self.value(it))
            .collect();
        let mut roots: Vec<&Arg> = own
            .iter()
            .skip(1)
            .filter_map(|it| args.get(*it))
            .chain(&extra)
            .collect();
        roots.extend(roots.is_empty().then_some(&here));
        let endings = self
            .reading
            .flags
            .iter()
            .filter(|it| it.is("-e"))
            .map(|it| self.value(it));
        let endings: Option<Vec<String>> = endings
            .map(|it| {
                Some(any_case(&format!(
                    "*.{}",
                    it?.known()?.trim_start_matches('.')
                )))
            })
            .collect();
        let filter = self.filter();
        let found = self
            .listed(roots.into_iter())
            .filter(|_| !self.reading.has("--format"))
            .map(|found| Found {
                filter: Filter {
                    names: endings.unwrap_or_default(),
                    opens_links: true,
                    ..filter
                },
                unprefixed: start.is_none(),
                null_ended: self.is(Mark::Null) && start.is_none(),
                ..found
            });
        let paths = found.map_or_else(Value::any, Value::from);
        if start.is_none() {
            self.usage.output = Some(paths);
            return;
        }
        let mut words: Vec<Arg> = command
            .iter()
            .filter_map(|it| args.get(*it))
            .cloned()
            .collect();
        if let Some(end) = words
            .iter()
            .find(|it| it.is(";"))
            .filter(|_| !words.last().is_some_and(|it| it.is(";")))
        {
            self.opaque(&end.span.clone(), "Put the command that `fd` runs last.");
        }
        words.retain(|it| !it.is(";"));
        if !words.iter().any(|it| it.text().contains('{')) {
            words.push(here.with("{}".into()));
        }
        for mark in ["{/}", "{//}", "{.}", "{/.}"] {
            words
                .iter_mut()
                .for_each(|word| fill(word, mark, &Value::any()));
        }
        words
            .iter_mut()
            .for_each(|word| fill(word, "{}", &paths.several()));
        self.run(Task::Command(words)).input = Some(Input::Data(Value::default()));
        let pattern = own.first().and_then(|it| args.get(*it));
        if let Some(spilling) = pattern.filter(|it| it.value.spills()) {
            self.apply(Role::List, spilling);
        }
    }
}
