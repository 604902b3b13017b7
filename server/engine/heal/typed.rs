//! Runs the user's own command as their shell would, with their variables and no sandbox.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

use base::process;

const KEPT_BYTES: usize = 1 << 20;
/// A server that the command left running keeps its pipes open.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// How one run of the command ended.
pub struct TypedRun {
    /// Its exit code, or `None` if a signal ended it.
    pub exit_code: Option<i32>,
    /// The end of what it printed, not redacted.
    pub(super) output: String,
}

/// One of a command's two output streams.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputStream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// A function that is given a command's output as it comes.
pub type Echo<'a> = &'a dyn Fn(OutputStream, &[u8]);

/// Runs the command in `folder`. With `echo`, it has our input, and its output is passed on.
pub async fn run_as_typed(
    words: &[String],
    folder: &Path,
    echo: Option<Echo<'_>>,
) -> Result<TypedRun> {
    let (program, arguments) = words.split_first().context("there is no command")?;
    let mut command = process::with_every_variable(program, folder);
    command.args(arguments).stdin(if echo.is_some() { Stdio::inherit() } else { Stdio::null() });
    let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
    let kept = [Mutex::default(), Mutex::default()];
    let relays = async {
        tokio::join!(
            relay(stdout, OutputStream::Stdout, echo, &kept[0]),
            relay(stderr, OutputStream::Stderr, echo, &kept[1])
        )
    };
    let ended = async {
        let status = child.wait().await;
        tokio::time::sleep(DRAIN_TIME).await;
        status
    };
    let status = tokio::select! {
        status = ended => Some(status),
        ((), ()) = relays => None,
    };
    let status = match status {
        Some(status) => status?,
        None => child.wait().await?,
    };
    let texts =
        kept.map(|bytes| String::from_utf8_lossy(&Vec::from(bytes.into_inner())).into_owned());
    Ok(TypedRun { exit_code: status.code(), output: texts.join("\n") })
}

async fn relay(
    mut pipe: impl AsyncRead + Unpin,
    stream: OutputStream,
    echo: Option<Echo<'_>>,
    kept: &Mutex<VecDeque<u8>>,
) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        echo.inspect(|echo| echo(stream, &buffer[..length]));
        let mut kept = kept.lock();
        kept.extend(&buffer[..length]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }
}

impl TypedRun {
    /// Whether it exited with 0.
    pub fn has_passed(&self) -> bool {
        self.exit_code == Some(0)
    }
}
