//! How to detect, inspect and command a Laravel application.

use super::{Console, Framework};
use crate::webapp::console::find_option;

/// The adapter for Laravel.
pub static LARAVEL: Framework = Framework {
    name: "Laravel",
    markers: &[("artisan", "bootstrap/app.php"), ("bootstrap/app.php", "application")],
    extensions: &["php"],
    manifests: &["composer.json", "composer.lock"],
    interpreters: &["php"],
    variables: &[],
    inspection_arguments: &["--", "survey"],
    inspection_script: concat!(include_str!("common.php"), "?>", include_str!("laravel.php")),
    log_folders: &["storage/logs"],
    console: Console {
        script: "artisan",
        production: "about, help, list, migrate:status, route:list",
        staging: "db:seed, migrate, migrate:rollback",
        local: "cache:clear, config:clear, db:wipe, event:list, make:*, migrate:*, route:clear, \
            schedule:list, view:clear",
        // A new key makes all that the old one encrypted unreadable.
        destructive: &["key:generate", "queue:clear", "auth:clear-resets"],
        is_destructive: |_| false,
        overwrites,
        spare_database: "config:clear, event:list, make:*, route:clear, schedule:list, view:clear",
        takes_abbreviations: true,
        // Laravel takes any option that starts so for its own.
        refused_options: &["--env*"],
        database_options: &["--database"],
        commands_in: |words| Ok(vec![words]),
        unattended: |_| &["--no-interaction", "--no-ansi"],
    },
};

/// To `make:model`, `-f` means a factory; to `migrate`, `--force` only skips a question.
fn overwrites(words: &[String]) -> bool {
    let name = words[0].to_lowercase();
    let writes_files =
        name.starts_with("ma") || name.contains(":pub") || name.starts_with("install");
    let options: &[_] = if name == "make:model" { &["--force"] } else { &["--force", "-f"] };
    writes_files && find_option(words, options).is_some()
}
