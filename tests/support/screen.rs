//! A terminal program in a tmux of its own, seen and typed at as a user would.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::project::{Project, Run};

const PATIENCE: Duration = Duration::from_mins(2);

/// A terminal of 100 columns and 30 rows.
pub struct Screen<'a>(&'a Project);

impl<'a> Screen<'a> {
    /// Starts the command in the project.
    pub fn start(project: &'a Project, command: &[&str]) -> Self {
        let screen = Self(project);
        screen.tmux(&[&["new-session", "-d", "-x", "100", "-y", "30", "--"], command].concat());
        screen
    }

    /// Types these keys. Each line break is a press of Enter.
    #[track_caller]
    pub fn type_in(&self, keys: &str) {
        self.tmux(&["send-keys", "-l", "--", &keys.replace('\n', "\r")]);
    }

    /// What the screen shows now.
    #[track_caller]
    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Waits until the screen has all of these at once, and returns it.
    #[track_caller]
    pub fn wait_for(&self, phrases: &[&str]) -> String {
        self.wait_until(&format!("{phrases:?}"), |text| phrases.iter().all(|it| text.contains(it)))
    }

    /// Waits until the screen lacks the phrase, and returns it.
    #[track_caller]
    pub fn wait_until_gone(&self, phrase: &str) -> String {
        self.wait_until(&format!("the end of {phrase:?}"), |text| !text.contains(phrase))
    }

    /// Waits until `is_done` holds for the screen, and returns it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, is_done: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let text = self.text();
            assert!(!text.contains("Press ENTER"), "a prompt would take the next key:\n{text}");
            if is_done(&text) {
                return text;
            }
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{text}");
            sleep(Duration::from_millis(40));
        }
    }

    #[track_caller]
    fn tmux(&self, arguments: &[&str]) -> String {
        let run = self.try_tmux(arguments);
        assert_eq!(run.code, 0, "tmux {arguments:?}: {run:?}");
        run.stdout
    }

    fn try_tmux(&self, arguments: &[&str]) -> Run {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.home.join("tmux"));
        Run::of(tmux.args(arguments), "")
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.try_tmux(&["kill-server"]);
    }
}
