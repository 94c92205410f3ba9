//! What a command is given: its arguments and its input.

use std::rc::Rc;

use crate::syntax::Span;
use crate::table::Token;
use crate::value::{Shape, Value};

/// One word of a command after expansion.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arg {
    pub(crate) value: Value,
    /// The source text, if the value is unknown.
    pub(crate) written: String,
    pub(crate) span: Span,
    /// The glob that it is a match of.
    pub(crate) glob: Option<Rc<str>>,
}

impl Arg {
    pub(crate) fn new(value: Value, written: &str, span: &Span) -> Self {
        let written = if value.known().is_some() { "" } else { written };
        Self {
            value,
            written: written.to_owned(),
            span: span.clone(),
            glob: None,
        }
    }

    /// Another value in this word's place.
    pub(crate) fn with(&self, value: Value) -> Self {
        Self::new(value, self.text(), &self.span)
    }

    pub(crate) fn known(&self) -> Option<&str> {
        self.value.known()
    }

    pub(crate) fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }

    /// Whether it could be a flag, though its known start doesn't say so.
    pub(crate) fn may_be_flag(&self) -> bool {
        let value = &self.value;
        value.spills() || value.shape() == Some(&Shape::Any) && value.prefix().is_empty()
    }

    /// The value, or else the source text.
    pub(crate) fn text(&self) -> &str {
        self.known().unwrap_or(&self.written)
    }
}

impl Token for Arg {
    fn start(&self) -> &str {
        self.value.prefix()
    }

    fn is_whole(&self) -> bool {
        self.known().is_some()
    }
}

/// Where a command's standard input comes from.
#[derive(Clone, Debug, Default)]
pub(crate) enum Input {
    /// Whatever the line itself was given.
    #[default]
    Inherited,
    /// A pipe, a file or a heredoc.
    Data(Value),
}

impl Input {
    pub(crate) fn value(&self) -> Option<&Value> {
        match self {
            Self::Inherited => None,
            Self::Data(value) => Some(value),
        }
    }
}
