//! Lines a pattern's words up with a command's, in time proportional to their product.

use super::Fit;
use super::term::Term;
use crate::command::Word;

/// A word, and the freedom that there is in placing it.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) word: &'a Word,
    /// How it fits to leave the word out.
    pub(super) if_skipped: Fit,
    /// It may stand for several of the pattern's words.
    splits: bool,
    /// A glob's further matches may share the term of its first, if they fit it too (`Maybe`) or
    /// whatever they are (`Yes`).
    shares_term: Fit,
}

impl<'a> Item<'a> {
    pub(super) fn narrow(word: &'a Word) -> Self {
        Self {
            word,
            if_skipped: Fit::No,
            splits: false,
            shares_term: Fit::from(word.is_further_match).min(Fit::Maybe),
        }
    }

    pub(super) fn wide(word: &'a Word) -> Self {
        let gap = word.gap.as_deref();
        let may_vanish = gap.is_some_and(|gap| gap.splits || gap.may_be_flag);
        Self {
            word,
            if_skipped: Fit::from(may_vanish).min(Fit::Maybe),
            splits: gap.is_some_and(|gap| gap.splits),
            shares_term: word.is_further_match.into(),
        }
    }
}

pub(super) fn align<'a>(
    terms: &[Term],
    items: impl Iterator<Item = Item<'a>>,
    fit: impl Fn(&Term, &Word) -> Fit,
) -> Fit {
    // For each term: how well the words so far fit the terms up to and including it.
    let (mut few, mut many) = ([Fit::No; 16], Vec::new());
    let reached = few.get_mut(..terms.len()).unwrap_or_else(|| {
        many.resize(terms.len(), Fit::No);
        &mut many
    });
    let leading = terms.iter().take_while(|term| term.is_rest()).count();
    reached
        .iter_mut()
        .take(leading)
        .for_each(|it| *it = Fit::Yes);
    let mut at_start = Fit::Yes;
    for item in items {
        if terms.last().is_some_and(|it| it.is_rest()) && reached.last() == Some(&Fit::Yes) {
            return Fit::Yes;
        }
        let mut before_word = at_start;
        at_start = at_start.min(item.if_skipped);
        let (mut after_word, mut best) = (at_start, at_start);
        for (term, own) in terms.iter().zip(reached.iter_mut()) {
            let entering = if item.splits {
                before_word.max(after_word)
            } else {
                before_word
            };
            before_word = *own;
            after_word = if term.is_rest() {
                after_word.max(*own)
            } else if entering == Fit::No && *own == Fit::No {
                Fit::No
            } else {
                let fits = fit(term, item.word);
                let shared = match item.shares_term {
                    Fit::Maybe => fits,
                    certain => certain,
                };
                entering
                    .min(fits)
                    .max((*own).min(item.if_skipped.max(shared)))
            };
            *own = after_word;
            best = best.max(after_word);
        }
        if best == Fit::No {
            return Fit::No;
        }
    }
    reached.last().copied().unwrap_or(at_start)
}
