//! `secondlook eval`: measures a model on cases with known answers.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use include_dir::{Dir, include_dir};
use serde_json::json;

use super::arguments::{ModelArguments, OutputFormat};
use super::terminal::{Terminal, note, print, print_error, print_json, safe};
use super::{Invocation, eval_text};
use base::budget::Usage;
use base::config::Flag;
use base::outcome::Outcome;
use base::text::count;
use engine::eval::{CaseSelection, EvalCase, EvalRequest, Evaluation, evaluate};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/evals");

/// The arguments of `eval`.
#[derive(Args)]
pub struct EvalArguments {
    /// A case, or a folder of cases; by default, the built-in ones
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Run only the cases whose id matches; can be repeated
    #[arg(long = "case", value_name = "GLOB")]
    globs: Vec<String>,
    /// The only tools to offer the model, separated by commas, or none
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    tools: Vec<String>,
    /// Run each case this many times
    #[arg(long, value_name = "N", default_value = "1", value_parser = one_to(1_000))]
    repeat: usize,
    /// Run this many cases at once
    #[arg(long, value_name = "N", default_value = "1", value_parser = one_to(64))]
    jobs: usize,
    /// Review the pull requests in AACR-Bench's data file
    #[arg(long, value_name = "FILE")]
    aacr: Option<PathBuf>,
    /// The folder that holds clones of the repositories for --aacr
    #[arg(long, value_name = "DIR", requires = "aacr")]
    clones: Option<PathBuf>,
    /// List the cases and run none
    #[arg(long)]
    list: bool,
    /// Run the commands of fix and proof cases without asking
    #[arg(long)]
    yes: bool,
    /// The time after which a test command has failed
    #[arg(long, value_name = "N", default_value = "120", value_parser = one_to(86_400))]
    test_seconds: usize,
    /// Leave each run's temporary repository on the disk
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    model: ModelArguments,
}

/// Lists the selected cases, or runs them and prints the scores.
pub async fn run(invocation: &Invocation, arguments: &EvalArguments) -> Outcome {
    let format = arguments.model.output;
    let cases = match arguments.selection(invocation).and_then(|selection| selection.load()) {
        Ok(cases) => cases,
        Err(error) => {
            return show(&Evaluation { failure: Some(error), ..Evaluation::default() }, format);
        }
    };
    if arguments.list {
        return list(&cases, format);
    }
    let terminal = Terminal::new(arguments.yes);
    let evaluation = evaluate(&terminal.job(), &cases, &arguments.request()).await;
    terminal.finish();
    show(&evaluation, format)
}

fn list(cases: &[EvalCase], format: OutputFormat) -> Outcome {
    let text = format!("{}.", count(cases.len(), "case"));
    match format {
        OutputFormat::Text => print(&format!("{}{text}\n", eval_text::cases(cases))),
        OutputFormat::Json => {
            let own = json!({"cases": cases.iter().map(EvalCase::to_json).collect::<Vec<_>>()});
            print_json(&Outcome::Completed.document(None, &text, Usage::default(), own));
        }
    }
    Outcome::Completed
}

fn show(evaluation: &Evaluation, format: OutputFormat) -> Outcome {
    let summary = eval_text::summary(evaluation);
    match format {
        OutputFormat::Text if evaluation.runs.is_empty() => {}
        OutputFormat::Text => {
            print(&format!("{}{}\n", eval_text::runs(&evaluation.runs), safe(&summary)));
        }
        OutputFormat::Json => {
            if !summary.is_empty() {
                note(&safe(&summary));
            }
            print_json(&evaluation.to_json(&summary));
        }
    }
    evaluation.failure.iter().for_each(print_error);
    evaluation.outcome()
}

impl EvalArguments {
    fn selection(&self, invocation: &Invocation) -> Result<CaseSelection> {
        let here = invocation.folder()?;
        let clones = self.clones.as_ref().map_or(here.clone(), |clones| here.join(clones));
        ensure!(
            self.aacr.is_none() || self.clones.is_some() || self.list,
            "--aacr needs the repositories; add --clones DIR"
        );
        ensure!(clones.is_dir(), "there is no folder {}; check --clones", clones.display());
        Ok(CaseSelection {
            folders: self.folders.iter().map(|folder| here.join(folder)).collect(),
            aacr: self.aacr.as_ref().map(|file| (here.join(file), clones)),
            globs: self.globs.clone(),
            built_in: &BUILT_IN,
        })
    }

    fn request(&self) -> EvalRequest {
        let mut flags = self.model.flags();
        flags.push(Flag { name: "--tools", key: "tools.allow", value: json!(self.tools) });
        EvalRequest {
            flags,
            repeat: self.repeat,
            jobs: self.jobs,
            budget_usd: self.model.budget,
            test_limit: Duration::from_secs(self.test_seconds as u64),
            keep: self.keep,
        }
    }
}

fn one_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}
