//! Output and questions in a terminal. Results go to stdout; progress, warnings and questions go to
//! stderr.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{ErrorKind, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use base::finding::Finding;
use base::job::{Approval, Event, Frontend, Job};
use base::outcome::describe;
use base::process;
use base::secrets::redact;
use base::text::{is_terminal_control, one_line, printable};
use engine::session::Session;

/// The style of headings.
pub const BOLD: Style = Style::new().bold();
/// The style of errors and failures.
pub const RED: Style = AnsiColor::BrightRed.on_default().bold();
/// The style of warnings and notes.
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
/// The style of successes.
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

const TICK: Duration = Duration::from_millis(120);

/// Why a result could not be written, the first time that happened.
static OUTPUT_ERROR: OnceLock<String> = OnceLock::new();

/// A function that prints a finding.
type Show = dyn Fn(&Finding) + Send + Sync;

/// A job's front end on the command line: it shows progress and findings, and asks questions.
pub struct Terminal {
    assume_yes: bool,
    bar: ProgressBar,
    /// Whether a question is open. Other work goes on during a question, and its progress must not
    /// bury it.
    is_asking: AtomicBool,
    /// The warnings and lines of progress printed so far, so that each is printed once.
    said: Mutex<HashSet<String>>,
    /// Prints a finding. Commands other than `review` have none.
    show: OnceLock<Box<Show>>,
    /// The findings that came during a question and are still to be printed.
    held: Mutex<Vec<Finding>>,
    /// Held during a question, so that an answer cannot go to another agent's.
    turn: tokio::sync::Mutex<()>,
}

impl Terminal {
    /// Creates a terminal. With `assume_yes`, it confirms whatever need not be answered in person.
    pub fn new(assume_yes: bool) -> Arc<Self> {
        let bar = ProgressBar::with_draw_target(None, bar_target()).with_style(bar_style(""));
        Arc::new(Self {
            assume_yes,
            bar,
            is_asking: AtomicBool::new(false),
            said: Mutex::default(),
            show: OnceLock::new(),
            held: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        })
    }

    /// Sets the function that prints each finding. Only the first call counts.
    pub fn show_findings(&self, show: impl Fn(&Finding) + Send + Sync + 'static) {
        self.show.get_or_init(|| Box::new(show));
    }

    /// Creates a job that reports here. Ctrl-C cancels it, so that what it found is still shown,
    /// and a second Ctrl-C ends the process.
    pub fn job(self: &Arc<Self>) -> Job {
        let cancel = CancellationToken::new();
        let on_interrupt = cancel.clone();
        tokio::spawn(async move {
            while tokio::signal::ctrl_c().await.is_ok() {
                if on_interrupt.is_cancelled() {
                    process::exit(130);
                }
                on_interrupt.cancel();
            }
        });
        Job::new(Arc::clone(self) as Arc<dyn Frontend>, cancel)
    }

    /// Clears the progress bar, and prints any findings that were held back.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.show_held();
    }

    /// Shows progress again after [`Self::finish`], for further work.
    pub fn resume(&self) {
        self.bar.set_style(bar_style(""));
        self.bar.set_message("");
        self.bar.reset();
    }

    /// Shows the prompt, and returns the line that the user types.
    pub async fn ask(&self, prompt: &str) -> String {
        self.read_line(prompt).await.unwrap_or_default()
    }

    /// Like [`Self::ask`], but `None` at the end of the input.
    pub async fn read_line(&self, prompt: &str) -> Option<String> {
        let _turn = self.turn.lock().await;
        self.is_asking.store(true, Ordering::Relaxed);
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        drop(write!(anstream::stderr(), "\r\x1b[2K{prompt}"));
        let read = || std::io::stdin().lines().next().and_then(Result::ok);
        let answer = tokio::task::spawn_blocking(read).await.unwrap_or_default();
        self.bar.set_draw_target(bar_target());
        self.is_asking.store(false, Ordering::Relaxed);
        self.show_held();
        answer.map(|line| line.trim().to_owned())
    }

    /// Lists the options, and returns the index of the one whose number the user types.
    pub async fn pick(&self, question: &str, options: &[String]) -> Option<usize> {
        let answer = self.ask(&safe(&format!("{question}\n{}A number: ", numbered(options)))).await;
        answer.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < options.len())
    }

    fn show_held(&self) {
        let held = std::mem::take(&mut *self.held.lock());
        if let Some(show) = self.show.get() {
            self.bar.suspend(|| held.iter().for_each(show));
        }
    }

    fn say_once(&self, line: &str) {
        if self.said.lock().insert(line.to_owned()) {
            self.bar.suspend(|| note(line));
        }
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn emit(&self, event: Event) {
        let is_plain = self.bar.is_hidden() && !self.is_asking.load(Ordering::Relaxed);
        match event {
            Event::Warning(text) => {
                self.say_once(&format!("{YELLOW}warning{YELLOW:#}: {}", safe(&text)));
            }
            Event::Progress { done, total, unit } if is_plain => {
                self.say_once(&format!("{done}/{total} {unit}"));
            }
            Event::Progress { done, total, unit } => {
                self.bar.set_style(bar_style(&format!("{{bar:24}} {{pos}}/{{len}} {unit}  ")));
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
                self.bar.enable_steady_tick(TICK);
            }
            Event::Activity(text) if is_plain => note(&format!("  {}", safe(&text))),
            Event::Activity(text) => {
                self.bar.set_message(safe(&text));
                self.bar.enable_steady_tick(TICK);
            }
            // Printed text cannot be taken back, so it gets one line now, and its id with the report.
            Event::EarlyFinding(finding) => {
                if self.show.get().is_some() {
                    let Finding { source, title, site, .. } = &*finding;
                    let line = one_line(&format!("{source}: {title} ({})", site.location()));
                    self.say_once(&format!("  {}", safe(&line)));
                }
            }
            Event::Finding(finding) => {
                self.held.lock().push(*finding);
                if !self.is_asking.load(Ordering::Relaxed) {
                    self.show_held();
                }
            }
        }
    }

    fn can_ask(&self) -> bool {
        self.assume_yes || has_person()
    }

    async fn confirm(&self, question: &str) -> bool {
        self.assume_yes || self.confirm_in_person(question).await
    }

    async fn confirm_in_person(&self, question: &str) -> bool {
        if !has_person() {
            return false;
        }
        let answer = self.ask(&format!("{} [y/N] ", safe(question))).await;
        matches!(answer.to_lowercase().as_str(), "y" | "yes")
    }

    async fn approve(&self, question: &str, scope: &str) -> Option<Approval> {
        if self.assume_yes {
            return Some(Approval::Once);
        } else if !has_person() {
            return None;
        }
        let prompt = format!("{question} Type a to allow always here, for {scope}. [y/N/a] ");
        Some(match self.ask(&safe(&prompt)).await.to_lowercase().as_str() {
            "y" | "yes" => Approval::Once,
            "a" | "always" | "always here" => Approval::Always,
            _ => Approval::No,
        })
    }

    async fn choose(
        &self,
        question: &str,
        options: &[String],
        several: bool,
    ) -> Option<Vec<String>> {
        let how = if several { "Numbers" } else { "A number" };
        let prompt = format!("{question}\n{}{how}, or your own words: ", numbered(options));
        let answer = self.ask(&safe(&prompt)).await;
        let option = |word: &str| options.get(word.parse::<usize>().ok()?.checked_sub(1)?).cloned();
        let picked: Option<Vec<_>> =
            answer.split([',', ' ']).filter(|word| !word.is_empty()).map(option).collect();
        (!answer.is_empty())
            .then(|| picked.filter(|picked| several || picked.len() == 1).unwrap_or(vec![answer]))
    }
}

/// The argument itself or, for `-`, all of stdin. Fails if that is over `limits.message_bytes`.
pub async fn text_or_stdin(argument: &str, session: &Session) -> anyhow::Result<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let limit = session.job_config().await?.config.settings.limits.message_bytes;
    let mut bytes = Vec::new();
    std::io::stdin().take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    anyhow::ensure!(
        bytes.len() <= limit,
        "stdin has over {limit} bytes, which is `limits.message_bytes`; give only the part that \
         matters"
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Whether someone can answer a question: both stdin and stderr are terminals.
pub fn has_person() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

fn numbered(options: &[String]) -> String {
    let rows = options.iter().zip(1..).map(|(option, number)| (number, one_line(option)));
    rows.map(|(number, option)| format!("  {number}. {option}\n")).collect::<Vec<_>>().concat()
}

/// The log of `-v` would tear the bar, so plain lines take its place.
fn bar_target() -> ProgressDrawTarget {
    if tracing::enabled!(tracing::Level::DEBUG) {
        ProgressDrawTarget::hidden()
    } else {
        ProgressDrawTarget::stderr()
    }
}

/// `counter` is empty until there is something to count.
fn bar_style(counter: &str) -> ProgressStyle {
    let template = format!("{{spinner}} {counter}{{elapsed}}  {{wide_msg:.dim}}");
    ProgressStyle::with_template(&template).expect("the template is valid")
}

/// Redacts text from a model, a repository or a server, and makes it fit for a terminal.
pub fn safe(text: &str) -> String {
    printable(&redact(text))
}

/// Writes a result to stdout. Colours are dropped where they do not belong.
pub fn print(text: &str) {
    finish_write(anstream::stdout().write_all(defused(text).as_bytes()));
}

/// Flushes stdout after a write, and remembers a failure. A reader that has gone is no failure.
pub fn finish_write(written: std::io::Result<()>) {
    if let Err(error) = written.and_then(|()| std::io::stdout().flush())
        && error.kind() != ErrorKind::BrokenPipe
    {
        OUTPUT_ERROR.get_or_init(|| error.to_string());
    }
}

/// The error for output that could not be written, if any could not.
pub fn output_error() -> Option<anyhow::Error> {
    OUTPUT_ERROR.get().map(|cause| anyhow::anyhow!("cannot write to stdout: {cause}"))
}

/// GitHub Actions obeys commands that it finds in a step's output, whoever wrote them.
fn defused(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(\s*:)(:)|(##)(\[)").expect("it is valid"));
    match std::env::var_os("GITHUB_ACTIONS") {
        Some(_) => COMMAND.replace_all(text, "$1$3 $2$4"),
        None => text.into(),
    }
}

/// Writes to stdout unchanged, for output that another program reads byte for byte.
pub fn print_raw(text: &str) {
    finish_write(std::io::stdout().write_all(text.as_bytes()));
}

/// Writes a JSON document to stdout.
pub fn print_json(document: &Value) {
    // JSON lets some things that a terminal or GitHub Actions obeys stand for themselves.
    let mut text = String::new();
    for character in format!("{document:#}\n").chars() {
        if is_terminal_control(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    print_raw(&text.replace("##[", "##\\u005b"));
}

/// Writes a line to stderr.
pub fn note(line: &str) {
    drop(writeln!(anstream::stderr(), "{}", defused(line)));
}

/// Writes an error and its causes to stderr.
pub fn print_error(error: &anyhow::Error) {
    note(&format!("{RED}error{RED:#}: {}", printable(&describe(error))));
}

/// Sends the log to stderr, redacted. `verbosity` is the number of `-v` flags.
pub fn start_logging(verbosity: u8) {
    struct Log;
    impl Write for Log {
        fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
            note(safe(&String::from_utf8_lossy(line)).trim_end());
            Ok(line.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let level =
        [LevelFilter::WARN, LevelFilter::DEBUG, LevelFilter::TRACE][usize::from(verbosity.min(2))];
    let lines =
        tracing_subscriber::fmt::layer().with_writer(|| Log).with_target(false).without_time();
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("secondlook", level))
        .init();
}
