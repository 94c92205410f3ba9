//! What is known of a command's output, for `$(…)` and pipes.

use std::path::Path;

use super::Run;
use crate::analysis::{Mode, Place, Reach};
use crate::command::Nature;
use crate::filter::Filter;
use crate::table::{Mark, Prints, Role};
use crate::value::{Arg, Found, Shape, Value};

impl Run<'_> {
    pub(super) fn output(&self) -> Option<Value> {
        let is_understood = self.usage.entry.command.nature <= Nature::Edits
            && self.reading.flags.iter().all(|it| it.stranger.is_none());
        let kinds = || self.reading.traits().filter_map(|it| it.prints);
        let prints = kinds()
            .last()
            .filter(|_| is_understood && kinds().skip(1).all(|it| it != Prints::Other))?;
        let operands = self.operand_args();
        if self.args.iter().any(|it| it.value.spills())
            || operands.iter().any(|it| it.may_be_flag()) && prints != Prints::Files
        {
            return None;
        }
        let has_files = self
            .reading
            .roles()
            .iter()
            .any(|(_, role)| !matches!(role, Role::Text));
        let line = |text: &str| Some(Value::Known(format!("{text}\n")));
        let only = match operands.as_slice() {
            [only] if self.reading.flags.is_empty() => only.known(),
            _ => None,
        };
        match prints {
            Prints::Other => None,
            Prints::Integer => self.integer(&operands),
            Prints::Token => self.token(),
            Prints::Lines => self.lines().filter(|_| !has_files),
            Prints::Files => self.files(),
            Prints::Tracked => self.tracked(),
            Prints::Arguments => {
                let words: Option<Vec<&str>> = self.args.iter().skip(1).map(Arg::known).collect();
                let text = words?.join(" ");
                line(&text).filter(|_| !text.contains('\\') && !text.starts_with('-'))
            }
            Prints::Folder => line(self.site.folder.as_ref()?.to_str()?),
            Prints::Top => {
                let repository = self
                    .site
                    .repository()
                    .filter(|it| !it.is_planted && operands.is_empty())?;
                let is_own = self.site.around.cwd.starts_with(&repository.top)
                    && self.reading.flags.len() == 1;
                line(repository.top.to_str()?).filter(|_| is_own)
            }
            Prints::Parent => {
                let (parent, _) = only?
                    .trim_end_matches('/')
                    .rsplit_once('/')
                    .unwrap_or((".", ""));
                line(parent.trim_end_matches('/'))
                    .filter(|_| !parent.trim_matches('/').is_empty() && only != Some("/"))
            }
            Prints::Name => line(Path::new(only?).file_name()?.to_str()?)
                .filter(|_| only.is_some_and(|it| !it.ends_with('.'))),
            Prints::Temporary => {
                let folder = self.site.around.temp.unwrap_or(Path::new("/tmp"));
                line(folder.join("tmp.XXXXXXXXXX").to_str()?).filter(|_| operands.is_empty())
            }
        }
    }

    /// `wc` and `grep -c` print a file's name too, and `date` prints what its format says.
    fn integer(&self, operands: &[&Arg]) -> Option<Value> {
        let is_plain = match self.reading.program()?.name() {
            "wc" => operands.is_empty(),
            "grep" | "rg" => {
                operands.len() <= 2
                    && !self.is(Mark::Recursive)
                    && self.usage.entry.accesses.len() <= 1
                    && !operands.iter().any(|it| it.value.splits())
            }
            "date" => matches!(operands, [format] if format.is("+%s") || format.is("+%s%N")),
            "seq" | "expr" => operands
                .iter()
                .all(|it| it.value.is_integer() || it.is("+") || it.is("*") || it.is("/")),
            _ => true,
        };
        if self.reading.program()?.name() == "date" && !is_plain {
            let is_digits = |format: &str| {
                format.starts_with("+%")
                    && format.split('%').skip(1).all(|it| {
                        it.starts_with(['Y', 'm', 'd', 'H', 'M', 'S', 'F', 'y'])
                            && it.chars().skip(1).all(|c| "-_T".contains(c))
                    })
            };
            return matches!(operands, [format] if format.known().is_some_and(is_digits))
                .then(|| Value::of(Shape::Token));
        }
        is_plain.then(|| Value::of(Shape::Integer))
    }

    /// Git prints hashes or names of branches, unless a format says otherwise.
    fn token(&self) -> Option<Value> {
        let formats = self.reading.flags.iter().filter(|it| it.is("--format"));
        let is_hash = |it: Arg| {
            matches!(
                it.known().map(|it| it
                    .trim_start_matches("tformat:")
                    .trim_start_matches("format:")),
                Some("%H" | "%h")
            )
        };
        let is_plain = formats
            .into_iter()
            .all(|it| self.value(it).is_some_and(is_hash));
        // `git rev-parse` echoes what it doesn't know.
        let echoes = self.reading.separator.is_some()
            && self.reading.program()?.name() == "rev-parse"
            || self
                .operand_args()
                .iter()
                .any(|it| it.value.sample().contains([' ', '\n', '\t', '*', '?', '[']));
        (is_plain && !echoes).then(|| Value::of(Shape::Token))
    }

    /// A filter passes on some of its input's lines.
    fn lines(&self) -> Option<Value> {
        let input = self.site.input.value()?;
        match input.shape() {
            None if self.args.len() == 1 && self.reading.program()?.name() == "cat" => {
                Some(input.clone())
            }
            Some(Shape::Paths(found)) if found.null_ended => None,
            Some(Shape::Paths(_) | Shape::Integer | Shape::Token) => Some(input.clone()),
            _ => None,
        }
    }

    /// The names of some of the files that the command reads or lists.
    fn files(&self) -> Option<Value> {
        let mut found = Found {
            folder: self.site.folder.clone(),
            null_ended: self.is(Mark::Null),
            ..Found::default()
        };
        let mut filters = Vec::new();
        for access in &self.usage.entry.accesses {
            let Place::Known(path) = &access.place else {
                return None;
            };
            found.files_only = access.mode == Mode::Read;
            found.unprefixed |= Some(path.as_path()) == self.site.folder.as_deref();
            match &access.reach {
                Reach::Beneath(filter) => filters.push(filter.clone()),
                // `ls dir` prints names that don't start with `dir`.
                _ if access.mode == Mode::List
                    && !found.unprefixed
                    && (self.site.is_folder(path)
                        || self.site.history.is_disturbed
                        || self.site.history.has_written(path)) =>
                {
                    return None;
                }
                _ if access.mode == Mode::List => filters.push(Filter {
                    skipped_folders: vec!["*".to_owned()],
                    skips_hidden: !self.is(Mark::Hidden),
                    opens_links: true,
                    ..Filter::default()
                }),
                _ => {}
            }
            found.roots.push(path.clone());
        }
        filters.dedup();
        let is_plain = self
            .operand_args()
            .iter()
            .skip(usize::from(found.files_only))
            .all(|it| {
                !it.value.sample().contains([' ', '\n', '\t']) && !it.text().starts_with('-')
            });
        found.filter = filters.pop().unwrap_or_default();
        (filters.is_empty() && is_plain && !found.roots.is_empty()).then(|| found.into())
    }

    /// The files that git tracks. It prints some paths from the top of the repository.
    fn tracked(&self) -> Option<Value> {
        let top = self.site.repository()?.top;
        let is_at_top = self.site.folder.as_deref() == Some(&top);
        let is_relative = self.reading.program()?.name() == "ls-files";
        let operands = self.operand_args();
        let ending = |it: &&Arg| {
            it.known()
                .filter(|it| it.starts_with("*.") && !it.contains('/'))
                .map(str::to_owned)
        };
        let names: Option<Vec<String>> = operands.iter().map(ending).collect();
        let found = Found {
            folder: self.site.folder.clone(),
            roots: vec![top],
            filter: Filter {
                names: names.unwrap_or_default(),
                skipped_folders: vec![".git".to_owned()],
                skips_ignored: !self.is(Mark::Ignored),
                opens_links: true,
                ..Filter::default()
            },
            files_only: true,
            unprefixed: true,
            null_ended: self.is(Mark::Null),
        };
        (is_at_top || is_relative).then(|| found.into())
    }
}
