//! Cache: what a review sends again after one file of a real commit is edited.
//!
//! Commits of 25 to 35 files are put in the working tree and reviewed, and reviewed again. Then each
//! changed file in turn gains a line, is reviewed, and is put back. The model is a server on the
//! loopback address that counts request bodies and at once reports no finding, so this measures the
//! cache and says nothing of a real model's reads.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::model::{self, Model, Traffic};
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
    let model = Model::serve(|_| model::finds(&[]))?;
    scratch.user_settings("model.context_tokens = 200000\n")?;
    let review = || {
        let mut command = product.command();
        model.attach(&mut command);
        let output = command.arg("review").output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(model.take_traffic())
    };

    let mut all = Vec::new();
    for commit in speed::typical_commits(scratch, options.commits)? {
        scratch.check_out(&commit.id, &commit.parent)?;
        let (Traffic { requests, bytes: first }, again) = (review()?, review()?.requests);
        let mut shares = Vec::new();
        for file in commit.files.iter().map(|file| scratch.root.join(&file.path)) {
            let Ok(text) = std::fs::read_to_string(&file) else { continue };
            std::fs::write(&file, format!("{text}\nedited\n"))?;
            let bytes = review()?.bytes;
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
