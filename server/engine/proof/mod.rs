//! Shows a finding to be true with a test that passes before the change and fails after it.
//!
//! [`run`] is the `prove` command, and `review.rs` does the same for a review's findings. Both use a
//! `Prover`, which takes a finding through these steps, and caches each:
//!
//! - An agent writes a test (`writer.rs`), from a description of the finding (`task.rs`).
//! - A `Trial` runs it on clean copies of both sides (`sides.rs`), and sets the status. Only this
//!   step can call a finding proven. It refuses a test that says nothing of what the code does, by
//!   reading it (`inspection.rs`) and by running it on altered code (`controls.rs`).
//!   `missing.rs` tells code that the base lacks from a mistake in the test.
//! - The verifier says whether the difference was meant (`intent.rs`).
//!
//! Start reading at `prover.rs`. Nothing here writes to the user's files.

mod command;
mod controls;
mod inspection;
mod intent;
mod missing;
mod outcome;
mod prover;
mod review;
mod sides;
mod task;
mod trial;
mod writer;

pub use self::command::{ProveReport, ProveRequest, ProveTarget, run};
pub(crate) use self::outcome::TestOutcome;
pub(crate) use self::prover::ProofContext;
pub(crate) use self::review::{prove_findings, skip_findings};
pub(crate) use self::sides::{fits_at_its_path, with_test};
