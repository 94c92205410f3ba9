//! Regular expressions, and the literal text by which they are looked up.

use regex::Regex;
use regex_syntax::hir::{Hir, HirKind, Look};

use super::glob;

/// The error is the one line that names the cause.
pub(super) fn compile(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        let report = error.to_string();
        let cause = report.lines().last().unwrap_or_default();
        cause.trim_start_matches("error: ").to_owned()
    })
}

/// Globs of which one matches each text in which `regex` is found: `git log*` for `^git log`.
pub(super) fn outlines(regex: &Regex) -> Vec<String> {
    let Ok(tree) = regex_syntax::parse(regex.as_str()) else {
        return vec!["*".to_owned()];
    };
    let anywhere = |branch: &Hir| {
        let facts = branch.properties();
        let open = |is_anchored| if is_anchored { "" } else { "*" };
        let start = open(facts.look_set_prefix().contains(Look::Start));
        let end = open(facts.look_set_suffix().contains(Look::End));
        [start, &outline(branch), end].concat()
    };
    match tree.kind() {
        HirKind::Alternation(branches) => branches.iter().map(anywhere).collect(),
        _ => vec![anywhere(&tree)],
    }
}

/// The literal text of `part`, with a `*` for all else that can take up any.
fn outline(part: &Hir) -> String {
    match part.kind() {
        HirKind::Literal(text) => String::from_utf8_lossy(&text.0).replace(glob::SPECIAL, "*"),
        HirKind::Concat(parts) => parts.iter().map(outline).collect(),
        HirKind::Capture(group) => outline(&group.sub),
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Class(_) | HirKind::Repetition(_) | HirKind::Alternation(_) => "*".to_owned(),
    }
}
