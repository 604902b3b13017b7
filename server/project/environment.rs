//! Whether this checkout serves a developer or real users.

use std::path::Path;

use crate::base::config::AppSettings;
use crate::base::text::Text;

const VARIABLES: [&str; 5] = ["APP_ENV", "RAILS_ENV", "RACK_ENV", "DJANGO_ENV", "CAKE_ENV"];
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
        let paths = folders.iter().flat_map(|folder| FILES.map(|name| folder.join(name)));
        let files = paths.filter(|path| path.is_file());
        let texts = files.filter_map(|path| Text::decode(&std::fs::read(path).ok()?));
        let written = texts.flat_map(|it| it.lines().filter_map(assigned).collect::<Vec<_>>());
        let inherited = VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        let names = written.chain(inherited).chain(settings.environment.clone());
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

fn assigned(line: &str) -> Option<String> {
    let (name, value) = line.split_once('=')?;
    let name = name.split_whitespace().last().filter(|_| !name.contains('#'))?;
    let value = value.split('#').next()?.trim().trim_matches(['"', '\'']);
    VARIABLES.iter().any(|it| it.eq_ignore_ascii_case(name)).then(|| value.to_owned())
}
