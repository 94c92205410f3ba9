//! What git's operands name: revisions, paths and refs.

use super::Run;
use crate::analysis::{Mode, Reach};
use crate::arg::Arg;
use crate::command::Reuse;
use crate::filter::{Filter, is_sweeping};
use crate::table::{Caution, Mark, Role, file_name};

const GLOB_SYNTAX: [char; 5] = ['*', '?', '[', ']', '\\'];

fn is_exclusion(pathspec: &str) -> bool {
    [":!", ":^", ":(exclude"]
        .iter()
        .any(|it| pathspec.starts_with(it))
}

impl Run<'_> {
    fn is_past_separator(&self, arg: &Arg) -> bool {
        let separator = self
            .reading
            .separator
            .and_then(|index| self.args.get(index));
        separator.is_some_and(|it| it.span.start <= arg.span.start)
    }

    /// A revision, `revision:path`, or a path.
    pub(super) fn revision(&mut self, arg: &Arg) {
        let named = arg.value.sample().rsplit_once(':').map(|(_, path)| path);
        let is_path = |text: &&str| {
            text.starts_with(['/', '.']) && !text.starts_with("..")
                || text.contains("../")
                || self.site.exists(text)
        };
        if self.compares_folders() && (arg.known().is_some() || self.is_past_separator(arg)) {
            self.access(arg, Mode::Read, Reach::Tree);
        } else if self.is_past_separator(arg) || arg.value.found().is_some() {
            self.pathspec(arg, Mode::Read);
        } else if let Some(path) = named.filter(|it| !it.is_empty() && !it.starts_with('/')) {
            let is_relative = path.starts_with("./") || path.starts_with("../");
            let top = self.site.repository().filter(|_| !is_relative);
            let path = top.map_or_else(|| path.into(), |it| it.top.join(path));
            self.access(
                &arg.with(path.to_string_lossy().as_ref().into()),
                Mode::Read,
                Reach::Itself,
            );
        } else if arg.known().filter(is_path).is_some() {
            self.access(arg, Mode::Read, Reach::Itself);
        } else if arg.known().is_some_and(|it| it.contains(['*', '?'])) {
            self.pathspec(arg, Mode::Read);
        }
    }

    /// Given two paths of which one is outside the repository, `git diff` compares all beneath
    /// them.
    fn compares_folders(&self) -> bool {
        let is_diff = self.reading.program().is_some_and(|it| it.name() == "diff");
        if !is_diff || self.reading.operands.len() != 2 {
            return false;
        }
        let operands = self.operand_args();
        let leaves =
            |arg: &&Arg| arg.text().starts_with('/') || arg.text().split('/').any(|it| it == "..");
        let paths = || {
            operands
                .iter()
                .copied()
                .filter(leaves)
                .filter_map(|it| self.site.path(it.text()))
        };
        self.site.repository().is_none_or(|repository| {
            paths().any(|it| !it.starts_with(&repository.top) || it.iter().any(|name| name == ".."))
        })
    }

    /// A path, or a glob that git matches at any depth.
    pub(super) fn pathspec(&mut self, arg: &Arg, mode: Mode) {
        let text = arg.value.prefix();
        if is_exclusion(text) {
            return;
        }
        let plain = text
            .strip_prefix(":(")
            .and_then(|it| it.split_once(')'))
            .map(|it| it.1);
        let plain = plain.or(text.strip_prefix(":/")).unwrap_or(text);
        match plain
            .find(['*', '?', '['])
            .filter(|_| arg.known().is_some())
        {
            Some(at) => {
                let (fixed, _) = plain.split_at(at);
                let name = file_name(plain);
                let filter = Filter {
                    names: vec![
                        if fixed.len() + name.len() > plain.len() || name.starts_with('*') {
                            name.to_owned()
                        } else {
                            format!("*{name}")
                        },
                    ],
                    skips_ignored: true,
                    ..Filter::default()
                };
                let folder = arg.with(fixed.rsplit_once('/').map_or(".", |it| it.0).into());
                let is_broad = is_sweeping(name) && mode == Mode::Read;
                self.access(
                    &folder,
                    mode,
                    if is_broad {
                        Reach::Itself
                    } else {
                        Reach::Beneath(filter)
                    },
                );
            }
            None if plain.len() < text.len() => self.access(
                &arg.with(arg.value.after(text.len() - plain.len())),
                mode,
                Reach::Itself,
            ),
            None => self.access(arg, mode, Reach::Itself),
        }
    }

    /// `git add` and `git stash -u` take in new files, which git will then show on request.
    pub(super) fn new_files(&mut self) {
        let takes_ignored = self.is(Mark::Ignored);
        let takes_none = self.reading.has("--update") || self.reading.has("--dry-run");
        if !takes_ignored && (takes_none || !self.is(Mark::Untracked)) {
            return;
        }
        let roles = self.reading.roles().into_iter();
        let pathspecs: Vec<&Arg> = roles
            .filter(|(_, role)| *role == Role::Pathspec)
            .filter_map(|(index, _)| self.args.get(index))
            .filter(|it| !is_exclusion(it.value.prefix()))
            .collect();
        let root = |pathspec: &&Arg| self.root_of(pathspec, takes_ignored);
        let mut roots: Vec<Arg> = pathspecs.iter().filter_map(root).collect();
        if pathspecs.is_empty() {
            roots.push(self.top());
        }
        let mut filter = Filter {
            skipped_folders: vec![".git".to_owned()],
            ..Filter::default()
        };
        if !takes_ignored {
            // A file that is named has been judged as a pathspec.
            let path = |root: &Arg| self.site.path(root.known()?);
            roots.retain(|root| path(root).is_some_and(|it| self.site.is_folder(&it)));
            let Some(mut tree) = roots.first().and_then(|_| self.site.work_tree()) else {
                return;
            };
            if self.reading.has("--git-dir") || self.reading.has("--work-tree") {
                (tree.index, tree.excludes) = (None, Vec::new());
            }
            (filter.skips_ignored, filter.new_to) = (true, Some(Box::new(tree)));
        }
        for root in roots {
            self.access(&root, Mode::Read, Reach::Beneath(filter.clone()));
        }
    }

    /// The path beneath which `pathspec` could take in any file. None if it picks files by the end
    /// of their names, as `*.rs` does: [`Self::pathspec`] has seen those that are not ignored.
    fn root_of(&self, pathspec: &Arg, takes_ignored: bool) -> Option<Arg> {
        let text = pathspec.known().unwrap_or_default();
        if text.starts_with(':') {
            return Some(self.top());
        }
        let Some((fixed, _)) = text.split_once(['*', '?', '[']) else {
            return Some(pathspec.clone());
        };
        let end = file_name(text).trim_start_matches('*');
        let is_telling = !end.trim_matches('.').is_empty() && !end.contains(GLOB_SYNTAX);
        let is_folder = || {
            self.site
                .path(text)
                .is_some_and(|it| self.site.is_folder(&it))
        };
        let folder = fixed.rsplit_once('/').map_or(".", |it| it.0);
        (takes_ignored || !is_telling || is_folder()).then(|| pathspec.with(folder.into()))
    }

    fn top(&self) -> Arg {
        let repository = self.site.repository();
        let top = repository.as_ref().and_then(|it| it.top.to_str());
        self.here().with(top.unwrap_or(".").into())
    }

    /// Git overwrites these files, and their changes are lost.
    pub(super) fn discard(&mut self, arg: &Arg) {
        self.limit_reuse(Reuse::Exact);
        let top = self.site.repository().map(|it| it.top);
        let is_everything = arg.glob.as_deref().is_some_and(is_sweeping)
            || arg.known().is_some_and(|text| {
                let is_all =
                    |it: &str| matches!(it, "" | "." | ".." | ":" | ":(top)") || is_sweeping(it);
                text.split('/').all(is_all)
                    || text.starts_with(":!")
                    || text.starts_with(":^")
                    || self.site.path(text).is_some_and(|it| Some(it) == top)
            });
        if is_everything {
            self.caution(Caution::LosesWork, &arg.span);
        } else if arg
            .known()
            .is_some_and(|it| !it.contains(['*', '?', '[', ':']))
        {
            self.access(arg, Mode::Write, Reach::Tree);
        } else {
            self.pathspec(arg, Mode::Write);
        }
    }

    /// `git checkout` switches branch, or overwrites files.
    pub(super) fn checkout(&mut self) {
        let creates =
            self.reading.has("-b") || self.reading.has("-B") || self.reading.has("--orphan");
        let operands = self.operand_args();
        for (position, arg) in operands.iter().enumerate() {
            let has_ending = |it: &str| {
                file_name(it)
                    .rsplit_once('.')
                    .is_some_and(|it| it.1.starts_with(char::is_alphabetic) && it.1.len() > 1)
            };
            let is_path = match arg.known() {
                _ if self.is_past_separator(arg) || position > 0 => true,
                _ if creates || self.reading.separator.is_some() => false,
                Some(text) => {
                    let is_no_branch = text.contains(['*', '?', '[', ':']) || text.ends_with('/');
                    is_no_branch || has_ending(text) || self.site.exists(text)
                }
                None => arg.value.found().is_some(),
            };
            if is_path {
                self.unusual("It overwrites the changes in these files.");
                self.apply(Role::Discard, arg);
            }
        }
    }

    /// With `--staged` alone, `git restore` only unstages.
    pub(super) fn restore(&mut self) {
        if !self.reading.has("--staged") || self.reading.has("--worktree") {
            self.operands();
        }
    }

    /// An operand of `git grep`: a revision, a path or a glob.
    pub(super) fn git_search(&mut self, arg: &Arg) {
        match arg.known() {
            Some(text) if text.contains(['*', '?', '[']) && !is_sweeping(file_name(text)) => {
                self.pathspec(arg, Mode::Read)
            }
            Some(text)
                if !text.contains(['*', ':'])
                    && (self.is_past_separator(arg) || self.site.exists(text)) =>
            {
                self.search(arg)
            }
            _ => {
                self.revision(arg);
                let is_narrowed = self
                    .reading
                    .separator
                    .is_some_and(|at| self.reading.operands.last() > Some(&at));
                if !is_narrowed || self.is_past_separator(arg) && !arg.text().starts_with(":!") {
                    self.search(&self.here());
                }
            }
        }
    }

    /// What `git push` sends: `+main` forces.
    pub(super) fn refspec(&mut self, arg: &Arg) {
        if arg.value.prefix().starts_with('+') {
            self.caution(Caution::ForcePush, &arg.span);
        }
    }
}
