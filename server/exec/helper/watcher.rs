//! Stands between the server and one command. However the server ends, the watcher's input closes,
//! and it ends the command.

use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::system;
use super::wire::{self, Order, Signal};

/// For output that some process outside our reach keeps open.
const DRAIN_TIME: Duration = Duration::from_secs(5);

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

pub struct Started {
    pub child: Child,
    pub input: Box<dyn Write + Send>,
    /// Each with the tag of its reports.
    pub outputs: Vec<(u8, Box<dyn Read + Send>)>,
}

pub fn watch() -> Result<()> {
    let Some(Order::Start(words, plan)) = next_order() else { bail!("no command was given") };
    let Started { child, input, outputs } = system::start(&words, &plan)?;
    let leader = child.id();
    thread::spawn(move || obey(leader, input));
    let (relaying, all_relayed) = mpsc::channel::<()>();
    for (tag, output) in outputs {
        let relaying = relaying.clone();
        thread::spawn(move || {
            _ = relay(tag, output);
            drop(relaying);
        });
    }
    drop(relaying);
    let ending = system::wait(child, &WAS_SIGNALLED)?;
    _ = all_relayed.recv_timeout(DRAIN_TIME);
    Ok(report(wire::ENDED, &serde_json::to_vec(&ending)?)?)
}

impl Started {
    pub fn piped(mut child: Child) -> Result<Self> {
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.context("the command has no pipes")?;
        Ok(Self {
            child,
            input: Box::new(stdin),
            outputs: vec![(wire::STDOUT, Box::new(stdout)), (wire::STDERR, Box::new(stderr))],
        })
    }
}

fn next_order() -> Option<Order> {
    serde_json::from_str(&io::stdin().lines().next()?.ok()?).ok()
}

fn obey(leader: u32, mut input: Box<dyn Write + Send>) {
    // A command that does not read must not keep a signal from reaching it.
    let (typing, typed) = mpsc::channel::<String>();
    thread::spawn(move || typed.iter().try_for_each(|text| input.write_all(text.as_bytes())));
    let mut typing = Some(typing);
    while let Some(order) = next_order() {
        match (order, &typing) {
            (Order::Input(text), Some(typing)) => _ = typing.send(text),
            (Order::CloseInput, _) => typing = None,
            (Order::Signal(signal), _) => {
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
    let mut buffer = vec![0; wire::LARGEST_REPORT];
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
