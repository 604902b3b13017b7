//! `secondlook map`: shows a web application's tables, models and routes.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::Invocation;
use super::arguments::{ExecArguments, OutputFormat};
use super::terminal::{Terminal, note, print, print_error, print_json, safe};
use base::budget::Usage;
use base::job::Job;
use base::outcome::Outcome;
use base::secrets::{redact, redact_strings};
use engine::app_map::{AppStartPolicy, MapResult};

/// The arguments of `map`.
#[derive(Args)]
pub struct MapArguments {
    /// Show all of one table, by its name or its model's
    table: Option<String>,
    /// Show all of one route, by its name, its pattern or a path such as "POST /orders/7"
    #[arg(long, conflicts_with = "table")]
    route: Option<String>,
    /// Start the application even if its files have not changed
    #[arg(long)]
    no_cache: bool,
    /// Start the application without asking
    #[arg(long)]
    yes: bool,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: OutputFormat,
    #[command(flatten)]
    exec: ExecArguments,
}

/// Builds the map, and prints its index, one table or the matching routes.
pub async fn run(invocation: &Invocation, arguments: &MapArguments) -> Outcome {
    let terminal = Terminal::new(arguments.yes);
    let mut notes = Vec::new();
    let result = draw(invocation, &terminal.job(), arguments, &mut notes).await;
    terminal.finish();
    let ((text, mut data), error) = match result {
        Ok(drawn) => (drawn, None),
        Err(error) => ((String::new(), json!({})), Some(error)),
    };
    let outcome = error.as_ref().map_or(Outcome::Completed, Outcome::of_error);
    match arguments.output {
        OutputFormat::Text => print(&safe(&text)),
        OutputFormat::Json => {
            data["warnings"] = json!(notes);
            redact_strings(&mut data);
            print_json(&outcome.document(
                error.as_ref(),
                redact(&text).trim_end(),
                Usage::default(),
                data,
            ));
        }
    }
    for line in notes {
        note(&safe(&line));
    }
    error.iter().for_each(print_error);
    outcome
}

async fn draw(
    invocation: &Invocation,
    job: &Job,
    arguments: &MapArguments,
    notes: &mut Vec<String>,
) -> Result<(String, Value)> {
    let session = invocation.session(arguments.exec.flags()).await?;
    let start = if arguments.no_cache { AppStartPolicy::Always } else { AppStartPolicy::IfChanged };
    let MapResult { map, notes: lacking } =
        engine::app_map::run(&session, job, start, arguments.route.is_some()).await?;
    *notes = lacking;
    if let Some(wanted) = &arguments.route {
        let routes: Vec<_> =
            map.structure.iter().flat_map(|app| app.routes_matching(wanted)).collect();
        ensure!(!routes.is_empty(), "no route has the name, pattern or path `{wanted}`");
        let descriptions: Vec<_> = routes.iter().map(|route| route.description() + "\n").collect();
        return Ok((descriptions.join("\n"), json!({"routes": routes})));
    }
    match &arguments.table {
        Some(name) => map.detail(name).map(|(text, data)| (text + "\n", data)),
        None => Ok((map.index(), map.to_json())),
    }
}
