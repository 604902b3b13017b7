//! Opens a file in the user's text editor.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use base::process;
use base::text::Position;

/// Runs `$VISUAL`, or else `$EDITOR`, on the file at `position`, and waits for it to end.
pub async fn open(file: &Path, position: Position) -> Result<()> {
    let set = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let command = set("VISUAL").or_else(|| set("EDITOR"));
    let command = command.context("no editor is set; set EDITOR, as in `export EDITOR=nano`")?;
    // A path with spaces or backslashes, and no arguments, is often left unquoted.
    let words = if Path::new(&command).is_file() {
        Some(vec![command.clone()])
    } else {
        shlex::split(&command)
    };
    let words = words.unwrap_or_default();
    let (program, options) =
        words.split_first().with_context(|| format!("the editor `{command}` is badly quoted"))?;
    let mut editor = process::text_editor(program);
    editor.args(options);
    let Position { line, column } = position;
    let place = format!("{}:{line}:{column}", file.display());
    match Path::new(program).file_stem().and_then(|name| name.to_str()).unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" => editor.args(["--goto", &place]),
        "hx" | "helix" | "subl" | "zed" => editor.arg(place),
        "notepad" => editor.arg(file),
        _ => editor.arg(format!("+{line}")).arg(file),
    };
    let status = editor.status().await.with_context(|| format!("cannot start `{program}`"))?;
    ensure!(status.success(), "`{program}` ended with {status}");
    Ok(())
}
