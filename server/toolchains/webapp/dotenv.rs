//! What a command lacks where it cannot read `.env`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Application;
use crate::webapp::environment::{self, assignments};
use exec::CommandRunner;

const EXAMPLES: [&str; 4] = [".env.example", ".env.sample", ".env.dist", "config/.env.example"];
/// In a variable's name, these tell that it chooses a database or logs in to one.
const DATABASE_WORDS: &str = "DATABASE DATABASES DB DBHOST DBNAME MARIADB MYSQL PG PGDATABASE \
    PGHOST PGPASSWORD PGPORT PGSERVICE PGUSER POSTGRES POSTGRESQL RDS SQL SQLITE";
/// Variables that start so change how the interpreter itself runs.
const INTERPRETERS: [&str; 7] = ["LD_", "DYLD_", "PYTHON", "PHP", "RUBY", "BUNDLE_", "GEM_"];
const PLACEHOLDER: &str = "placeholder";

impl Application {
    /// The names of the database's variables that `.env` sets and commands do not get.
    pub fn withheld_database_variables(&self, root: &Path, runner: &CommandRunner) -> Vec<String> {
        let withheld = self.dotenv(root).into_iter().filter(|(name, value)| {
            !value.is_empty()
                && is_about_database(name)
                && runner.environment.variable(name).is_none()
        });
        withheld.map(|(name, _)| name).collect()
    }

    /// Values to start the application with: for each variable of `.env` or of its example that
    /// commands do not get, the example's value or else a placeholder.
    pub fn stand_ins(&self, root: &Path, runner: &CommandRunner) -> BTreeMap<String, String> {
        let mut values = self.dotenv(root);
        for value in values.values_mut() {
            *value = placeholder_for(value);
        }
        // A link could lead to the real file.
        let examples = self.files(root, &EXAMPLES).filter(|file| !file.is_symlink());
        for (name, value) in examples.flat_map(|file| assignments(&file)) {
            if value.is_empty() || value.contains(['$', '\0']) {
                values.entry(name).or_insert_with(|| PLACEHOLDER.to_owned());
            } else {
                values.insert(name, value);
            }
        }
        values.retain(|name, _| {
            is_usual_name(name)
                && !environment::is_naming(name)
                && runner.environment.variable(name).is_none()
                && !INTERPRETERS.iter().any(|start| name.starts_with(start))
        });
        values
    }

    /// The variables of `.env`, and of the files that dotenv libraries add for one machine or one
    /// environment.
    fn dotenv(&self, root: &Path) -> BTreeMap<String, String> {
        let mut environments: BTreeSet<_> = self.environment_names(root).into_values().collect();
        environments.extend(["development", "local"].map(str::to_owned));
        let own = environments
            .iter()
            .flat_map(|name| [format!(".env.{name}"), format!(".env.{name}.local")]);
        let names: Vec<_> = environment::FILES.map(str::to_owned).into_iter().chain(own).collect();
        let mut all: Vec<_> =
            self.files(root, &names).flat_map(|file| assignments(&file)).collect();
        // An empty value in one file must not conceal a real one in another.
        all.sort_by_key(|(_, value)| !value.is_empty());
        all.into_iter().filter(|(name, _)| is_usual_name(name)).collect()
    }

    fn files(
        &self,
        root: &Path,
        names: &[impl AsRef<Path>],
    ) -> impl Iterator<Item = std::path::PathBuf> {
        let folders = [root.to_owned(), self.folder.under(root)];
        folders.into_iter().flat_map(move |folder| names.iter().map(move |name| folder.join(name)))
    }
}

/// A line in the middle of a key can look like an assignment, and its "name" must not be shown.
fn is_usual_name(name: &str) -> bool {
    name.starts_with(|character: char| character.is_ascii_uppercase())
        && name.chars().all(|character| {
            character.is_ascii_uppercase() || character.is_ascii_digit() || character == '_'
        })
}

fn is_about_database(name: &str) -> bool {
    !name.starts_with("REDIS")
        && name.split('_').any(|word| DATABASE_WORDS.split(' ').any(|known| known == word))
}

/// A harmless value of the same kind, so that settings can parse it. Only a switch or a URL's
/// scheme is kept.
fn placeholder_for(value: &str) -> String {
    let is_switch = ["", "0", "1", "true", "false", "yes", "no", "on", "off"]
        .contains(&value.to_lowercase().as_str());
    let is_scheme = |text: &str| {
        text.len() < 12 && text.chars().all(|character| character.is_ascii_alphanumeric())
    };
    match value.split_once("://") {
        _ if is_switch => value.to_owned(),
        _ if value.chars().all(|character| character.is_ascii_digit()) => "1".to_owned(),
        Some(("sqlite", _)) => "sqlite://:memory:".to_owned(),
        // No name under `.invalid` resolves.
        Some((scheme, _)) if is_scheme(scheme) => {
            format!("{scheme}://user@{PLACEHOLDER}.invalid/1")
        }
        _ => PLACEHOLDER.to_owned(),
    }
}
