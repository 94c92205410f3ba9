//! Hosts keep a plan, and a tool's long output, in files outside the project, which the model
//! reaches with its ordinary tools. That is bookkeeping, and no reason to ask.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::fields::Fields;
use super::tools::Shape;
use super::{Host, folder_in};

/// Whether a tool of this `shape` only writes or reads a plan, or reads this session's output.
pub fn is_all_it_touches(host: Host, shape: Shape, input: &Fields, details: &Fields) -> bool {
    let (key, only_reads) = match shape {
        Shape::Read(path) => (path, true),
        Shape::Write { path, .. } | Shape::Edit { path, .. } => (path, false),
        _ => return false,
    };
    let text = |fields: &Fields, key| fields.0.get(key).and_then(Value::as_str).map(PathBuf::from);
    let Some(file) = text(input, key) else {
        return false;
    };
    let (plans, outputs) = match (host, text(details, "transcript_path")) {
        // A transcript is CONFIG/projects/PROJECT/SESSION.jsonl.
        (Host::Claude, Some(transcript)) => (
            transcript
                .ancestors()
                .nth(3)
                .map(|config| config.join("plans")),
            Some(transcript.with_extension("").join("tool-results")),
        ),
        (Host::Gemini, _) => (folder_in("GEMINI_PLANS_DIR"), None),
        _ => return false,
    };
    let is_plan =
        file.extension().is_some_and(|extension| extension == "md") && is_in(&file, plans);
    is_plan || (only_reads && is_in(&file, outputs))
}

/// Whether `file` is right in `folder`, in every reading of its name, and leads nowhere else.
fn is_in(file: &Path, folder: Option<PathBuf>) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    folder.is_some_and(|folder| file.parent() == Some(&folder) && !folder.is_symlink())
        && file
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().iter().all(is_plain))
        && !file.is_symlink()
}
