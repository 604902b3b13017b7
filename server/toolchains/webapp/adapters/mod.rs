//! All that differs from one framework to the next.

mod cakephp;
mod django;
mod laravel;
mod rails;

/// Of two in one folder, the first is taken.
pub static FRAMEWORKS: &[&Framework] =
    &[&cakephp::CAKEPHP, &django::DJANGO, &laravel::LARAVEL, &rails::RAILS];

pub struct Framework {
    pub name: &'static str,
    /// Files that the application's folder has all of, each with a word in lower case that it holds.
    pub markers: &'static [(&'static str, &'static str)],
    /// Of its language.
    pub extensions: &'static [&'static str],
    /// Globs for the other files that a survey depends on.
    pub manifests: &'static [&'static str],
    /// The names that its language's program may have.
    pub interpreters: &'static [&'static str],
    /// For the survey and the console.
    pub variables: &'static [(&'static str, &'static str)],
    /// They make the interpreter run its input.
    pub survey_arguments: &'static [&'static str],
    /// It prints `secondlook-survey:` and a `Survey` as JSON, on a line of their own.
    pub survey_script: &'static str,
    pub log_folders: &'static [&'static str],
    pub console: Console,
}

/// An entry is a command's first words, and a `*` at the end of a word stands for anything.
pub struct Console {
    /// The interpreter's first argument.
    pub script: &'static str,
    /// The entries allowed everywhere, with commas between them.
    pub production: &'static str,
    /// What `staging` and `local` allow besides.
    pub staging: &'static str,
    /// What `local` alone allows.
    pub local: &'static str,
    /// The entries that destroy data though their names do not say so.
    pub destructive: &'static [&'static str],
    /// Whether the arguments make a call destructive.
    pub is_destructive: fn(&[String]) -> bool,
    /// Whether the arguments make a generator replace files that exist.
    pub overwrites: fn(&[String]) -> bool,
    /// Like `production`, these entries write to no database, or only to that of the tests.
    pub spare_database: &'static str,
    pub takes_abbreviations: bool,
    /// They choose another environment or load other code.
    pub refused_options: &'static [&'static str],
    /// They choose a connection, which may lead to another environment's data.
    pub database_options: &'static [&'static str],
    /// Each command that a call runs, or why the call is refused.
    pub commands_in: fn(&[String]) -> Result<ConsoleCommands<'_>, String>,
    /// The options that keep a call from asking questions.
    pub unattended: fn(&[String]) -> &'static [&'static str],
}

pub type ConsoleCommands<'a> = Vec<&'a [String]>;
