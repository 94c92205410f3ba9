//! `holdpoint mode`: shows or sets the preset.

use anyhow::bail;
use holdpoint_policy::Preset;
use holdpoint_policy::edit::Edit;

use super::rules::Target;
use super::{one_of, working_folder};
use crate::Home;
use crate::cli::output::{BOLD, FAINT, say};
use crate::policies::Policies;
use crate::present::{short_path, visible};

#[derive(clap::Args)]
pub struct Mode {
    /// The preset to set. Without one, the present mode is shown
    #[arg(value_parser = one_of(Preset::ALL, Preset::as_str))]
    preset: Option<Preset>,
    #[command(flatten)]
    target: Target,
}

impl Mode {
    pub fn run(self, home: &Home) -> anyhow::Result<()> {
        let policies = Policies::discover(home.clone());
        let project = policies.project(&working_folder()?);
        let profile = self.target.profile.as_deref();
        if let Some(preset) = self.preset {
            let profile = profile.map(str::to_owned);
            let editor = policies.editor(self.target.scope(), Some(&project))?;
            let listing = editor.apply(None, &Edit::Preset { preset, profile })?;
            let file = short_path(&listing.path, home);
            say(format!("Set the preset to {preset} in {file}."))?;
        }
        let policy = policies.load(Some(&project));
        if let Some(error) = policy.load_error() {
            bail!("the policy doesn't load: {error}");
        }
        let (mode, preset) = (policy.mode(profile), policy.preset(profile));
        if self.preset.is_some_and(|chosen| chosen != preset) {
            say(format!(
                "Here, another file's preset comes first: {preset}."
            ))?;
        }
        let base = match mode {
            "custom" => format!(" (rules on top of {preset})"),
            _ => String::new(),
        };
        say(format!("{BOLD}{mode}{BOLD:#}{base}"))?;
        say(format!("{FAINT}{}{FAINT:#}", preset.summary()))?;
        for name in policy.profiles().filter(|_| profile.is_none()) {
            say(format!(
                "profile {}: {}",
                visible(name),
                policy.mode(Some(name))
            ))?;
        }
        Ok(())
    }
}
