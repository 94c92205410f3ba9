//! `read`, `mapfile` and `readarray`.

use super::world::World;
use super::{Scope, Walker};
use crate::arg::Arg;
use crate::value::{Shape, Value};

#[derive(Default)]
struct Options {
    letters: String,
    names: Vec<Arg>,
    is_null_ended: bool,
}

impl Walker<'_> {
    pub(super) fn read(&mut self, program: &Arg, args: &[Arg], world: &mut World, scope: &Scope) {
        let is_read = program.is("read");
        let mut options = self.read_options(args, if is_read { "adinNptu" } else { "dnOsuCc" });
        if options.names.is_empty() {
            options
                .names
                .push(program.with(if is_read { "REPLY" } else { "MAPFILE" }.into()));
        }
        let input = scope.input.value().cloned().unwrap_or_else(Value::any);
        let separators = world.get("IFS").and_then(|it| it.first()).cloned();
        let mut first = is_read
            .then(|| first_field(&input, &options, separators.as_ref()))
            .flatten();
        for arg in &options.names {
            let value = first.take().unwrap_or_else(|| input.blurred());
            let Some(name) = self.variable_name(arg) else {
                continue;
            };
            self.assign_scalar(name, &arg.with(value.clone()), world);
            if !is_read || options.letters.contains('a') {
                world.set(name, vec![value.several()]);
                world.memory_mut().arrays.insert(name.to_owned());
            }
        }
    }

    /// `valued` are the letters of the flags that take a value.
    fn read_options(&mut self, args: &[Arg], valued: &str) -> Options {
        let mut options = Options::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let Some(letters) = arg.known().and_then(|it| it.strip_prefix('-')) else {
                options.names.extend([arg].into_iter().chain(args).cloned());
                break;
            };
            let end = letters.find(|c| valued.contains(c)).map(|at| at + 1);
            options.letters += letters
                .get(..end.unwrap_or(letters.len()))
                .unwrap_or_default();
            let value = match end {
                Some(end) if end < letters.len() => Some(arg.with(arg.value.after(end + 1))),
                Some(_) => args.next().cloned(),
                None => None,
            };
            match (options.letters.chars().last(), value) {
                (Some('a'), Some(name)) => options.names.push(name),
                (_, Some(value)) if value.value.spills() => options.names.push(value),
                (Some('d'), Some(end)) => options.is_null_ended = end.is(""),
                (Some('C'), Some(code)) => {
                    self.opaque(&code.span, "This callback runs with data as code.")
                }
                _ => {}
            }
        }
        options
    }
}

/// What the first variable gets, if more is known of that than of any text.
fn first_field(input: &Value, options: &Options, separators: Option<&Value>) -> Option<Value> {
    let is_by_line = !options.letters.contains('d');
    let is_whole = options.names.len() == 1 && separators.is_none_or(|it| it.known() == Some(""));
    if options.letters.contains(['a', 'n', 'N', 'u', 't']) {
        return None;
    }
    match input.shape()? {
        Shape::NumberedLines
            if is_by_line && options.names.len() > 1 && separators?.known() == Some(":") =>
        {
            Some(Value::of(Shape::Integer))
        }
        Shape::Paths(found) if found.null_ended => {
            (is_whole && options.is_null_ended).then(|| input.as_line())
        }
        Shape::Paths(_) | Shape::Integer | Shape::Token => {
            (is_whole && is_by_line).then(|| input.as_line())
        }
        _ => None,
    }
}
