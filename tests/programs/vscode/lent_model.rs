//! The models that *Set Up a Model* finds: one that another extension provides, and an Ollama.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use support::http::{Listener, Response};
use support::model::{Answer, MODEL, ModelServer, Wire};
use support::project::Project;
use support::scripts::{FAULT, FAULTY, assert_has, claim, submission};

use super::window::Window;

/// The server behind `test-models/extension.cjs`.
pub struct LentModel {
    _listener: Listener,
    _ollama: ModelServer,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl LentModel {
    pub fn start(project: &mut Project) -> Self {
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let log = Arc::clone(&requests);
        let listener = Listener::start(move |request, connection| {
            log.lock().push(request.body.clone());
            Response::json(200, &reply(&request.body)).send(connection)
        });
        let ollama = ModelServer::start(Wire::Ollama, |_| Answer::call("ping", json!({})));
        let ollama = ollama.behind(|request| match request.route() {
            "/api/tags" => Err(Response::json(200, &json!({"models": [{"name": MODEL}]}))),
            _ => Ok(request),
        });
        project.set_env("MODEL_URL", &listener.url());
        project.set_env("OLLAMA_HOST", &ollama.url());
        Self { _listener: listener, _ollama: ollama, requests }
    }

    pub fn use_it(&self, window: &mut Window, project: &Project) {
        project.commit("All so far");
        window.step("useTheEditorsModel", &[]);
        project.write("sum.py", FAULTY);
        window.step("reviewAndBeTold", &["Needs changes"]);
        let requests = self.requests.lock().clone();
        let second = requests.iter().find(|it| it["messages"][2].is_object()).unwrap();
        let [task, call, result] = [0, 1, 2].map(|at| &second["messages"][at]);
        assert_has(&task.to_string(), &["user", FAULT]);
        assert_eq!(call["parts"], json!(["Let me see.", {"id": "call1", "name": "read_file"}]));
        assert_eq!([&result["role"], &result["parts"][0]["id"]], ["user", "call1"]);
        assert_has(&result.to_string(), &["# Sample"]);

        project.write("sum.py", "over_quota = True\n");
        window.step("reviewAndBeTold", &["check your plan's limits"]);
        window.step("useAFoundModel", &["ollama scripted"]);
    }
}

fn reply(request: &Value) -> Value {
    let offers =
        |tool: &str| request["tools"].as_array().unwrap().iter().any(|it| it["name"] == tool);
    let (name, arguments) = match request["messages"].as_array().unwrap().len() {
        _ if request.to_string().contains("over_quota") => return json!({"error": "No more."}),
        _ if offers("ping") => ("ping", json!({})),
        _ if offers("submit_verdict") => ("submit_verdict", json!({"keep": true})),
        1 => ("read_file", json!({"path": "README.md"})),
        _ => ("submit_review", submission(&[claim("sum.py", 2, FAULT)])),
    };
    json!({"name": name, "arguments": arguments})
}
