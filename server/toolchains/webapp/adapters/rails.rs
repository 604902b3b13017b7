//! How to detect, inspect and command a Rails application.

use super::{Console, ConsoleCommands, Framework};
use crate::webapp::console::find_option;

/// The adapter for Rails.
pub static RAILS: Framework = Framework {
    name: "Rails",
    markers: &[("config/application.rb", "rails::application"), ("config/environment.rb", "")],
    extensions: &["rb"],
    manifests: &["Gemfile*", "**/config/*.yml", "**/config/settings/*.yml"],
    interpreters: &["ruby"],
    // Spring would answer from an old process, and Bootsnap writes a cache.
    variables: &[("DISABLE_SPRING", "1"), ("DISABLE_BOOTSNAP", "1")],
    inspection_arguments: &["-", "survey"],
    inspection_script: include_str!("rails.rb"),
    log_folders: &["log"],
    console: Console {
        script: "bin/rails",
        production: "about, db:migrate:status, db:version, middleware, routes",
        staging: "db:migrate, db:rollback, db:seed",
        local: "db:create, db:drop, db:migrate:*, db:prepare, db:reset, db:schema:*, db:setup, \
            destroy, g, generate, test, tmp:clear, zeitwerk:check",
        destructive: &["d", "db:setup*", "db:test:*", "db:environment:set", "log:clear"],
        is_destructive,
        overwrites: |words| is_generator(words) && is_forced(words),
        spare_database: "destroy, g, generate, test, tmp:clear, zeitwerk:check",
        takes_abbreviations: false,
        refused_options: &["--environment", "-e", "--template"],
        database_options: &["--database"],
        commands_in,
        unattended,
    },
};

/// Rails runs these itself, with their arguments. It hands all else to Rake.
const OWN: &str =
    "c console d db dbconsole destroy g generate notes r routes runner s server t test";
const VARIABLES: [&str; 5] = ["NAME", "SCOPE", "STEP", "VERBOSE", "VERSION"];

/// To Rake each word is a task or a variable, and some options are code to evaluate.
fn commands_in(words: &[String]) -> Result<ConsoleCommands<'_>, String> {
    if OWN.split(' ').any(|name| name == words[0]) {
        return Ok(vec![words]);
    }
    let mut tasks = Vec::new();
    for word in words {
        match word.split_once('=') {
            _ if word == "--trace" => {}
            Some((name, _)) if VARIABLES.contains(&name) => {}
            None if !word.starts_with('-') => tasks.push(std::slice::from_ref(word)),
            _ => {
                let variables = VARIABLES.join(", ");
                return Err(format!(
                    "refused: `{word}`; a task takes only --trace and {variables}"
                ));
            }
        }
    }
    Ok(tasks)
}

/// A version may lie behind, and loading a schema or fixtures empties the tables first.
fn is_destructive(words: &[String]) -> bool {
    let loads = |word: &String| word.contains("db:") && word.contains(":load");
    words.iter().any(|word| word.starts_with("VERSION=") || loads(word))
}

/// With no answer about a file that exists, a generator overwrites it.
fn unattended(words: &[String]) -> &'static [&'static str] {
    if is_generator(words) && !is_forced(words) { &["--skip"] } else { &[] }
}

fn is_generator(words: &[String]) -> bool {
    ["g", "generate"].contains(&words[0].as_str()) && words.len() > 1
}

fn is_forced(words: &[String]) -> bool {
    find_option(words, &["--force", "-f"]).is_some()
}
