//! Finds where a jq filter reads the environment or a file.

use super::Run;
use crate::analysis::{Mode, Reach};
use crate::arg::Arg;
use crate::value::{Shape, Value};

impl Run<'_> {
    /// `env` and `$ENV` in a jq filter, which `gh --jq` and `yq` know too.
    pub(super) fn jq(&mut self, filter: &Arg) {
        if filter.value.shape().is_some_and(|it| *it == Shape::Any)
            && filter.value.prefix().is_empty()
        {
            self.unusual("The filter is only known at run time, and could read the environment.");
        }
        let code = outside_strings(filter.value.sample());
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut rest = code.as_str();
        while let Some(start) = rest.find(is_name) {
            let (before, from) = rest.split_at(start);
            let (word, after) = from.split_at(from.find(|c| !is_name(c)).unwrap_or(from.len()));
            rest = after;
            let is_key = before.ends_with('.') && !before.ends_with("..")
                || after.starts_with(':') && !before.ends_with('$');
            let name = after
                .strip_prefix(['.', '('])
                .map(|it| it.split(|c| !is_name(c)).next().unwrap_or_default());
            match word {
                _ if is_key => {}
                "ENV" if before.ends_with('$') => self.printed_variable(name, filter),
                _ if before.ends_with('$') => {}
                "env" | "strenv" | "envsubst" => self.printed_variable(name, filter),
                "import" | "include" | "eval" | "system" => {
                    self.unusual(format!("`{word}` in the filter runs code from elsewhere."))
                }
                _ if word.starts_with("load") || word.starts_with("strload") => {
                    self.access(&filter.with(Value::any()), Mode::Read, Reach::Itself);
                }
                _ => {}
            }
        }
    }
}

/// A jq filter without the text of its strings. What they interpolate stays.
fn outside_strings(filter: &str) -> String {
    // A quote in a comment would turn code and strings inside out.
    let (mut code, mut in_string, mut interpolations) = (String::new(), false, Vec::new());
    let mut chars = filter.chars();
    while let Some(c) = chars.next() {
        match (in_string, c) {
            (false, '#') => return filter.to_owned(),
            (true, '\\') if chars.next() == Some('(') => {
                interpolations.push(0_usize);
                in_string = false;
            }
            (_, '"') => in_string = !in_string,
            (true, _) => continue,
            (false, '(' | ')') => match interpolations.last_mut() {
                Some(depth) if c == '(' => *depth += 1,
                Some(0) => in_string = interpolations.pop().is_some(),
                Some(depth) => *depth -= 1,
                None => {}
            },
            (false, _) => {}
        }
        code.push(if c == '\\' { ' ' } else { c });
    }
    code
}
