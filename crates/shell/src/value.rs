//! What is known of a word, a variable or a stream before the command runs.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::filter::Filter;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Known(String),
    Unknown(Rc<Unknown>),
}

/// Text that is not known in full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Unknown {
    pub(crate) shape: Shape,
    /// The text that it is known to start with.
    pub(crate) prefix: String,
    /// The whole text with `1` for each unknown piece.
    pub(crate) sample: String,
    /// It may be any number of words.
    pub(crate) splits: bool,
    /// It comes from the user's environment, not from something that the line computes.
    pub(crate) inherited: bool,
    /// It comes from the network.
    pub(crate) downloaded: bool,
    /// The secret-named variable that it holds.
    pub(crate) secret: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    Integer,
    /// Known text around integers.
    Numbered,
    /// Known text around hashes or names of branches, which are never flags.
    Token,
    /// Lines that start with an integer and a colon, as from `grep -n`.
    NumberedLines,
    /// Paths that a program has listed.
    Paths(Rc<Found>),
    /// The path of a process substitution that prints this.
    Pipe(Box<Value>),
    #[default]
    Any,
}

/// The paths that `find`, `git ls-files` or a large glob would list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    /// The working folder that the listed paths start from.
    pub(crate) folder: Option<Rc<Path>>,
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) filter: Filter,
    pub(crate) files_only: bool,
    /// The paths start with a name in the working folder, which could look like a flag.
    pub(crate) unprefixed: bool,
    /// A NUL follows each path, not a newline.
    pub(crate) null_ended: bool,
}

impl Value {
    pub(crate) fn any() -> Self {
        Self::of(Shape::Any)
    }

    pub(crate) fn of(shape: Shape) -> Self {
        Unknown {
            shape,
            sample: "1".to_owned(),
            ..Unknown::default()
        }
        .into()
    }

    /// Any number of words.
    pub(crate) fn several(&self) -> Self {
        self.changed(|unknown| unknown.splits = true)
    }

    /// Text that is made from this value in a way that is not followed.
    pub(crate) fn blurred(&self) -> Self {
        self.changed(|unknown| {
            unknown.shape = Shape::Any;
            unknown.prefix.clear();
            "1".clone_into(&mut unknown.sample);
        })
    }

    pub(crate) fn changed(&self, change: impl FnOnce(&mut Unknown)) -> Self {
        let mut unknown = self.unknown().cloned().unwrap_or_default();
        change(&mut unknown);
        unknown.into()
    }

    /// Any number of words, in place of all these.
    pub(crate) fn any_of<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        let values = values.into_iter();
        values.fold(Self::any().several(), |sum, it| sum.merged(it))
    }

    /// A value that stands for both.
    pub(crate) fn merged(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        if self.is_integer() && other.is_integer() {
            return Self::of(Shape::Integer);
        }
        let other = other.unknown().cloned().unwrap_or_default();
        self.blurred().changed(|unknown| {
            unknown.splits |= other.splits;
            unknown.inherited &= other.inherited;
            unknown.downloaded |= other.downloaded;
            unknown.secret = unknown.secret.take().or(other.secret);
        })
    }

    pub(crate) fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            Self::Unknown(_) => None,
        }
    }

    pub(crate) fn unknown(&self) -> Option<&Unknown> {
        match self {
            Self::Known(_) => None,
            Self::Unknown(unknown) => Some(unknown),
        }
    }

    /// The text, or as much of its start as is known.
    pub(crate) fn prefix(&self) -> &str {
        match self {
            Self::Known(text) => text,
            Self::Unknown(unknown) => &unknown.prefix,
        }
    }

    /// The text, with `1` for each unknown piece.
    pub(crate) fn sample(&self) -> &str {
        match self {
            Self::Known(text) => text,
            Self::Unknown(unknown) => &unknown.sample,
        }
    }

    pub(crate) fn shape(&self) -> Option<&Shape> {
        self.unknown().map(|unknown| &unknown.shape)
    }

    pub(crate) fn found(&self) -> Option<&Found> {
        match self.shape() {
            Some(Shape::Paths(found)) => Some(found),
            _ => None,
        }
    }

    /// Whether arithmetic reads it as a number. Empty text counts as zero.
    pub(crate) fn is_integer(&self) -> bool {
        match self {
            Self::Known(text) => text
                .trim_start_matches('-')
                .bytes()
                .all(|b| b.is_ascii_digit()),
            Self::Unknown(unknown) => unknown.shape == Shape::Integer,
        }
    }

    /// Whether its shape is of use only to the next command of a pipeline.
    pub(crate) fn is_only_a_stream(&self) -> bool {
        self.shape() == Some(&Shape::NumberedLines) || self.found().is_some_and(|it| it.null_ended)
    }

    pub(crate) fn is_downloaded(&self) -> bool {
        self.unknown().is_some_and(|unknown| unknown.downloaded)
    }

    pub(crate) fn splits(&self) -> bool {
        self.unknown().is_some_and(|unknown| unknown.splits)
    }

    /// Whether it may be any words at all.
    pub(crate) fn spills(&self) -> bool {
        self.splits() && self.shape() == Some(&Shape::Any)
    }

    fn with_found(&self, change: impl FnOnce(&mut Found)) -> Self {
        self.changed(|unknown| {
            if let Shape::Paths(found) = &mut unknown.shape {
                change(Rc::make_mut(found));
            }
        })
    }

    /// The words that the value is split into at blanks.
    pub(crate) fn split_at_blanks(&self) -> Self {
        self.with_found(|it| it.filter.splits_names = true)
            .several()
    }

    /// One of the listed paths or lines.
    pub(crate) fn as_line(&self) -> Self {
        self.with_found(|it| it.null_ended = false)
            .changed(|it| it.splits = false)
    }

    pub(crate) fn null_ended(&self) -> Self {
        self.with_found(|it| it.null_ended = true)
    }

    /// The listed paths, for a command that runs in the folder of each.
    pub(crate) fn in_unknown_folder(&self) -> Self {
        self.with_found(|it| it.folder = None)
    }

    /// The value without its first `length` bytes, which must be known.
    pub(crate) fn after(&self, length: usize) -> Self {
        let tail = |text: &str| text.get(length..).unwrap_or_default().to_owned();
        match self {
            _ if length == 0 => self.clone(),
            Self::Known(text) => Self::Known(tail(text)),
            Self::Unknown(_) => self.changed(|unknown| {
                unknown.prefix = tail(&unknown.prefix);
                unknown.sample = tail(&unknown.sample);
            }),
        }
    }

    /// Joins `next` on to the end.
    pub(crate) fn append(&mut self, next: &Self) {
        match (&mut *self, next) {
            (_, Self::Known(more)) if more.is_empty() => {}
            (Self::Known(text), _) if text.is_empty() => *self = next.clone(),
            (Self::Known(text), Self::Known(more)) => text.push_str(more),
            (Self::Known(text), Self::Unknown(_)) => {
                *self = next.changed(|unknown| {
                    unknown.shape = unknown.shape.within_text();
                    unknown.prefix.insert_str(0, text);
                    unknown.sample.insert_str(0, text);
                });
            }
            (Self::Unknown(unknown), _) => Rc::make_mut(unknown).append(next),
        }
    }
}

impl Unknown {
    fn append(&mut self, next: &Value) {
        let own = self.shape.within_text();
        let other = next.shape().map_or(Shape::Numbered, Shape::within_text);
        // The unknown start may be empty, and leave a flag.
        let may_be_flag = self.prefix.is_empty() && next.prefix().starts_with('-');
        self.shape = match (own, other) {
            _ if may_be_flag => Shape::Any,
            (Shape::Any, _) | (_, Shape::Any) => Shape::Any,
            (Shape::Token, _) | (_, Shape::Token) => Shape::Token,
            _ => Shape::Numbered,
        };
        self.sample.push_str(next.sample());
        if let Some(next) = next.unknown() {
            self.splits |= next.splits;
            self.inherited &= next.inherited;
            self.downloaded |= next.downloaded;
            self.secret = self.secret.take().or_else(|| next.secret.clone());
        }
    }
}

impl Shape {
    /// The shape of text that holds a piece of this shape.
    fn within_text(&self) -> Self {
        match self {
            Self::Integer | Self::Numbered => Self::Numbered,
            Self::Token => Self::Token,
            Self::NumberedLines | Self::Paths(_) | Self::Pipe(_) | Self::Any => Self::Any,
        }
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Self::Unknown(Rc::new(unknown))
    }
}

impl From<Found> for Value {
    fn from(found: Found) -> Self {
        Self::of(Shape::Paths(Rc::new(found)))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Known(text.to_owned())
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::Known(String::new())
    }
}
