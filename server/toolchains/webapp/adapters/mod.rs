//! All that differs from one framework to the next.
//!
//! Each framework has one [`Framework`] value, listed in [`FRAMEWORKS`], and beside it a script in
//! its own language that starts the application and prints its structure. Its [`Console`] says
//! which commands each environment allows, and which of them are dangerous.

mod cakephp;
mod django;
mod laravel;
mod rails;

/// The supported frameworks. Of two in one folder, the first is taken.
pub static FRAMEWORKS: &[&Framework] =
    &[&cakephp::CAKEPHP, &django::DJANGO, &laravel::LARAVEL, &rails::RAILS];

/// A supported web framework: how to detect it, inspect its applications and run its console.
pub struct Framework {
    /// The name that people know it by, such as "Django".
    pub name: &'static str,
    /// The files that an application's folder must all have, each with a word in lower case that it
    /// holds.
    pub markers: &'static [(&'static str, &'static str)],
    /// The file extensions of its language.
    pub extensions: &'static [&'static str],
    /// Globs for the files, other than source files, that an inspection depends on.
    pub manifests: &'static [&'static str],
    /// The names that its language's program may have.
    pub interpreters: &'static [&'static str],
    /// The environment variables that the inspection and console commands get.
    pub variables: &'static [(&'static str, &'static str)],
    /// The arguments that make the interpreter run a script from its input.
    pub inspection_arguments: &'static [&'static str],
    /// The script that prints `secondlook-survey:` and an `AppStructure` as JSON, on a line of
    /// their own.
    pub inspection_script: &'static str,
    /// The folders that may hold logs, from the application's folder, the likeliest first.
    pub log_folders: &'static [&'static str],
    /// The rules for its console commands.
    pub console: Console,
}

/// The rules for a framework's console commands. An entry is a command's first words, and a `*` at
/// the end of a word stands for anything.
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
    /// The entries that, like those of `production`, write to no database, or only to that of the
    /// tests.
    pub spare_database: &'static str,
    /// Whether the console accepts a shortened command name.
    pub takes_abbreviations: bool,
    /// The options that are refused, since they choose another environment or load other code.
    pub refused_options: &'static [&'static str],
    /// The options that choose a connection, which may lead to another environment's data.
    pub database_options: &'static [&'static str],
    /// Each command that a call runs, or why the call is refused.
    pub commands_in: fn(&[String]) -> Result<ConsoleCommands<'_>, String>,
    /// The options that keep a call from asking questions.
    pub unattended: fn(&[String]) -> &'static [&'static str],
}

/// The commands that one call of a console runs, each as its words.
pub type ConsoleCommands<'a> = Vec<&'a [String]>;
