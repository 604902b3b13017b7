use super::{Console, Framework};

pub static LARAVEL: Framework = Framework {
    name: "Laravel",
    markers: &[("artisan", "bootstrap/app.php"), ("bootstrap/app.php", "application")],
    extensions: &["php"],
    manifests: &["composer.json", "composer.lock"],
    interpreters: &["php"],
    variables: &[],
    environment_variable: Some("APP_ENV"),
    survey_arguments: &["--", "survey"],
    survey_script: concat!(include_str!("common.php"), "?>", include_str!("laravel.php")),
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
        takes_abbreviations: true,
        // Laravel takes any option that starts so for its own.
        refused_options: &["--env*"],
        database_options: &["--database"],
        commands_in: |words| Ok(vec![words]),
        unattended: |_| &["--no-interaction", "--no-ansi"],
    },
};
