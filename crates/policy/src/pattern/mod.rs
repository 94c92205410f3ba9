//! The patterns of rules, and the things that they are matched against.
//!
//! A pattern is compiled for the effect that it has: narrowly for an allow, widely for the others.

mod arguments;
pub(crate) mod glob;
mod path;
mod path_target;
mod text;
mod url;

use std::borrow::Cow;

use holdpoint_shell::{Command, Fit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::arguments::{ArgumentPattern, WHOLE_ARGUMENTS, canonical_json};
pub(crate) use self::path::{PathPattern, Stem};
pub(crate) use self::path_target::{Bases, PathTarget, below};
use self::text::TextPattern;
use self::url::UrlPattern;
pub(crate) use self::url::UrlTarget;
use crate::index::Key;
use crate::{Effect, Kind, ToolClass};

/// Spaces that don't part words, and characters without width.
const UNSEEN: [char; 5] = ['\u{a0}', '\u{202f}', '\u{200b}', '\u{2060}', '\u{feff}'];

/// How the text of a pattern is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Syntax {
    /// By words, path segments or parts of a URL.
    #[default]
    Native,
    /// As one text, in which `*` also crosses spaces and slashes.
    Wildcard,
    /// As a regular expression, found anywhere in the text.
    Regex,
}

impl Syntax {
    /// The word in files.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Wildcard => "wildcard",
            Self::Regex => "regex",
        }
    }
}

/// What one action is about.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Command(&'a Command),
    /// A whole command line, which only a `whole_line` rule matches.
    Line(&'a str),
    Path(&'a PathTarget),
    Url(&'a UrlTarget),
    Tool(&'a ToolTarget<'a>),
}

/// A use of a tool.
pub(crate) struct ToolTarget<'a> {
    pub name: &'a str,
    pub class: ToolClass,
    pub arguments: &'a Value,
    pub definition: Option<&'a str>,
}

/// How much of its subject a pattern spells out. Greater is more specific.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Specificity {
    pub literal: usize,
    pub exact: bool,
}

/// One compiled pattern.
#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    form: Form,
    wide: bool,
}

#[derive(Clone, Debug)]
enum Form {
    Shell(holdpoint_shell::Pattern),
    Path(PathPattern),
    Url(UrlPattern),
    Name(String),
    Text(TextPattern),
}

impl Matcher {
    /// Compiles `text` as a rule with this `effect` reads it. The error names the cause.
    pub fn compile(kind: Kind, text: &str, syntax: Syntax, effect: Effect) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err("a pattern can't be empty".to_owned());
        }
        // Pasted from a page, it would look right and never match.
        let is_name = matches!(kind, Kind::Shell | Kind::Tool) && !text.contains(['\'', '"']);
        if let Some(unseen) = text.chars().find(|c| is_name && UNSEEN.contains(c)) {
            let code = u32::from(unseen);
            return Err(format!("it holds the invisible character U+{code:04X}"));
        }
        let wide = effect != Effect::Allow;
        let form = match (syntax, kind) {
            (Syntax::Wildcard, _) => Form::Text(TextPattern::wildcard(kind, text, wide)),
            (Syntax::Regex, _) => Form::Text(TextPattern::regex(text)?),
            (Syntax::Native, Kind::Shell) => Form::Shell(holdpoint_shell::Pattern::parse(text)?),
            (Syntax::Native, Kind::Read | Kind::Write) => {
                Form::Path(PathPattern::parse(text.trim(), effect)?)
            }
            (Syntax::Native, Kind::Fetch) => Form::Url(UrlPattern::parse(text.trim(), wide)?),
            (Syntax::Native, Kind::Tool) => {
                Form::Name(glob::for_text(&loosen(text.trim(), wide), wide))
            }
        };
        Ok(Self { form, wide })
    }

    pub fn fit(&self, target: Target<'_>, bases: &Bases<'_>) -> Fit {
        let matches = match (&self.form, target) {
            (Form::Text(pattern), _) => return pattern.fit(target, bases, self.wide),
            (Form::Shell(pattern), Target::Command(command)) if self.wide => {
                return pattern.catches(command);
            }
            (Form::Shell(pattern), Target::Command(command)) => return pattern.covers(command),
            (Form::Path(pattern), Target::Path(path)) => pattern.matches(path, bases),
            (Form::Url(pattern), Target::Url(url)) => pattern.matches(url),
            (Form::Name(pattern), Target::Tool(tool)) => {
                glob::matches(pattern, &loosen(tool.name, self.wide), self.wide)
            }
            _ => false,
        };
        if matches { Fit::Yes } else { Fit::No }
    }

    pub fn specificity(&self, bases: &Bases<'_>) -> Specificity {
        match &self.form {
            Form::Shell(pattern) => {
                let (literal, exact) = pattern.specificity();
                Specificity { literal, exact }
            }
            Form::Path(pattern) => pattern.specificity(bases),
            Form::Url(pattern) => pattern.specificity(),
            Form::Name(pattern) => glob::specificity(pattern),
            Form::Text(pattern) => pattern.specificity(bases),
        }
    }

    /// Keys of which each is among the [`Target::tokens`] of whatever this pattern fits.
    pub fn keys(&self) -> Vec<Key> {
        match &self.form {
            Form::Shell(pattern) => {
                let words = pattern.program().into_iter().chain(pattern.keywords());
                words.map(Key::whole).collect()
            }
            Form::Path(pattern) => pattern.keys(),
            Form::Url(pattern) => pattern.keys(),
            Form::Name(pattern) => pattern.split('/').flat_map(Key::of_glob).collect(),
            Form::Text(pattern) => pattern.keys(),
        }
    }

    /// Where a path pattern starts.
    pub fn stems(&self, bases: &Bases<'_>) -> Vec<Stem> {
        match &self.form {
            Form::Path(pattern) => pattern.stems(bases),
            _ => Vec::new(),
        }
    }

    /// Like [`Self::keys`], for a command of which only the program is sure to be known.
    pub fn program_keys(&self) -> Vec<Key> {
        match &self.form {
            Form::Shell(pattern) => pattern.program().into_iter().map(Key::whole).collect(),
            _ => self.keys(),
        }
    }
}

/// Hosts turn the punctuation in a tool's name into `_`, so a deny or an ask does too.
fn loosen(name: &str, wide: bool) -> Cow<'_, str> {
    if wide && name.contains(['-', '.']) {
        name.replace(['-', '.'], "_").into()
    } else {
        name.into()
    }
}

/// Checks a pattern as a rule with this `effect` would read it. The error names the cause.
pub fn check_pattern(kind: Kind, text: &str, syntax: Syntax, effect: Effect) -> Result<(), String> {
    Matcher::compile(kind, text, syntax, effect).map(drop)
}

/// Whether `name` matches `pattern`, in which `*` is any text and `?` one character.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    glob::matches(&glob::for_text(pattern, false), name, false)
}

impl Target<'_> {
    /// Visits the pieces by which rules are looked up.
    pub fn tokens(self, mut visit: impl FnMut(&str)) {
        match self {
            Self::Command(command) => {
                command.program().into_iter().for_each(&mut visit);
                command.words.iter().for_each(|word| visit(&word.text));
            }
            Self::Line(_) => {}
            Self::Path(path) => path.spellings().flat_map(|s| s.split('/')).for_each(visit),
            Self::Url(url) => url.tokens().for_each(visit),
            Self::Tool(tool) => tool.name.split('/').for_each(visit),
        }
    }
}
