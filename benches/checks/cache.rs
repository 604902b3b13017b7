//! Cache: what a review sends again after one file of a real commit is edited.
//!
//! Commits of 25 to 35 files are put in the working tree and reviewed, and reviewed again. Then each
//! changed file in turn gains a line, is reviewed, and is put back. The model is a server on the
//! loopback address that counts request bodies and at once reports no finding, so this measures the
//! cache and says nothing of a real model's reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::product::Product;
use crate::scratch::Scratch;
use crate::speed;

#[derive(clap::Args)]
pub struct Options {
    /// The root of a git repository with its history
    pub repository: PathBuf,
    /// How many commits of about 30 files to replay
    #[arg(long, default_value_t = 5, value_name = "N")]
    commits: usize,
}

pub fn run(scratch: &Scratch, product: &Product<'_>, options: &Options) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let (sender, sizes) = mpsc::channel();
    std::thread::spawn(move || {
        listener.incoming().flatten().try_for_each(|connection| answer(connection, &sender))
    });
    scratch.user_settings("model.context_tokens = 200000\n")?;
    // The number of requests, and their bytes.
    let review = || {
        let mut command = product.command();
        command.env("SECONDLOOK_BASE_URL", &url);
        let output =
            command.args(["review", "--provider=openai-compatible", "--model=any"]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(sizes.try_iter().fold((0, 0), |(requests, bytes), size| (requests + 1, bytes + size)))
    };

    let mut all = Vec::new();
    for commit in speed::typical_commits(scratch, options.commits)? {
        scratch.check_out(&commit.id, &commit.parent)?;
        let ((requests, first), (again, _)) = (review()?, review()?);
        let mut shares = Vec::new();
        for file in commit.files.iter().map(|file| scratch.root.join(&file.path)) {
            let Ok(text) = std::fs::read_to_string(&file) else { continue };
            std::fs::write(&file, format!("{text}\nedited\n"))?;
            let (_, bytes) = review()?;
            std::fs::write(&file, text)?;
            // A file that is skipped, such as a lock file, would flatter the figure.
            shares.extend((bytes > 0).then(|| 100.0 * bytes as f64 / first as f64));
        }
        let summary = summary(&mut shares);
        println!("{:.12}: {requests} requests, {first} bytes; again {again}; {summary}", commit.id);
        all.extend(shares);
    }
    println!("all: {}", summary(&mut all));
    Ok(())
}

fn summary(shares: &mut [f64]) -> String {
    shares.sort_by(f64::total_cmp);
    let Some(most) = shares.last() else { return "no edit".to_owned() };
    let (median, over) = (shares[shares.len() / 2], shares.iter().filter(|it| **it > 15.0).count());
    format!(
        "{} edits send a median of {median:.1}%, at most {most:.1}%; {over} over 15%",
        shares.len()
    )
}

fn answer(mut connection: TcpStream, sizes: &mpsc::Sender<usize>) -> Result<()> {
    let (mut reader, mut size) = (BufReader::new(&connection), 0);
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(length) = line.to_lowercase().strip_prefix("content-length:") {
            size = length.trim().parse()?;
        }
    }
    reader.read_exact(&mut vec![0; size])?;
    sizes.send(size)?;
    let delta = json!({"content": json!({"summary": "", "findings": []}).to_string()});
    let event = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]});
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
    Ok(write!(connection, "{head}\r\n\r\ndata: {event}\n\ndata: [DONE]\n\n")?)
}
