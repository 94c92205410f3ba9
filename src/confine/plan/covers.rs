//! Which cover the policy puts on one path.

use std::path::{Path, PathBuf};

use holdpoint_policy::{Kind, PathRules, PathStatus};

use crate::confine::git;
use crate::confine::view::Cover;

const MAX_BUNDLE_BYTES: u64 = 2 << 20;

/// Why the user's files at some path are mounted.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Project,
    /// The host needs its own credentials, so only a written deny hides them.
    Host,
    /// What the allow leaves out, by an `except` or an ask, is covered.
    Allow(Kind),
}

/// The policy, with the mounts that it is applied to.
pub struct Covers<'a> {
    pub rules: PathRules<'a>,
    pub shared: &'a [(PathBuf, Purpose)],
}

pub fn is_restricted(status: PathStatus) -> bool {
    !matches!(status, PathStatus::Allowed | PathStatus::Unstated)
}

impl Covers<'_> {
    pub fn of(&self, path: &Path, is_folder: bool) -> Option<Cover> {
        let text = path.to_string_lossy();
        let is_hidden = match self.rules.status(Kind::Read, &text, is_folder) {
            PathStatus::Guarded => {
                !self.is_for(Purpose::Host, path) && !holds_only_certificates(path)
            }
            PathStatus::Unstated => self.is_for(Purpose::Allow(Kind::Read), path),
            status => is_restricted(status),
        };
        if is_hidden {
            return Some(Cover::Hidden);
        }
        let is_read_only = match self.rules.status(Kind::Write, &text, is_folder) {
            // Nothing reads the editor settings that packages ship, and `npm ci` must remove them.
            PathStatus::Guarded => !text.contains("/node_modules/"),
            PathStatus::Unstated if self.is_for(Purpose::Allow(Kind::Write), path) => true,
            status => is_restricted(status) || git::steers(&text, is_folder),
        };
        is_read_only.then_some(Cover::ReadOnly)
    }

    /// Whether the innermost mount around `path` is there for `purpose`. The first of equals counts.
    fn is_for(&self, purpose: Purpose, path: &Path) -> bool {
        let innermost = || {
            let around = self
                .shared
                .iter()
                .filter(|(root, _)| path.starts_with(root));
            around.rev().max_by_key(|(root, _)| root.as_os_str().len())
        };
        let is_used = self.shared.iter().any(|(_, used)| *used == purpose);
        is_used && innermost().is_some_and(|(_, found)| *found == purpose)
    }
}

/// The `secrets` guard goes by the name, but TLS in a virtual environment needs its `cacert.pem`.
fn holds_only_certificates(path: &Path) -> bool {
    let is_pem = path.extension().is_some_and(|extension| extension == "pem");
    let is_small = |file: std::fs::Metadata| file.is_file() && file.len() <= MAX_BUNDLE_BYTES;
    if !is_pem || !path.metadata().is_ok_and(is_small) {
        return false;
    }
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let mut blocks = text.split("-----BEGIN ").skip(1).peekable();
    blocks.peek().is_some() && blocks.all(|block| block.starts_with("CERTIFICATE-----"))
}
