//! A caller's text, as it will be posted.

use anyhow::{Result, ensure};

use base::tool_error::{ErrorCode, ToolError};
use forge::markdown::{self, BODY_BYTES};

/// The limit of GitLab, Gitea and Redmine. GitHub's is one more.
const TITLE_CHARACTERS: usize = 255;

/// Makes a title plain text, and refuses one that is empty or too long.
pub fn title(text: &str) -> Result<String> {
    let title = markdown::plain(text);
    let length = title.chars().count();
    let message =
        format!("a title takes 1 to {TITLE_CHARACTERS} characters, and this has {length}");
    ensure!(
        (1..=TITLE_CHARACTERS).contains(&length),
        ToolError::new(ErrorCode::InvalidArgument, message)
    );
    Ok(title)
}

/// Sanitizes a Markdown body, and refuses one that is too long.
pub fn body(text: &str) -> Result<String> {
    let body = markdown::sanitize(text);
    let message = format!("a body takes up to {BODY_BYTES} bytes, and this has {}", body.len());
    ensure!(body.len() <= BODY_BYTES, ToolError::new(ErrorCode::InvalidArgument, message));
    Ok(body)
}
