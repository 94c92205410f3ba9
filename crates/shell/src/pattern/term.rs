//! One word of a pattern.

use super::Fit;
use crate::command::Word;
use crate::table::Token;
use crate::wildcard::Wildcard;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Term {
    pub(super) wildcard: Wildcard,
    /// The text before the first wildcard.
    pub(super) start: String,
    pub(super) is_literal: bool,
    /// A `*` that stands alone: any number of words.
    pub(super) is_rest: bool,
    /// What follows a leading `~` or `$HOME`.
    in_home: Option<Wildcard>,
}

/// Splits a pattern into words at unquoted blanks.
pub(super) fn split(text: &str) -> Result<Vec<Term>, String> {
    let (mut terms, mut word, mut quote) = (Vec::new(), None::<Wildcard>, None);
    let mut is_bare = true;
    let mut chars = text.chars().chain([' ']).peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, _) if c.is_ascii_whitespace() => {
                let term = word.take().map(Term::from);
                let operator = term.as_ref().map(|it| it.start.as_str());
                if let Some(operator @ ("|" | "||" | "&&")) = operator.filter(|_| is_bare) {
                    return Err(format!(
                        "a shell pattern is for one simple command, so it can't hold `{operator}`; \
                         write a pattern for each command"
                    ));
                }
                terms.extend(term);
                is_bare = true;
            }
            (None, '\'' | '"') => {
                (quote, is_bare, word) = (Some(c), false, word.or(Some(Wildcard::default())))
            }
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = chars.next_if(|next| quote.is_none() || "\"\\$`".contains(*next));
                if chars.peek().is_none() {
                    return Err("a shell pattern can't end in a backslash".to_owned());
                }
                word.get_or_insert_default()
                    .push(escaped.unwrap_or(c), false);
                is_bare = false;
            }
            _ => word.get_or_insert_default().push(c, quote.is_none()),
        }
    }
    match quote {
        Some(open) => Err(format!("the quote {open} is not closed")),
        None => Ok(terms),
    }
}

impl From<Wildcard> for Term {
    fn from(wildcard: Wildcard) -> Self {
        let start: String = wildcard.literal_prefix().collect();
        let home = ["~", "$HOME", "${HOME}"].into_iter().find(|home| {
            let rest = start.strip_prefix(home);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        });
        Self {
            is_literal: wildcard.is_literal(),
            is_rest: wildcard == Wildcard::glob("*"),
            in_home: home.map(|home| wildcard.after(home.len())),
            start,
            wildcard,
        }
    }
}

impl Term {
    pub(super) fn literal(text: &str) -> Self {
        let mut wildcard = Wildcard::default();
        text.chars().for_each(|c| wildcard.push(c, false));
        wildcard.into()
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        if self.is_literal {
            self.start == text
        } else {
            self.wildcard.matches(text)
        }
    }

    fn matches_word(&self, word: &Word) -> bool {
        let rest = word
            .text
            .get(word.home_length..)
            .filter(|_| word.home_length > 0);
        let in_home = self.in_home.as_ref().zip(rest);
        self.matches(&word.text) || in_home.is_some_and(|(own, rest)| own.matches(rest))
    }

    /// A wildcard in an allow never stands for `..`, which would lead out of what it names.
    pub(super) fn covers(&self, word: &Word) -> bool {
        let climbs = |text: &str| text.split('/').filter(|it| *it == "..").count();
        word.known
            && self.matches_word(word)
            && (self.is_literal || climbs(&word.text) <= climbs(&self.start))
    }

    pub(super) fn catches(&self, word: &Word) -> Fit {
        match &word.gap {
            None => self.matches_word(word).into(),
            Some(gap) if gap.is_anonymous => Fit::No,
            Some(gap) if gap.splits && gap.may_be_flag => Fit::Maybe,
            Some(gap) => self.could_start_with(&gap.prefix),
        }
    }

    /// As [`Self::catches`], and `./build/` is `build`.
    pub(super) fn catches_path(&self, word: &Word) -> Fit {
        let same = word.known && self.is_literal && segments(&self.start).eq(segments(&word.text));
        let in_home = self
            .in_home
            .as_ref()
            .filter(|_| self.is_literal && word.home_length > 0);
        let same_in_home =
            in_home
                .zip(word.text.get(word.home_length..))
                .is_some_and(|(own, rest)| {
                    let own: String = own.literal_prefix().collect();
                    segments(&format!("/{own}")).eq(segments(&format!("/{rest}")))
                });
        let plain = word.text.strip_prefix("./").filter(|_| word.known);
        Fit::from(same || same_in_home || plain.is_some_and(|it| self.matches(it)))
            .max(self.catches(word))
    }

    pub(super) fn could_start_with(&self, prefix: &str) -> Fit {
        let could =
            self.start.starts_with(prefix) || !self.is_literal && prefix.starts_with(&self.start);
        Fit::from(could || self.in_home.is_some()).min(Fit::Maybe)
    }

    /// How this `NAME=value` fits a variable. Only `NAME=*` fits an unknown value for certain.
    pub(super) fn fits_setting(&self, name: &str, value: Option<&str>) -> Fit {
        match value {
            Some(value) => self.matches(&format!("{name}={value}")).into(),
            None if self.start.strip_prefix(name) == Some("=")
                && self.wildcard.after(self.start.len()) == Wildcard::glob("*") =>
            {
                Fit::Yes
            }
            None => self.could_start_with(&format!("{name}=")),
        }
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    let root = path.starts_with('/').then_some("/");
    root.into_iter()
        .chain(path.split('/').filter(|it| !matches!(*it, "" | ".")))
}

impl Token for Term {
    fn start(&self) -> &str {
        &self.start
    }

    fn is_whole(&self) -> bool {
        self.is_literal
    }
}
