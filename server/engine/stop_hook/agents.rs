//! The coding agents that have stop hooks, and how their settings spell a hook.

use std::path::PathBuf;

use anyhow::Result;

use base::store;

/// How long an agent is told to wait for a hook.
pub(super) const TIMEOUT_SECONDS: u64 = 600;

/// Where one coding agent keeps its hooks, and in what form.
pub struct HookedAgent {
    /// Its name for people.
    pub name: &'static str,
    /// What the user must do before the hooks run.
    pub next_step: &'static str,
    /// Its file in a repository.
    pub(super) repository_file: &'static str,
    /// Its folder in the user's home folder.
    home_folder: &'static str,
    /// The variable that moves that folder.
    home_variable: Option<&'static str>,
    /// Its file in that folder.
    user_file: &'static str,
    /// The event for a user's prompt.
    pub(super) prompt_event: &'static str,
    /// The event for a stop.
    pub(super) stop_event: &'static str,
    /// How an event lists its hooks.
    pub(super) layout: HookLayout,
    /// The key of a hook's timeout, and its value.
    pub(super) timeout: (&'static str, u64),
    /// Whether its file may have comments.
    pub(super) allows_comments: bool,
}

/// The two forms of a file of hooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HookLayout {
    /// An event has groups, each with its own `hooks`.
    Grouped,
    /// An event has hooks, and the file has a `version`.
    Flat,
}

/// Claude Code.
pub const CLAUDE: HookedAgent = HookedAgent {
    name: "Claude Code",
    next_step: "Start Claude Code again; `/hooks` there lists the hooks.",
    repository_file: ".claude/settings.json",
    home_folder: ".claude",
    home_variable: Some("CLAUDE_CONFIG_DIR"),
    user_file: "settings.json",
    prompt_event: "UserPromptSubmit",
    stop_event: "Stop",
    layout: HookLayout::Grouped,
    timeout: ("timeout", TIMEOUT_SECONDS),
    allows_comments: false,
};

/// Codex.
pub const CODEX: HookedAgent = HookedAgent {
    name: "Codex",
    next_step: "Start Codex, trust the project, and trust both hooks in `/hooks`. Until then, and \
                after any change to them, Codex skips them and does not say so.",
    repository_file: ".codex/hooks.json",
    home_folder: ".codex",
    home_variable: Some("CODEX_HOME"),
    user_file: "hooks.json",
    ..CLAUDE
};

/// Gemini CLI.
pub const GEMINI: HookedAgent = HookedAgent {
    name: "Gemini CLI",
    next_step: "Start Gemini CLI again, and trust the folder if it asks; `/hooks` lists the hooks.",
    repository_file: ".gemini/settings.json",
    home_folder: ".gemini",
    home_variable: None,
    prompt_event: "BeforeAgent",
    stop_event: "AfterAgent",
    timeout: ("timeout", TIMEOUT_SECONDS * 1_000),
    allows_comments: true,
    ..CLAUDE
};

/// Cursor.
pub const CURSOR: HookedAgent = HookedAgent {
    name: "Cursor",
    next_step: "Start Cursor again, and trust the workspace. Cursor shows you no message of a stop \
                hook's, so run `secondlook list` to see what the agent left open.",
    repository_file: ".cursor/hooks.json",
    home_folder: ".cursor",
    home_variable: None,
    user_file: "hooks.json",
    prompt_event: "beforeSubmitPrompt",
    stop_event: "stop",
    layout: HookLayout::Flat,
    timeout: ("timeout", TIMEOUT_SECONDS),
    allows_comments: true,
};

/// GitHub Copilot's CLI and cloud agent.
pub const COPILOT: HookedAgent = HookedAgent {
    name: "GitHub Copilot",
    next_step: "Start Copilot CLI again, and trust the folder. For the cloud agent, commit \
                .github/hooks/secondlook.json to the default branch, and install secondlook in \
                .github/workflows/copilot-setup-steps.yml.",
    repository_file: ".github/hooks/secondlook.json",
    home_folder: ".copilot",
    home_variable: Some("COPILOT_HOME"),
    user_file: "hooks/secondlook.json",
    prompt_event: "userPromptSubmitted",
    stop_event: "agentStop",
    layout: HookLayout::Flat,
    timeout: ("timeoutSec", TIMEOUT_SECONDS),
    allows_comments: false,
};

impl HookedAgent {
    /// The file whose hooks run in all of the user's repositories.
    pub(super) fn user_file(&self) -> Result<PathBuf> {
        let moved = self.home_variable.and_then(std::env::var_os).filter(|it| !it.is_empty());
        let folder = match moved {
            Some(folder) => std::path::absolute(folder)?,
            None => store::home_dir()?.join(self.home_folder),
        };
        Ok(folder.join(self.user_file))
    }
}
