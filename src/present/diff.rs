//! What a write would change, as the lines of a unified diff.

use std::time::Duration;

use holdpoint_approvals::Question;
use holdpoint_policy::{Change, Replacement};
use similar::{ChangeTag, TextDiff};

use super::{Line, Span, Style};

/// A larger file is not compared; the new content is shown whole.
const MAX_COMPARED: u64 = 8 << 20;
/// After this long the diff is finished coarsely. It is still complete.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn lines(question: &Question, path: &str, change: &Change) -> Vec<Line> {
    match change {
        Change::Patch(patch) => patch.split_terminator('\n').map(patch_line).collect(),
        Change::Content(new) => match current_text(question, path) {
            Ok(old) => unified(&old, new),
            Err(why) => [note(why)].into_iter().chain(unified("", new)).collect(),
        },
        Change::Edits(edits) => {
            let in_place = current_text(question, path)
                .ok()
                .and_then(|old| Some(unified(&old, &apply(&old, edits)?)));
            in_place.unwrap_or_else(|| edits.iter().flat_map(replacement_alone).collect())
        }
    }
}

/// The file's content, or why it can't be compared with.
fn current_text(question: &Question, path: &str) -> Result<String, &'static str> {
    let root = question
        .disk_root
        .as_ref()
        .ok_or("(on another disk: any present content is not shown)")?;
    let absolute = question.call.cwd.join(path);
    let file = root.join(absolute.strip_prefix("/").unwrap_or(&absolute));
    match file.metadata() {
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_COMPARED => {
            std::fs::read_to_string(file).map_err(|_| "(replaces content that can't be shown)")
        }
        Ok(_) => Err("(replaces content that can't be shown)"),
        Err(_) if path.starts_with('~') => Err("(any present content is not shown)"),
        Err(_) => Err("(a new file)"),
    }
}

/// The text after `edits`, or `None` unless it is certain where each would land.
fn apply(text: &str, edits: &[Replacement]) -> Option<String> {
    edits.iter().try_fold(text.to_owned(), |text, edit| {
        let places = text.matches(&edit.old).count();
        let is_certain = !edit.old.is_empty() && (places == 1 || (edit.all && places > 1));
        let fits = places.saturating_mul(edit.new.len()) as u64 <= MAX_COMPARED;
        (is_certain && fits).then(|| text.replace(&edit.old, &edit.new))
    })
}

fn replacement_alone(edit: &Replacement) -> Vec<Line> {
    let heading = note(if edit.all {
        "@@ every occurrence @@"
    } else {
        "@@"
    });
    let signed = |sign, text: &str| -> Vec<Line> {
        text.split_terminator('\n')
            .map(|line| patch_line(&format!("{sign}{line}")))
            .collect()
    };
    [
        vec![heading],
        signed('-', &edit.old),
        signed('+', &edit.new),
    ]
    .concat()
}

fn unified(old: &str, new: &str) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(note(&hunk.header().to_string()));
        for change in hunk.iter_changes() {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let text = change.value();
            lines.push(patch_line(&format!(
                "{sign}{}",
                text.strip_suffix('\n').unwrap_or(text)
            )));
        }
    }
    if lines.is_empty() {
        lines.push(note("(no lines change)"));
    }
    lines
}

fn patch_line(line: &str) -> Line {
    let style = match line.bytes().next() {
        Some(b'+') => Style::Added,
        Some(b'-') => Style::Removed,
        _ => Style::Plain,
    };
    vec![Span::new(style, line)]
}

fn note(text: &str) -> Line {
    vec![Span::new(Style::Note, text)]
}
