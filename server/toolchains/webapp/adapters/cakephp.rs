//! How to detect, inspect and command a CakePHP application.

use super::{Console, Framework};
use crate::webapp::console::{find_option, may_lose_data};

/// The adapter for CakePHP.
pub static CAKEPHP: Framework = Framework {
    name: "CakePHP",
    markers: &[("bin/cake.php", "commandrunner"), ("config/bootstrap.php", "")],
    extensions: &["php"],
    manifests: &["composer.json", "composer.lock"],
    interpreters: &["php"],
    variables: &[],
    inspection_arguments: &["--", "survey"],
    inspection_script: concat!(include_str!("common.php"), "?>", include_str!("cakephp.php")),
    log_folders: &["logs"],
    console: Console {
        script: "bin/cake.php",
        production: "help, migrations status, plugin loaded, routes, version",
        staging: "migrations, seeds",
        local: "bake, cache, schema_cache",
        destructive: &[],
        is_destructive,
        overwrites: |words| words[0] == "bake" && find_option(words, &["--force", "-f"]).is_some(),
        spare_database: "bake, cache, schema_cache",
        takes_abbreviations: true,
        // The migrations plugin takes these from Phinx, whose configuration is a PHP file.
        refused_options: &["--environment", "-e", "--configuration"],
        database_options: &["--connection", "-c"],
        commands_in: |words| Ok(vec![words]),
        unattended: |_| &[],
    },
};

/// A name has several words, which plugins let options stand between and let callers abbreviate.
fn is_destructive(words: &[String]) -> bool {
    let mut names = words.iter().filter(|word| !word.starts_with('-'));
    // Migrating to an earlier target rolls back.
    let leaves_the_order = find_option(words, &["--target", "--date", "--fake", "-t", "-d"])
        .is_some()
        || words.iter().any(|word| word.to_lowercase().starts_with("mar"));
    words[0] != "bake"
        && (names.any(|word| may_lose_data(word))
            || (words[0].to_lowercase().contains("migrat") && leaves_the_order))
}
