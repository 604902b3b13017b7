//! Which of a framework's console commands may run, and which need a confirmation.

use anyhow::{Result, bail};
use serde_json::json;

use super::adapters::Console;
use super::{Application, owned};
use crate::webapp::environment::AppEnvironment;
use base::config::AppSettings;
use base::tool_error::{ErrorCode, ToolError};
use exec::Task;
use repo::Snapshot;

/// In a command's name these tell of lost data, in a project's own commands too.
const DESTRUCTIVE: &str = "delete destroy down drop erase flush forget fresh prune purge redo \
    refresh remove replant reset rollback truncate wipe";

/// A console command that is allowed and ready to run.
pub struct ConsolePlan {
    /// The command to run.
    pub task: Task,
    /// Why a person must confirm it, as in "This command …".
    pub danger: Option<&'static str>,
    /// The environment whose rules allowed it.
    pub environment: AppEnvironment,
}

impl Application {
    /// Checks a console command and builds its task. Fails for a command that is not allowed here.
    /// `withheld` are the variables that choose the database and that the command would not get.
    pub async fn console_plan(
        &self,
        snapshot: &Snapshot,
        settings: &AppSettings,
        words: &[String],
        withheld: &[String],
    ) -> Result<ConsolePlan> {
        let console = &self.framework.console;
        let environment = self.environment(&snapshot.workspace().repository.root, settings);
        let danger = console.check_command(settings, environment, words)?;
        if !withheld.is_empty() && console.may_write_database(words) {
            let message = format!(
                "refused: this command cannot read `.env`, which sets {}, so it could write to \
                 another database. The user must export each of these before starting secondlook \
                 and list it in `exec.pass_env`, or else run the command",
                withheld.join(", ")
            );
            bail!(ToolError::new(ErrorCode::Blocked, message).with(json!({"variables": withheld})));
        }
        let mut arguments = [&[console.script.to_owned()], words].concat();
        // After a `--` they would be arguments.
        let end = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
        arguments.splice(end..end, owned((console.unattended)(words)));
        Ok(ConsolePlan {
            task: self.task(snapshot, settings, arguments).await?,
            danger,
            environment,
        })
    }

    /// The console commands that `environment` allows.
    pub fn allowed_commands(
        &self,
        settings: &AppSettings,
        environment: AppEnvironment,
    ) -> Vec<String> {
        self.framework.console.allowlist(settings, environment)
    }
}

impl Console {
    /// Fails for a command that is not allowed, and else says why it needs a confirmation, if it
    /// does.
    fn check_command(
        &self,
        settings: &AppSettings,
        environment: AppEnvironment,
        words: &[String],
    ) -> Result<Option<&'static str>> {
        self.check_form(words)?;
        let allowlist = self.allowlist(settings, environment);
        let commands =
            (self.commands_in)(words).map_err(|why| ToolError::new(ErrorCode::Blocked, why))?;
        let is_listed =
            |command: &[String]| allowlist.iter().any(|entry| begins_with(command, entry, is_like));
        if let Some(command) = commands.iter().find(|command| !is_listed(command)) {
            let name = environment.name();
            let message = format!(
                "refused: `{}` is not allowed in the {name} environment. Give a command's full \
                 name; `app.console_{name}` allows: {}",
                command.join(" "),
                allowlist.join(", ")
            );
            let details = json!({"environment": name, "allowed": allowlist});
            bail!(ToolError::new(ErrorCode::Blocked, message).with(details));
        }
        let is_destructive = (self.is_destructive)(words)
            || commands.iter().any(|command| self.loses_data(settings, command));
        Ok(if is_destructive {
            Some("can destroy data")
        } else if (self.overwrites)(words) {
            Some("can overwrite files")
        } else if find_option(words, self.database_options).is_some() {
            Some("chooses a database of its own")
        } else {
            None
        })
    }

    /// Whether a call may write to the database. Any may, unless it is known not to.
    fn may_write_database(&self, words: &[String]) -> bool {
        let is_harmless = |command: &&[String]| {
            let mut entries = self.production.split(',').chain(self.spare_database.split(','));
            entries.any(|entry| begins_with(command, entry, is_like))
        };
        !(self.commands_in)(words).is_ok_and(|commands| commands.iter().all(is_harmless))
    }

    fn check_form(&self, words: &[String]) -> Result<()> {
        let is_name = |word: &String| {
            word.starts_with(char::is_alphanumeric)
                && !word.contains(|character: char| character.is_whitespace() || character == '=')
        };
        if !words.first().is_some_and(is_name) || words.iter().any(|word| word.contains('\0')) {
            let message = "give the command's name first, then each argument as a word of its \
                own, with no NUL";
            bail!(ToolError::new(ErrorCode::InvalidArgument, message));
        }
        if let Some(option) = find_option(words, self.refused_options) {
            let message =
                format!("refused: `{option}` could choose another environment, or load other code");
            bail!(ToolError::new(ErrorCode::Blocked, message));
        }
        Ok(())
    }

    /// The entries that an environment allows. What an environment allows by default, the laxer
    /// ones do too.
    fn allowlist(&self, settings: &AppSettings, environment: AppEnvironment) -> Vec<String> {
        let (configured, usual): (_, &[&str]) = match environment {
            AppEnvironment::Local => {
                (&settings.console_local, &[self.production, self.staging, self.local])
            }
            AppEnvironment::Staging => {
                (&settings.console_staging, &[self.production, self.staging])
            }
            AppEnvironment::Production => (&settings.console_production, &[self.production]),
        };
        if !configured.is_empty() {
            return configured.clone();
        }
        usual.iter().flat_map(|list| list.split(',')).map(|entry| entry.trim().to_owned()).collect()
    }

    /// Whether a command's name tells of lost data. It errs towards yes, since a needless question
    /// costs little.
    fn loses_data(&self, settings: &AppSettings, command: &[String]) -> bool {
        let may_mean = |word: &str, full: &str| {
            let word = word.to_lowercase();
            let full = full.to_lowercase();
            is_like(&word, &full) || (self.takes_abbreviations && abbreviates(&word, &full))
        };
        let configured = settings.console_destructive.iter().map(String::as_str);
        let mut named = self.destructive.iter().copied().chain(configured);
        let is_telling = |part: &str| DESTRUCTIVE.split(' ').any(|word| may_mean(part, word));
        named.any(|entry| begins_with(command, entry, may_mean))
            || command[0].split(|character: char| !character.is_alphanumeric()).any(is_telling)
    }
}

/// The first of `words` that could be taken for one of `options`: with a value, abbreviated, or in
/// a cluster of letters.
pub fn find_option<'a>(words: &'a [String], options: &[&str]) -> Option<&'a String> {
    let means =
        |word: &str, option: &str| match (word.strip_prefix("--"), option.strip_prefix("--")) {
            (Some(given), Some(full)) => {
                let name = given.split('=').next().unwrap_or_default().to_lowercase();
                !name.is_empty() && (full.starts_with(&name) || is_like(&name, full))
            }
            (None, None) => word.starts_with('-') && word.contains(&option[1..]),
            _ => false,
        };
    words.iter().find(|word| options.iter().any(|option| means(word, option)))
}

/// Whether a word of a command's name could be, or abbreviate, one that tells of lost data.
pub fn may_lose_data(word: &str) -> bool {
    let word = word.to_lowercase();
    let mut parts =
        word.split(|character: char| !character.is_alphanumeric()).filter(|part| !part.is_empty());
    parts.any(|part| DESTRUCTIVE.split(' ').any(|full| full.starts_with(part)))
}

fn begins_with(command: &[String], entry: &str, agree: impl Fn(&str, &str) -> bool) -> bool {
    let mut words = command.iter();
    !entry.trim().is_empty()
        && entry
            .split_whitespace()
            .all(|expected| words.next().is_some_and(|word| agree(word, expected)))
}

/// A `*` at the end of `pattern` stands for anything.
fn is_like(word: &str, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(word == pattern, |start| word.starts_with(start))
}

/// Whether `word` is short for `full` as Symfony's console reads it: `m:fre` is `migrate:fresh`.
fn abbreviates(word: &str, full: &str) -> bool {
    word.split(':').count() == full.split(':').count()
        && word
            .split(':')
            .zip(full.split(':'))
            .all(|(part, whole)| whole.starts_with(part) || is_like(part, whole))
}
