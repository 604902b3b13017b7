//! How each API is told how much to reason.
//!
//! Unless the user sets an effort, a model that would not reason at all is asked for a medium one,
//! and every other is left to its own default.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Turn;
use crate::workarounds::Workaround;
use base::config::ReasoningEffort;
use base::text::pattern;

/// Finds the minor version of Claude 4, as in `claude-opus-4-6`, but not in `claude-opus-4-20250514`.
static CLAUDE_4: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"claude-[a-z]+-4(?:[-.](\d))?(?:\D|$)"));
static OPENAI_REASONER: LazyLock<Regex> = LazyLock::new(|| pattern(r"gpt-[5-9]"));

/// The least that Anthropic takes as `budget_tokens`.
const SMALLEST_THINKING_TOKENS: u64 = 1_024;

/// Adds the effort to a request of Anthropic's Messages API.
pub fn add_to_messages(turn: &Turn<'_>, body: &mut Value) {
    let minor_of_4 = CLAUDE_4.captures(turn.model).map(|found| {
        found.get(1).and_then(|minor| minor.as_str().parse::<u8>().ok()).unwrap_or_default()
    });
    match (effort(turn, minor_of_4.is_some()), minor_of_4) {
        (None, _) | (Some(ReasoningEffort::None), Some(_)) => {}
        (Some(ReasoningEffort::None), None) => body["thinking"] = json!({"type": "disabled"}),
        // Before 4.6 there are no levels.
        (Some(effort), Some(..6)) => {
            let wanted = match effort {
                ReasoningEffort::Minimal | ReasoningEffort::Low => 2_048,
                ReasoningEffort::Medium => 8_192,
                _ => 16_000,
            };
            let tokens = (turn.profile.output_tokens / 2).min(wanted);
            if tokens >= SMALLEST_THINKING_TOKENS {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": tokens});
            }
        }
        (Some(effort), _) => {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"]["effort"] = anthropic_level(effort).into();
        }
    }
}

/// Adds the effort to a request of OpenAI's Responses API.
pub fn add_to_responses(turn: &Turn<'_>, body: &mut Value) {
    let is_fixed = ["-chat", "-pro"].iter().any(|kind| turn.model.contains(kind));
    if let Some(effort) = effort(turn, OPENAI_REASONER.is_match(turn.model) && !is_fixed) {
        body["reasoning"] = json!({"effort": effort.name()});
    }
}

/// Adds the effort to a request of Ollama's. Only gpt-oss has levels there.
pub fn add_to_ollama(turn: &Turn<'_>, body: &mut Value) {
    body["think"] = match turn.effort {
        None => return,
        Some(ReasoningEffort::None) => false.into(),
        Some(_) if !turn.model.contains("gpt-oss") => true.into(),
        Some(ReasoningEffort::Xhigh | ReasoningEffort::Max) => "high".into(),
        Some(effort) => anthropic_level(effort).into(),
    };
}

/// The effort's name at Anthropic, whose lowest is `low`.
pub fn anthropic_level(effort: ReasoningEffort) -> &'static str {
    match effort {
        ReasoningEffort::None | ReasoningEffort::Minimal => "low",
        effort => effort.name(),
    }
}

fn effort(turn: &Turn<'_>, has_default: bool) -> Option<ReasoningEffort> {
    let has_default = has_default && !turn.workarounds.has(Workaround::NoDefaultEffort);
    turn.effort.or(has_default.then_some(ReasoningEffort::Medium))
}
