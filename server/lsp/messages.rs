//! Messages for the user, with a button for each step that they advise.
//!
//! The engine words its advice for a terminal. For an editor that shows buttons, that advice is
//! reworded here, and the step becomes a command.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tower_lsp::Client;
use tower_lsp::lsp_types::{Command, MessageType};

use super::commands::{OPEN_SETTINGS, SET_UP, TRUST};
use super::editor::{escape_markdown, message};
use super::extensions::Message;
use base::config::Settings;
use base::text::pattern;
use engine::session::MODEL_SET_UP;

/// Advice for a terminal, and an editor's words for it. Each gets the button that trusts.
const TRUST_ADVICE: [(&str, &str); 5] = [
    ("needs a yes, or `secondlook trust`", "needs your approval"),
    ("allow that with `secondlook trust`, or once with --yes", "that needs your trust"),
    ("allow that with `secondlook trust`, or once with `review --yes`", "that needs your trust"),
    ("read the file, then run `secondlook trust`", "read the file before you trust it"),
    ("pick the Trust code action, or move it to your settings file", "it needs your trust"),
];
/// Other advice for a terminal, and an editor's words for it.
const OTHER_ADVICE: [(&str, &str); 2] = [
    ("use --branch or --commit REV", "review the branch or a commit"),
    ("--branch or --branch=REF includes it", "a review of the branch includes it"),
];
/// The settings that setting up a model asks for.
const SET_UP_KEYS: [&str; 3] = ["model.provider", "model.base_url", "model.name"];
const MOST_BUTTONS: usize = 3;

/// A button that runs one of the server's commands.
pub fn button(title: &str, command: &str, argument: Value) -> Command {
    Command::new(title.to_owned(), command.to_owned(), Some(vec![argument]))
}

/// The button that sets up a model.
pub fn set_up_button() -> Command {
    button("Set Up a Model", SET_UP, json!({}))
}

/// Sends a message. An editor that shows buttons gets `buttons`, and those for the advice in it.
pub async fn send(client: &Client, kind: MessageType, text: &str, buttons: Option<Vec<Command>>) {
    let Some(mut buttons) = buttons else { return client.show_message(kind, message(text)).await };
    let text = with_buttons(text, &mut buttons);
    client
        .send_notification::<Message>(Message { kind, text: escape_markdown(&text), buttons })
        .await;
}

/// Rewords the advice in `text`, and adds a button for each step.
pub fn with_buttons(text: &str, buttons: &mut Vec<Command>) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"`([a-z_]+\.[a-z_]+)`"));
    static NO_RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"no known test runner is set up for ([^;\n]+); set `tests\.command`")
    });
    static SETTINGS: LazyLock<Value> = LazyLock::new(|| json!(Settings::default()));
    let mut add = |button: Command| {
        if !buttons.contains(&button) && buttons.len() < MOST_BUTTONS {
            buttons.push(button);
        }
    };
    let open = |title: &str, key: &str| button(title, OPEN_SETTINGS, json!({"key": key}));
    if text.contains(MODEL_SET_UP) || text.contains("_API_KEY") {
        add(set_up_button());
    }
    let mut text = text.replace(&format!(" To add one, {MODEL_SET_UP}."), "");
    text = text.replace(MODEL_SET_UP, "set one up first");
    for (advice, words) in TRUST_ADVICE {
        if text.contains(advice) {
            text = text.replace(advice, words);
            add(button("Trust...", TRUST, json!({})));
        }
    }
    for (advice, words) in OTHER_ADVICE {
        text = text.replace(advice, words);
    }
    if NO_RUNNER.is_match(&text) || text.contains("there is no test file for") {
        text = NO_RUNNER.replace_all(&text, "no test runner was found for $1").into_owned();
        add(open("Set the Test Command", "tests.command"));
    }
    for key in KEY.captures_iter(&text).map(|found| found.extract::<1>().1[0]) {
        if SET_UP_KEYS.contains(&key) {
            add(set_up_button());
        } else if SETTINGS.pointer(&format!("/{}", key.replace('.', "/"))).is_some() {
            add(open("Open the Setting", key));
            break;
        }
    }
    text
}
