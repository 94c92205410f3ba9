//! A request cut down to what a notification or a menu can hold.

use holdpoint_policy::{Intent, Scope};

use crate::Home;
use crate::channels::wrap::wrap;
use crate::present::{Line, Review, Span, Style, clip, short_path, visible};

/// The room in a GNOME banner, the smallest among the common notification servers.
pub const COLUMNS: usize = 50;
const ROWS: usize = 6;
/// Characters shown of a call that doesn't fit.
const EXCERPT: usize = 110;

/// What the desktop shows of a request. Every text is safe to display.
#[derive(Debug)]
pub struct Card {
    pub id: String,
    /// Who wants to do what kind of thing.
    pub headline: String,
    /// Who asks, and the start of the call.
    pub label: String,
    /// Where the call would run.
    pub place: String,
    /// Any warning and the call: all of it if `is_whole`, and otherwise a start that says so.
    pub lines: Vec<Line>,
    /// Only a call that is shown whole may be approved from here.
    pub is_whole: bool,
    /// Only named approvers on the team server can answer it.
    pub needs_quorum: bool,
    /// The longest-lasting approval on offer.
    pub widest_scope: Scope,
    /// What an approval for longer than once would save.
    pub saves: Vec<String>,
}

impl Card {
    pub fn of(review: Review, home: &Home) -> Self {
        let question = &review.request.question;
        let who = clip(&review.who, 40);
        let folder = short_path(&question.call.cwd, home);
        let place = format!("in {}", clip(&folder, 80));
        let warning = review
            .warning
            .as_deref()
            .map(|warning| line(Style::Asked, warning));
        let has_command = question
            .call
            .intents
            .iter()
            .any(|intent| matches!(intent, Intent::Shell { .. }));

        let mut call: Vec<_> = review.body.into_iter().take(ROWS).collect();
        if let (true, Some((_, before_last))) = (has_command, call.split_last_mut()) {
            // GNOME joins lines with spaces, which would make two commands read as one.
            before_last
                .iter_mut()
                .for_each(|row| row.extend(line(Style::Note, "⏎")));
        }
        let mut lines: Vec<_> = warning.into_iter().chain(call).collect();
        let rows: usize = lines
            .iter()
            .chain([&line(Style::Note, &place)])
            .map(rows_taken)
            .sum();
        let is_whole = rows <= ROWS;
        let summary = holdpoint_approvals::audit::summarize(&question.call);
        if !is_whole {
            lines = vec![
                line(Style::Plain, &visible(&clip(&summary, EXCERPT))),
                line(Style::Note, "Too long to show here. Review it first."),
            ];
        }
        Self {
            headline: format!("{who} wants to {}", intention(&question.call.intents)),
            label: format!("{who}: {}", visible(&clip(&summary, 40))),
            place,
            lines,
            is_whole,
            needs_quorum: !question.verdict.quorums.is_empty(),
            widest_scope: question.verdict.widest_scope,
            saves: review.saves,
            id: review.request.id,
        }
    }
}

/// A line in one style. `text` must be safe to display.
pub fn line(style: Style, text: &str) -> Line {
    vec![Span {
        text: text.to_owned(),
        style,
    }]
}

/// The rows that `line` takes, or any number over [`ROWS`].
fn rows_taken(line: &Line) -> usize {
    let bytes: usize = line.iter().map(|span| span.text.len()).sum();
    if bytes > ROWS * COLUMNS * char::MAX_LEN_UTF8 {
        ROWS + 1
    } else {
        wrap(line, COLUMNS).len()
    }
}

fn intention(intents: &[Intent]) -> &'static str {
    let words = |intent: &Intent| match intent {
        Intent::Shell { .. } => "run a command",
        Intent::Read { .. } | Intent::Search { .. } => "read files",
        Intent::Write { .. } | Intent::Delete { .. } => "change files",
        Intent::Fetch { .. } => "fetch a URL",
        Intent::Tool { .. } | Intent::Unclear { .. } => "use a tool",
    };
    let mut kinds = intents.iter().map(words);
    match kinds.next() {
        Some(first) if kinds.all(|other| other == first) => first,
        _ => "use a tool",
    }
}
