//! How to detect, inspect and command a Django application.

use super::{Console, Framework};
use crate::webapp::console::find_option;

/// The adapter for Django.
pub static DJANGO: Framework = Framework {
    name: "Django",
    markers: &[("manage.py", "django")],
    extensions: &["py"],
    manifests: &[
        "requirements*",
        "pyproject.toml",
        "setup.cfg",
        "uv.lock",
        "poetry.lock",
        "Pipfile*",
    ],
    interpreters: &["python3", "python"],
    variables: &[],
    inspection_arguments: &["-", "survey"],
    inspection_script: include_str!("django.py"),
    // Django has no log file by default. These are where settings usually put one.
    log_folders: &["logs", "log", "var/log", ""],
    console: Console {
        script: "manage.py",
        production: "check, help, showmigrations, version",
        staging: "loaddata, migrate, sqlmigrate",
        local: "compilemessages, flush, inspectdb, makemessages, makemigrations, startapp, test",
        destructive: &["clearsessions"],
        is_destructive,
        overwrites: |words| {
            words[0] == "makemigrations" && find_option(words, &["--update"]).is_some()
        },
        spare_database: "compilemessages, inspectdb, makemessages, makemigrations, sqlmigrate, \
            startapp, test",
        takes_abbreviations: false,
        refused_options: &["--settings", "--pythonpath", "--configuration", "--template"],
        database_options: &["--database"],
        commands_in: |words| Ok(vec![words]),
        unattended,
    },
};

/// Only the database knows whether a named migration lies ahead or behind, so any target counts.
fn is_destructive(words: &[String]) -> bool {
    let takes_value = |word: &str| ["-v", "--verbosity", "--database"].contains(&word);
    let arguments =
        words.windows(2).filter(|pair| !takes_value(&pair[0]) && !pair[1].starts_with('-'));
    match words[0].as_str() {
        "migrate" => arguments.count() > 1 || find_option(words, &["--fake", "--prune"]).is_some(),
        "collectstatic" => find_option(words, &["--clear", "-c"]).is_some(),
        _ => false,
    }
}

/// The other commands reject the option.
fn unattended(words: &[String]) -> &'static [&'static str] {
    const ASKING: &str = "collectstatic createsuperuser flush makemigrations migrate \
        remove_stale_contenttypes squashmigrations test";
    if ASKING.split(' ').any(|name| name == words[0]) { &["--noinput"] } else { &[] }
}
