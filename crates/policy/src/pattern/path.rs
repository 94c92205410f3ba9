//! Patterns for paths: `src/**`, `~/.ssh`, `**/*.{pem,key}`.

use super::{Bases, PathTarget, Specificity, glob};
use crate::Effect;
use crate::disk::normalise;
use crate::index::{Key, Ways};

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    alternatives: Vec<PathGlob>,
    wide: bool,
}

#[derive(Clone, Debug)]
struct PathGlob {
    start: Start,
    segments: Vec<Segment>,
    /// If it matches a folder, it matches all beneath.
    covers_beneath: bool,
    /// Its leading names without a wildcard, in their written case.
    stem: Stem,
    specificity: Specificity,
}

/// The part of a pattern that names one path.
#[derive(Clone, Debug)]
pub(crate) struct Stem {
    pub path: String,
    /// No wildcard follows, other than a last `/**`.
    pub complete: bool,
    /// It was written as a folder.
    pub folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Start {
    DiskRoot,
    Home,
    /// So many folders above the project root.
    Project(usize),
    Anywhere,
}

#[derive(Clone, Debug, PartialEq)]
enum Segment {
    Literal(String),
    Glob(String),
    AnyDepth,
}

impl Stem {
    fn of(text: &str) -> Self {
        let whole = text
            .strip_suffix("**")
            .filter(|rest| rest.is_empty() || rest.ends_with('/'));
        let names = names(whole.unwrap_or(text)).filter(|name| *name != "..");
        let literal = names
            .clone()
            .take_while(|name| glob::specificity(name).exact);
        let literal: Vec<&str> = literal.collect();
        Self {
            path: literal.join("/").replace('\\', ""),
            complete: literal.len() == names.count(),
            folder: whole.is_some() || text.ends_with('/'),
        }
    }
}

impl Segment {
    fn text(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Glob(text) => text,
            Self::AnyDepth => "**",
        }
    }
}

impl PathPattern {
    pub fn parse(text: &str, effect: Effect) -> Result<Self, String> {
        let mut texts = glob::expand_braces(text)?;
        // Web frameworks put brackets in file names, so `[id]` also stands for itself.
        if text.contains('[') && !text.contains('\\') {
            let literal = |text: &String| glob::escape(text, &['[', ']']);
            texts.extend(texts.iter().map(literal).collect::<Vec<_>>());
        }
        let alternatives = texts.iter().map(|text| PathGlob::parse(text, effect));
        Ok(Self {
            alternatives: alternatives.collect::<Result<_, _>>()?,
            wide: effect != Effect::Allow,
        })
    }

    /// Sets whether what lies beneath a matching folder matches too.
    pub fn covering_beneath(mut self, covers: bool) -> Self {
        for alternative in &mut self.alternatives {
            alternative.covers_beneath = covers;
        }
        self
    }

    /// The pattern that matches only `path`.
    pub fn literal(path: &str) -> String {
        let escaped = glob::escape(path, &['*', '?', '[', ']', '\\', '{', '}', '$', '!']);
        if escaped.starts_with('~') {
            format!("./{escaped}")
        } else {
            escaped
        }
    }

    pub fn matches(&self, path: &PathTarget, bases: &Bases<'_>) -> bool {
        self.alternatives.iter().any(|glob| {
            if self.wide {
                path.spellings().any(|path| glob.matches(path, bases, true))
            } else {
                (bases.is_project || !matches!(glob.start, Start::Project(_)))
                    && (!path.deep || glob.reaches_every_depth())
                    && glob.matches(&path.real, bases, false)
            }
        })
    }

    /// The folder that a pattern starts from counts as literal text, so that `docs/**` and
    /// `~/project/docs/**` are equals.
    pub fn specificity(&self, bases: &Bases<'_>) -> Specificity {
        let of = |glob: &PathGlob| Specificity {
            literal: glob.base(bases).chars().count() + glob.specificity.literal,
            exact: glob.specificity.exact,
        };
        self.alternatives.iter().map(of).min().unwrap_or_default()
    }

    /// Where each alternative starts. One that matches anywhere is placed in the project.
    pub fn stems(&self, bases: &Bases<'_>) -> Vec<Stem> {
        let applies = |glob: &&PathGlob| {
            bases.is_project || self.wide || !matches!(glob.start, Start::Project(_))
        };
        let place = |glob: &PathGlob| Stem {
            path: normalise(&format!("{}/{}", glob.base(bases), glob.stem.path)),
            ..glob.stem
        };
        self.alternatives
            .iter()
            .filter(applies)
            .map(place)
            .collect()
    }

    pub fn keys(&self) -> Ways {
        let keys_of = |glob: &PathGlob| -> Vec<Key> {
            let texts = glob.segments.iter().map(Segment::text);
            texts.flat_map(Key::of_glob).collect()
        };
        self.alternatives.iter().map(keys_of).collect()
    }
}

impl PathGlob {
    fn parse(text: &str, effect: Effect) -> Result<Self, String> {
        let (mut start, rest) = split_start(text)?;
        let stem = Stem::of(rest.strip_prefix("**/").unwrap_or(rest));
        let rest = if effect == Effect::Allow {
            rest.into()
        } else {
            glob::fold(rest)
        };
        let mut segments = Vec::new();
        for part in rest.split('/') {
            match (part, &mut start) {
                ("" | ".", _) => {}
                ("..", Start::Project(up)) if segments.is_empty() => *up += 1,
                ("..", _) => return Err("`..` can only come at the start".to_owned()),
                ("**", _) => segments.push(Segment::AnyDepth),
                _ if part.contains(glob::SPECIAL) => segments.push(Segment::Glob(part.to_owned())),
                _ => segments.push(Segment::Literal(part.to_owned())),
            }
        }
        let is_bare = !text.trim_end_matches('/').contains('/') && !segments.is_empty();
        let floats = text.starts_with("**/") && effect != Effect::Allow;
        if start == Start::Project(0) && (floats || is_bare && effect == Effect::Deny) {
            start = Start::Anywhere;
        }
        let names_something = !matches!(segments.last(), Some(Segment::Glob(last)) if last == "*");
        let covers_beneath = text.ends_with('/') || effect != Effect::Allow && names_something;
        let path: String = segments.iter().flat_map(|s| ["/", s.text()]).collect();
        let mut specificity = glob::specificity(&path);
        specificity.exact &= !text.ends_with('/');
        if start == Start::Anywhere {
            segments.insert(0, Segment::AnyDepth);
        }
        Ok(Self {
            start,
            segments,
            covers_beneath,
            stem,
            specificity,
        })
    }

    fn base<'b>(&self, bases: &Bases<'b>) -> &'b str {
        match self.start {
            Start::DiskRoot => "",
            Start::Home => bases.home,
            Start::Project(up) => ancestor(bases.root, up),
            Start::Anywhere => bases.root,
        }
    }

    fn reaches_every_depth(&self) -> bool {
        self.covers_beneath
            || matches!(self.segments.as_slice(), [.., Segment::AnyDepth])
            || matches!(self.segments.as_slice(), [.., Segment::AnyDepth, Segment::Glob(last)] if last == "*")
    }

    fn matches(&self, path: &str, bases: &Bases<'_>, fold: bool) -> bool {
        // A deny of `build` must not take in a whole project that lies in /srv/build.
        if self.start == Start::Anywhere {
            return self.matches_names(names(path), false, fold)
                || self.covers_beneath
                    && self.matches_names(own_names(path, bases.root), true, fold);
        }
        let mut names_left = names(path);
        let is_beneath_base = names(self.base(bases)).all(|expected| {
            let same =
                |name: &str| name == expected || fold && glob::fold(name) == glob::fold(expected);
            names_left.next().is_some_and(same)
        });
        is_beneath_base && self.matches_names(names_left, self.covers_beneath, fold)
    }

    /// Only the latest `**` is ever retried, so the cost stays at segments times names.
    fn matches_names<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str> + Clone,
        more_may_follow: bool,
        fold: bool,
    ) -> bool {
        let mut segments = self.segments.iter();
        let mut retry = None;
        loop {
            let fits = match segments.next() {
                None if more_may_follow || names.next().is_none() => return true,
                None => false,
                Some(Segment::AnyDepth) => {
                    retry = Some((segments.clone(), names.clone()));
                    true
                }
                Some(Segment::Literal(text)) => names
                    .next()
                    .is_some_and(|name| name == text || fold && glob::fold(name) == *text),
                Some(Segment::Glob(text)) => names
                    .next()
                    .is_some_and(|name| glob::matches(text, name, fold)),
            };
            if !fits {
                let Some((after_any_depth, skipped)) = &mut retry else {
                    return false;
                };
                if skipped.next().is_none() {
                    return false;
                }
                (segments, names) = (after_any_depth.clone(), skipped.clone());
            }
        }
    }
}

fn split_start(text: &str) -> Result<(Start, &str), String> {
    let (first, rest) = text.split_once('/').unwrap_or((text, ""));
    match first {
        "" => Ok((Start::DiskRoot, rest)),
        "~" | "$HOME" | "${HOME}" => Ok((Start::Home, rest)),
        _ if first.starts_with('!') => {
            Err("`!` doesn't negate here; give a [[rule]] an `except` list".to_owned())
        }
        _ if first.starts_with(['$', '~']) && !rest.is_empty() => Err(format!(
            "`{first}` is not expanded; write the path out, or start it with `~/` or `./`"
        )),
        _ => Ok((Start::Project(0), text)),
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.split('/').filter(|name| !name.is_empty())
}

/// The names in `path` after those that it shares with `root`.
fn own_names<'a>(path: &'a str, root: &str) -> impl Iterator<Item = &'a str> + Clone {
    let shared = names(path).zip(names(root)).take_while(|(a, b)| a == b);
    names(path).skip(shared.count())
}

fn ancestor(path: &str, up: usize) -> &str {
    (0..up).fold(path, |path, _| {
        path.rsplit_once('/').map_or("", |(parent, _)| parent)
    })
}
