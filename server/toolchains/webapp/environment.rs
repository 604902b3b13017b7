//! Whether this checkout serves a developer or real users.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use base::config::AppSettings;
use base::store;
use base::text::Text;

const SETTINGS_MODULE: &str = "DJANGO_SETTINGS_MODULE";
const VARIABLES: [&str; 6] =
    ["APP_ENV", "RAILS_ENV", "RACK_ENV", "DJANGO_ENV", "CAKE_ENV", SETTINGS_MODULE];
/// The usual `.env` files. CakePHP keeps its own under `config`.
pub const FILES: [&str; 2] = [".env", "config/.env"];

/// How `manage.py` chooses its settings: with `setdefault`, or with `=` whatever the variable says.
static MODULE_CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    let choice =
        r#"(?m)^[^#\n]*DJANGO_SETTINGS_MODULE["']\s*(,|\]\s*=)[^)]*?["'](\w+\.[\w.]+)["']"#;
    Regex::new(choice).expect("the pattern is valid")
});

/// The kind of deployment that a checkout serves. The later ones allow less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum AppEnvironment {
    /// A developer's machine, or a test run.
    #[default]
    Local,
    /// A deployment for trying out changes.
    Staging,
    /// A deployment with real users, or one whose name is not known.
    Production,
}

impl AppEnvironment {
    /// The strictest environment that the settings, our variables, or the `.env` files and
    /// `manage.py` in `folders` name.
    pub fn find(settings: &AppSettings, folders: &[&Path]) -> Self {
        let values = folders.iter().flat_map(|folder| written_in(folder)).chain(inherited());
        let has_module = names_in(folders).contains_key(SETTINGS_MODULE);
        let modules = folders.iter().flat_map(|folder| modules_of_manage_py(folder, has_module));
        let values = values.chain(modules.map(|module| (SETTINGS_MODULE, module)));
        let names = values.filter_map(|(variable, value)| match variable {
            SETTINGS_MODULE => named_by_module(&value),
            _ => Some(value),
        });
        let names = names.chain(settings.environment.clone());
        names.map(|name| Self::named(&name)).max().unwrap_or_default()
    }

    /// The name that messages and settings use for it.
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

/// The variables that name an environment, where their values are plain names. Ours outrank those
/// of the `.env` files, and a later folder an earlier one.
pub fn names_in(folders: &[&Path]) -> BTreeMap<&'static str, String> {
    let values = folders.iter().flat_map(|folder| written_in(folder)).chain(inherited());
    let mut names: BTreeMap<_, _> = values.collect();
    names.retain(|_, name| {
        let is_plain = name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
        is_plain && (1..=100).contains(&name.len())
    });
    names
}

/// Whether this variable names an environment.
pub fn is_naming(variable: &str) -> bool {
    VARIABLES.contains(&variable)
}

/// The names and values in a file such as `.env`. The values may be secrets.
pub fn assignments(file: &Path) -> Vec<(String, String)> {
    let text = read(file);
    text.iter().flat_map(|text| text.as_str().split(['\n', '\r'])).filter_map(assigned).collect()
}

fn inherited() -> impl Iterator<Item = (&'static str, String)> {
    VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)))
}

fn written_in(folder: &Path) -> impl Iterator<Item = (&'static str, String)> {
    let all = FILES.into_iter().flat_map(|name| assignments(&folder.join(name)));
    all.filter_map(|(name, value)| {
        Some((VARIABLES.into_iter().find(|known| known.eq_ignore_ascii_case(&name))?, value))
    })
}

/// Reads one line by itself, so that a mistake in another cannot conceal it. Ruby's dotenv also
/// takes `NAME: value`.
fn assigned(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once(['=', ':'])?;
    let name = name.split_whitespace().last().filter(|_| !name.contains('#'))?;
    // Unlike other dotenv libraries, this one never fills in `$NAME` from our own environment.
    let value = match dotenvor::parse_str(&format!("NAME={value}")) {
        Ok(entries) => entries.into_iter().next()?.value,
        // The value may go on in the next line, and its name still counts.
        Err(_) => value.trim().trim_matches(['"', '\'']).to_owned(),
    };
    Some((name.to_owned(), value))
}

fn modules_of_manage_py(folder: &Path, has_variable: bool) -> Vec<String> {
    let text = read(&folder.join("manage.py"));
    let choices = text.iter().flat_map(|text| MODULE_CHOICE.captures_iter(text.as_str()));
    choices
        .filter(|choice| !has_variable || &choice[1] != ",")
        .map(|choice| choice[2].to_owned())
        .collect()
}

/// Opening a pipe would wait for a writer.
fn read(file: &Path) -> Option<Text> {
    Text::decode(&file.is_file().then(|| store::read_small(file))?.ok()??)
}

/// Most settings modules are named after no environment, so only a telling word counts.
fn named_by_module(module: &str) -> Option<String> {
    let (_package, rest) = module.split_once('.').unwrap_or(("", module));
    let telling = ["production", "prod", "live", "staging", "stage"];
    let has = |word: &&str| rest.split(['.', '_']).any(|part| part.eq_ignore_ascii_case(word));
    telling.into_iter().find(has).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_loses_its_quotes_and_its_comment_and_nothing_else() {
        for (line, value) in [
            (r#"A="b#c" # why"#, "b#c"),
            ("export A = 'b # c'", "b # c"),
            ("A=\"b\"#why", "b"),
            (r#"A="say \"b\" C:\d""#, r#"say "b" C:\d"#),
            ("A=b c # why", "b c"),
            ("A: b", "b"),
            (r#"A="${PATH}#$PATH""#, "${PATH}#$PATH"),
            (r#"A="open"#, "open"),
            (r#"A="""#, ""),
        ] {
            assert_eq!(assigned(line), Some(("A".to_owned(), value.to_owned())), "{line}");
        }
        assert_eq!(assigned("# A=b"), None);
    }
}
