//! How other programs are told to start this one.

use std::path::Path;

use anyhow::{Context, Result};

use crate::Home;

/// This program's lasting path, and the folder it must use whatever a host's environment says.
#[derive(Clone, Debug)]
pub struct Launcher {
    pub program: String,
    pub holdpoint_home: Option<String>,
}

impl Launcher {
    pub fn current(home: &Home) -> Result<Self> {
        let real = std::env::current_exe()?.canonicalize()?;
        // A package manager's link stays where it is when an upgrade moves the file.
        let link = which::which("holdpoint")
            .ok()
            .filter(|link| link.is_absolute());
        let program = link
            .filter(|link| link.canonicalize().is_ok_and(|target| target == real))
            .unwrap_or(real);
        let text = |path: &Path| {
            let text = path
                .to_str()
                .with_context(|| format!("{} is not UTF-8", path.display()));
            text.map(str::to_owned)
        };
        Ok(Self {
            program: text(&program)?,
            holdpoint_home: home.relocated.then(|| text(&home.config)).transpose()?,
        })
    }

    /// The start of a shell's command line.
    pub fn in_shell(&self) -> Result<String> {
        let program = shlex::try_quote(&self.program)?;
        Ok(match &self.holdpoint_home {
            Some(folder) => format!("HOLDPOINT_HOME={} {program}", shlex::try_quote(folder)?),
            None => program.into_owned(),
        })
    }

    /// Whether `program` is this copy of holdpoint or another.
    pub fn is_holdpoint(&self, program: &str) -> bool {
        program == self.program || Path::new(program).ends_with("holdpoint")
    }
}
