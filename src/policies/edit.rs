//! Lists and changes the rules of the user's or a project's file.

use std::fs::File;
use std::io;
use std::path::PathBuf;

pub use holdpoint_policy::edit::{Edit, RuleSpec};
use holdpoint_policy::{Effect, Kind, PolicyFile, Preset};
use serde::{Deserialize, Serialize};

use super::{Origin, Policies, Project, ProjectFile, read_text, write_atomically};

/// Which file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileScope {
    /// The user's, for every project.
    User,
    /// The project's, which is committed.
    Project,
    /// The project's, which is not.
    Local,
}

/// A file as it stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Listing {
    /// Where it is, or would be.
    pub path: PathBuf,
    /// Changes whenever its content does.
    pub version: String,
    /// Why it doesn't load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The preset in force where the file applies.
    pub preset: Preset,
    /// The preset's name, or "custom" if rules are written on top of it.
    pub mode: String,
    /// Its allows count.
    pub trusted: bool,
    /// Its rules. An edit names one by its index here.
    pub rules: Vec<ListedRule>,
}

/// A rule and its line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct ListedRule {
    /// Counted from one.
    pub line: usize,
    /// The rule.
    #[serde(flatten)]
    pub rule: RuleSpec,
}

/// Why a file was not changed.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// It is no longer the version that the change was made for.
    #[error("the file was changed elsewhere; load it again")]
    Conflict,
    /// The change is wrong, or the file is.
    #[error("{0}")]
    Invalid(String),
    /// It can't be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads and changes one file.
pub struct Editor<'a> {
    policies: &'a Policies,
    path: PathBuf,
    /// Unless it is the user's file.
    of_project: Option<(&'a Project, ProjectFile)>,
}

impl Policies {
    /// The editor of one file. A file that was named with `--policy` counts as the user's.
    pub fn editor<'a>(
        &'a self,
        scope: FileScope,
        project: Option<&'a Project>,
    ) -> Result<Editor<'a>, EditError> {
        let invalid = |cause: &str| Err(EditError::Invalid(cause.to_owned()));
        let project = project.filter(|project| self.is_project(project));
        let (path, of_project) = match (&self.origin, scope, project) {
            (Origin::Discovered, FileScope::User, _) => (self.home.policy_file(), None),
            (Origin::File(path), FileScope::User, _) => (path.clone(), None),
            (Origin::Discovered, _, Some(project)) => {
                let file = match scope {
                    FileScope::Local => ProjectFile::local(&self.home, project),
                    _ => ProjectFile::shared(&self.home, project),
                };
                (file.path.clone(), Some((project, file)))
            }
            (Origin::Discovered, _, None) => return invalid("this folder is in no project"),
            _ => {
                return invalid("that file is not in use, since the policy was given at the start");
            }
        };
        Ok(Editor {
            policies: self,
            path,
            of_project,
        })
    }
}

impl Listing {
    /// The effect that is written for exactly this pattern, for all agents.
    pub fn effect_of(&self, kind: Kind, pattern: &str) -> Option<Effect> {
        let rules = self.rules.iter().map(|listed| &listed.rule);
        let about = rules.filter(|rule| rule.is_about(kind, pattern));
        about.map(|rule| rule.effect).max()
    }
}

impl Editor<'_> {
    /// The file as it stands. A missing one is empty.
    pub fn read(&self) -> Listing {
        let text = self.text();
        let file = match &text {
            Ok(text) => {
                PolicyFile::parse(&self.path.to_string_lossy(), text).map_err(|e| e.to_string())
            }
            Err(error) => Err(error.to_string()),
        };
        let text = text.unwrap_or_default();
        let rules = file.iter().flat_map(|file| {
            let lines = file.rules().into_iter().map(|(_, rule)| rule.line);
            lines
                .zip(file.specs())
                .map(|(line, rule)| ListedRule { line, rule })
        });
        let policy = self
            .policies
            .load(self.of_project.as_ref().map(|(project, _)| *project));
        Listing {
            path: self.path.clone(),
            version: version_of(&text),
            preset: policy.preset(None),
            mode: policy.mode(None).to_owned(),
            trusted: self.is_trusted(&text),
            rules: rules.collect(),
            error: file.err(),
        }
    }

    /// Makes one change, provided that the file is still at `version`.
    pub fn apply(&self, version: Option<&str>, edit: &Edit) -> Result<Listing, EditError> {
        self.rewrite(version, |text| edit.apply(text))
    }

    /// Replaces the file's text by what `change` makes of it. A trusted file stays so.
    pub fn rewrite(
        &self,
        version: Option<&str>,
        change: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<Listing, EditError> {
        let home = &self.policies.home;
        home.create_state()?;
        let lock = File::create(home.state.join("edit.lock"))?;
        lock.lock()?;
        let old = self.text()?;
        if version.is_some_and(|version| version != version_of(&old)) {
            return Err(EditError::Conflict);
        }
        let name = self.path.to_string_lossy();
        if let Err(error) = PolicyFile::parse(&name, &old) {
            return Err(EditError::Invalid(format!("mend the file first: {error}")));
        }
        let new = change(&old).map_err(EditError::Invalid)?;
        let was_trusted = self.is_trusted(&old);
        write_atomically(&self.path, &new).map_err(|error| self.naming_the_file(&error))?;
        if let Some((_, file)) = self.of_project.as_ref().filter(|_| was_trusted) {
            file.trust(home, &new)?;
        }
        Ok(self.read())
    }

    /// A file with nothing in it yet will hold only what the user puts there.
    fn is_trusted(&self, text: &str) -> bool {
        let file = self.of_project.as_ref().map(|(_, file)| file);
        file.is_none_or(|file| file.trusted_text().unwrap_or_default() == text)
    }

    fn text(&self) -> io::Result<String> {
        match read_text(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            text => text.map_err(|error| self.naming_the_file(&error)),
        }
    }

    fn naming_the_file(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
    }
}

fn version_of(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}
