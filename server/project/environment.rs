//! Whether this checkout serves a developer or real users.

use std::path::Path;

use crate::base::config::AppSettings;
use crate::base::text::Text;

const SETTINGS_MODULE: &str = "DJANGO_SETTINGS_MODULE";
const VARIABLES: [&str; 6] =
    ["APP_ENV", "RAILS_ENV", "RACK_ENV", "DJANGO_ENV", "CAKE_ENV", SETTINGS_MODULE];
/// CakePHP keeps its file under `config`.
const FILES: [&str; 2] = [".env", "config/.env"];

/// The later ones allow less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Environment {
    #[default]
    Local,
    Staging,
    Production,
}

impl Environment {
    /// The strictest that the settings, our variables or the `.env` files in `folders` name. Nothing
    /// else is taken from those files.
    pub fn find(settings: &AppSettings, folders: &[&Path]) -> Self {
        let values = folders.iter().flat_map(|folder| written_in(folder)).chain(inherited());
        let names = values.filter_map(|(variable, value)| match variable {
            SETTINGS_MODULE => named_by_module(&value),
            _ => Some(value),
        });
        let names = names.chain(settings.environment.clone());
        names.map(|name| Self::named(&name)).max().unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Staging => "staging",
            Self::Production => "production",
        }
    }

    /// A name that is not known may be anything, so it gets the least.
    fn named(name: &str) -> Self {
        match name.trim().to_lowercase().as_str() {
            "" | "local" | "dev" | "development" | "test" | "testing" => Self::Local,
            "staging" | "stage" => Self::Staging,
            _ => Self::Production,
        }
    }
}

/// What `variable` is for us or else in the folder's `.env`, if that is a plain name.
pub fn name_in(variable: &str, folder: &Path) -> Option<String> {
    let values = written_in(folder).into_iter().chain(inherited());
    let (_, name) = values.filter(|(it, _)| *it == variable).last()?;
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    (is_plain && (1..=32).contains(&name.len())).then_some(name)
}

fn inherited() -> impl Iterator<Item = (&'static str, String)> {
    VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)))
}

fn written_in(folder: &Path) -> Vec<(&'static str, String)> {
    let files = FILES.into_iter().map(|name| folder.join(name)).filter(|path| path.is_file());
    let texts = files.filter_map(|path| Text::decode(&std::fs::read(path).ok()?));
    texts
        .flat_map(|it| it.as_str().split(['\n', '\r']).filter_map(assigned).collect::<Vec<_>>())
        .collect()
}

fn assigned(line: &str) -> Option<(&'static str, String)> {
    let (name, value) = line.split_once('=')?;
    let name = name.split_whitespace().last().filter(|_| !name.contains('#'))?;
    let value = value.split('#').next()?.trim().trim_matches(['"', '\'']);
    let variable = VARIABLES.into_iter().find(|it| it.eq_ignore_ascii_case(name))?;
    Some((variable, value.to_owned()))
}

/// Most settings modules are named after no environment, so only a telling word counts.
fn named_by_module(module: &str) -> Option<String> {
    let (_package, rest) = module.split_once('.').unwrap_or(("", module));
    let telling = ["production", "prod", "live", "staging", "stage"];
    let has = |word: &&str| rest.split(['.', '_']).any(|it| it.eq_ignore_ascii_case(word));
    telling.into_iter().find(has).map(str::to_owned)
}
