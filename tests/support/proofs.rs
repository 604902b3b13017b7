//! Models that find a fault and write a test for it, and ways to read a proof.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::model::{Answer, ModelServer, Seen};
use crate::project::{Project, Run};
use crate::scripts::{is_finder, submit};

/// A correct `total.sh`, which prints the sum of its two arguments.
pub const SOUND_SCRIPT: &str = "#!/bin/sh\necho $(($1 + $2))\n";
/// [`SOUND_SCRIPT`] with a fault on its second line.
pub const FAULTY_SCRIPT: &str = "#!/bin/sh\necho $(($1 - $2))\n";
/// A test that tells the two apart.
pub const SCRIPT_TEST: &str =
    "sum=$(sh total.sh 5 2)\n[ \"$sum\" = 7 ] || { echo \"5 and 2 made $sum\"; exit 1; }\n";

/// Whether the request is that of the agent that writes a proof.
pub fn is_proof_writer(seen: &Seen) -> bool {
    seen.tools.iter().any(|tool| tool == "submit_proof")
}

/// Whether the request is that of the verifier, about a proof.
pub fn is_about_proof(seen: &Seen) -> bool {
    seen.prompt.contains("<after_the_change>")
}

/// The answer that hands in a test.
pub fn submit_proof(path: &str, content: &str) -> Answer {
    Answer::call("submit_proof", json!({"path": path, "content": content}))
}

/// A project whose model makes one claim, and hands in whichever test it is given.
pub struct Proving {
    /// The repository, with the change not committed.
    pub project: Project,
    /// The model.
    pub model: ModelServer,
    test: Arc<Mutex<(String, String)>>,
}

impl Proving {
    /// Commits `files`, and then writes `changes`.
    pub fn new(files: &[(&str, &str)], changes: &[(&str, &str)], claim: Value) -> Self {
        let test = Arc::new(Mutex::new((String::new(), String::new())));
        let given = Arc::clone(&test);
        let model = ModelServer::chat(move |seen| {
            let (path, content) = &*given.lock();
            if is_finder(seen) {
                submit(std::slice::from_ref(&claim))
            } else {
                submit_proof(path, content)
            }
        });
        let mut project = Project::with(files);
        model.configure(&mut project);
        for (path, content) in changes {
            project.write(path, content);
        }
        Self { project, model, test }
    }

    /// Makes this the test that the model hands in.
    pub fn write_test(&self, path: &str, content: &str) {
        *self.test.lock() = (path.to_owned(), content.to_owned());
    }

    /// The finding's proof, from a new review in which the model hands in this test.
    #[track_caller]
    pub fn proof(&self, path: &str, content: &str) -> Value {
        self.write_test(path, content);
        let flags = ["--prove", "--yes", "--no-cache", "--no-analyzers"];
        self.project.review(&flags).json(0)["findings"][0]["proof"].take()
    }

    /// Checks that the test proves nothing, for a reason with these words.
    #[track_caller]
    pub fn assert_inconclusive(&self, path: &str, content: &str, words: &str) {
        let proof = self.proof(path, content);
        assert_eq!(proof["status"], "inconclusive", "{proof:#}");
        assert!(proof["reason"].as_str().unwrap().contains(words), "{proof:#}");
    }

    /// Checks that the test gets this status and a failure with these words, and that its command
    /// fails in the same way for a person who adds the test. Returns the command.
    #[track_caller]
    pub fn assert_shown(&self, path: &str, content: &str, status: &str, words: &str) -> String {
        let proof = self.proof(path, content);
        assert_eq!(proof["status"], status, "{proof:#}");
        assert!(proof["output"].as_str().unwrap().contains(words), "{proof:#}");
        let file = self.project.root.join(path);
        let before = std::fs::read_to_string(&file).ok();
        self.project.write(path, before.clone().unwrap_or_default() + content);
        let command = proof["command"].as_str().unwrap();
        let run = Run::of(self.project.command("sh").args(["-c", command]), "");
        assert!(
            run.code != 0 && format!("{}{}", run.stdout, run.stderr).contains(words),
            "{run:?}"
        );
        match before {
            Some(text) => self.project.write(path, text),
            None => std::fs::remove_file(file).unwrap(),
        }
        command.to_owned()
    }
}
