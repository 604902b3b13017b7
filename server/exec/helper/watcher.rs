//! Stands between the server and one command. However the server ends, the watcher's input closes,
//! and it ends the command.

use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::messages::{self, Signal, WatcherMessage};
use super::supervision::Supervision;
use super::system;

/// For output that some process outside our reach keeps open.
const DRAIN_TIME: Duration = Duration::from_secs(5);

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

/// A command's process, with our ends of its pipes or terminal.
pub struct StartedChild {
    /// The process.
    pub child: Child,
    /// Its input.
    pub input: Box<dyn Write + Send>,
    /// Its output streams, each with the tag of its reports.
    pub outputs: Vec<(u8, Box<dyn Read + Send>)>,
}

/// Runs the command that the server sends, relays its output, and reports how it ended.
pub fn watch() -> Result<()> {
    let Some(WatcherMessage::Start(mut launch)) = next_message() else {
        bail!("no command was given")
    };
    let supervision = Supervision::begin(&mut launch)?;
    let StartedChild { child, input, outputs } = system::start(&launch.words, &launch.plan)?;
    let leader = child.id();
    let for_messages = Arc::clone(&supervision);
    thread::spawn(move || handle_messages(leader, input, &for_messages));
    let (relaying, all_relayed) = mpsc::channel::<()>();
    for (tag, output) in outputs {
        let relaying = relaying.clone();
        thread::spawn(move || {
            _ = relay(tag, output);
            drop(relaying);
        });
    }
    drop(relaying);
    let mut ending = system::wait(child, &WAS_SIGNALLED)?;
    supervision.end(&mut ending);
    _ = all_relayed.recv_timeout(DRAIN_TIME);
    Ok(report(messages::ENDED, &serde_json::to_vec(&ending)?)?)
}

impl StartedChild {
    /// Takes the three pipes of a process that was started with them.
    pub fn piped(mut child: Child) -> Result<Self> {
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.context("the command has no pipes")?;
        Ok(Self {
            child,
            input: Box::new(stdin),
            outputs: vec![
                (messages::STDOUT, Box::new(stdout)),
                (messages::STDERR, Box::new(stderr)),
            ],
        })
    }
}

fn next_message() -> Option<WatcherMessage> {
    let line = io::stdin().lines().map_while(Result::ok).find(|line| !line.is_empty())?;
    serde_json::from_str(&line).ok()
}

/// Acts on the server's messages, and kills the command when the pipe closes.
fn handle_messages(leader: u32, mut input: Box<dyn Write + Send>, supervision: &Supervision) {
    // A command that does not read must not keep a signal from reaching it.
    let (typing, typed) = mpsc::channel::<String>();
    thread::spawn(move || typed.iter().try_for_each(|text| input.write_all(text.as_bytes())));
    let mut typing = Some(typing);
    while let Some(message) = next_message() {
        match (message, &typing) {
            (WatcherMessage::Input(text), Some(typing)) => _ = typing.send(text),
            (WatcherMessage::Allow(path), _) => supervision.allow(path),
            (WatcherMessage::CloseInput, _) => typing = None,
            (WatcherMessage::Signal(signal), _) => {
                WAS_SIGNALLED.store(signal != Signal::Kill, Ordering::SeqCst);
                system::signal(leader, signal);
            }
            _ => {}
        }
    }
    WAS_SIGNALLED.store(false, Ordering::SeqCst);
    system::signal(leader, Signal::Kill);
}

fn relay(tag: u8, mut output: impl Read) -> io::Result<()> {
    let mut buffer = vec![0; messages::LARGEST_REPORT];
    loop {
        match output.read(&mut buffer)? {
            0 => return Ok(()),
            count => report(tag, &buffer[..count])?,
        }
    }
}

fn report(tag: u8, bytes: &[u8]) -> io::Result<()> {
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    let mut stdout = io::stdout().lock();
    stdout.write_all(&[&[tag], &length.to_be_bytes()[..], bytes].concat())?;
    stdout.flush()
}
