//! Reviews to print in each output format.

use serde_json::json;

use crate::model::{Answer, ModelServer};
use crate::project::Project;
use crate::scripts::{FAULT, FAULTY, claim, claiming, faulty_cart, reviewed_by, with, worded};

/// A file name that every format has to escape.
pub const PATH: &str = "my dir/café, 100%.py";

/// A project and its model, for a review that finishes.
/// A finding with a fix and evidence, one on two lines, one on a whole file, and a skipped file.
pub fn reviewed() -> (Project, ModelServer) {
    let related = json!({"path": "README.md", "line": 1, "quote": "# Sample", "message": "Here."});
    let first = worded(
        claim(PATH, 2, FAULT),
        "Low: by 5%, or more",
        "One {0}.\n::add-mask::two ##[error] [a](b)",
    );
    let first =
        with(with(first, "replacement", "sum(prices)"), "related", json!([related, related]));
    let server = claiming(vec![
        first,
        with(worded(claim("b.py", 1, "x = 1\ny = 2"), "Unused", "Both."), "severity", "warning"),
        with(worded(claim("b.py", 1, "nowhere"), "Whole", "File."), "severity", "suggestion"),
    ]);
    let project = reviewed_by(&server, &[]);
    project.write(PATH, FAULTY.replace("return", "return '😀' and"));
    project.write("b.py", "x = 1\ny = 2\n");
    project.write("logo.png", b"\x89PNG\0");
    (project, server)
}

/// A project and its model, for a review that fails.
pub fn broken() -> (Project, ModelServer) {
    let server = ModelServer::chat(|_| Answer::error(401, "bad key"));
    (faulty_cart(&server), server)
}
