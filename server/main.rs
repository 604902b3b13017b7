//! The `secondlook` program: a code reviewer with three front ends, the command line ([`cli`]), a
//! language server ([`lsp`]) and an MCP server ([`mcp`]). They only translate; the work is done by
//! the `engine` crate. `docs/architecture.md` has the map of the crates.

// `missing_docs` sees only what a crate exports, and a program exports nothing.
#![warn(clippy::missing_docs_in_private_items)]

mod cli;
mod lsp;
mod mcp;
mod rpc;

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use crate::cli::NextStep;

fn main() -> anyhow::Result<ExitCode> {
    if let Some(code) = exec::run_helper_if_asked() {
        return Ok(code);
    }
    // A read of stdin cannot be interrupted, so not even a panic may wait for every thread.
    let runtime = ManuallyDrop::new(tokio::runtime::Runtime::new()?);
    #[cfg(unix)]
    runtime.spawn(base::process::exit_on_termination());
    let code = runtime.block_on(async {
        match cli::run().await {
            NextStep::Exit(code) => code,
            NextStep::ServeLsp(overrides) => lsp::serve(overrides).await,
            NextStep::ServeMcp(options) => Box::pin(mcp::serve(options))
                .await
                .map_or_else(|error| cli::fail(&error), |()| ExitCode::SUCCESS),
        }
    });
    ManuallyDrop::into_inner(runtime).shutdown_timeout(std::time::Duration::from_millis(100));
    Ok(code)
}
