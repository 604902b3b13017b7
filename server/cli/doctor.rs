//! `secondlook doctor`: what is configured, what works, and what to do next.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::json;

use super::Invocation;
use super::arguments::{DoctorArguments, OutputFormat};
use super::terminal::{GREEN, RED, Terminal, YELLOW, print, print_json, safe};
use base::config::{self, Config, REPOSITORY_FILE};
use base::job::Job;
use base::outcome::{Outcome, describe};
use base::secrets::redact;
use base::text::count;
use database::Database;
use engine::review::ReviewSurvey;
use engine::session::{self, MODEL_SET_UP, Session};
use engine::set_up::{self, CALLS_NO_TOOL};
use exec::SandboxLevel;
use forge::{ForgeLocation, IssueTracker, Redmine, Sentry};
use llm::Model;
use repo::{Revision, Scope};

const NEEDS_TRUST: &str = ", may run only if you agree, or after `secondlook trust`";

/// One line of the report: what was checked, and how it stands.
#[derive(Serialize)]
struct Diagnosis {
    name: &'static str,
    status: DiagnosisStatus,
    detail: String,
}

/// How a check came out. Only a `Problem` makes the command fail.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum DiagnosisStatus {
    Ok,
    Note,
    Problem,
}

/// The report so far, with a method for each thing to check.
#[derive(Default)]
struct Diagnoses(Vec<Diagnosis>);

/// Checks the repository, settings, rules, sandbox, services and models, and prints a line for each.
pub async fn run(invocation: &Invocation, arguments: &DoctorArguments) -> Outcome {
    let job = Terminal::new(false).job();
    let mut diagnoses = Diagnoses::default();
    let session =
        diagnoses.attempt("repository", invocation.session(arguments.model.flags()).await);
    let config = match &session {
        Some(session) => {
            diagnoses.repository(session).await;
            session.job_config().await.map(|resolved| resolved.config)
        }
        None => Config::for_user(&invocation.overrides(arguments.model.flags())),
    };
    if let Some(config) = diagnoses.attempt("settings", config) {
        diagnoses.settings(&config);
        if let Some(session) = &session {
            diagnoses.rules_and_nested_settings(session).await;
        }
        diagnoses.sandbox(&config).await;
        if let Some(session) = &session {
            diagnoses.runners_and_formatters(session).await;
            diagnoses.analyzers(session).await;
            diagnoses.hosting(session, &config).await;
            diagnoses.data(session, &config).await;
        }
        let root = session.as_ref().map(Session::root);
        let model = session::connect(&config, root).await;
        match diagnoses.attempt("model", model) {
            Some(Some(model)) => {
                diagnoses.add("model", DiagnosisStatus::Ok, &model.describe());
                if !arguments.no_model {
                    diagnoses.connection(&job, &model, &config).await;
                }
                let verifier = session::connect_verifier(&config, root).await;
                if let Some(verifier) = diagnoses.attempt("verifier", verifier).flatten() {
                    diagnoses.add("verifier", DiagnosisStatus::Ok, &verifier.describe());
                    if !arguments.no_model {
                        diagnoses.connection(&job, &verifier, &config).await;
                    }
                }
            }
            Some(None) => {
                let advice =
                    format!("none, so only the built-in checks and analyzers run; {MODEL_SET_UP}");
                diagnoses.add("model", DiagnosisStatus::Note, &advice);
            }
            None => {}
        }
    }

    let problem = diagnoses.0.iter().find(|item| item.status == DiagnosisStatus::Problem);
    let error = problem.map(|item| anyhow!("{}: {}", item.name, item.detail));
    let outcome = if error.is_some() { Outcome::Error } else { Outcome::Completed };
    let next = if error.is_some() {
        "Mend the problems above, then run `secondlook doctor` again."
    } else {
        "Next: change some code and run `secondlook review`."
    };
    match arguments.model.output {
        OutputFormat::Text => {
            print(&format!(
                "{}\n{next}\n",
                diagnoses.0.iter().map(Diagnosis::line).collect::<String>()
            ));
        }
        OutputFormat::Json => {
            let own = json!({"checks": diagnoses.0});
            print_json(&outcome.document(error.as_ref(), next, job.budget().spent(), own));
        }
    }
    outcome
}

impl Diagnoses {
    fn add(&mut self, name: &'static str, status: DiagnosisStatus, detail: &str) {
        self.0.push(Diagnosis { name, status, detail: redact(detail) });
    }

    fn attempt<T>(&mut self, name: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(name, DiagnosisStatus::Problem, &describe(&error))).ok()
    }

    async fn repository(&mut self, session: &Session) {
        if let Some(version) = self.attempt("git", session.repository.version().await) {
            self.add("git", DiagnosisStatus::Ok, &version);
        }
        self.add("repository", DiagnosisStatus::Ok, &session.root().display().to_string());
        let base = session.configured_base(Revision::WorkingTree).await;
        match Scope::Branch(base).resolve(&session.repository).await {
            Ok(ends) => {
                self.add(
                    "branch",
                    DiagnosisStatus::Ok,
                    &format!("--branch starts at {:.12}, from {}", ends.old, ends.old_name),
                );
            }
            Err(error) => self.add("branch", DiagnosisStatus::Note, &describe(&error)),
        }
    }

    fn settings(&mut self, config: &Config) {
        if let Some(file) = self.attempt("settings", config::user_file()) {
            let state = if file.exists() { "" } else { " (not there yet)" };
            let places =
                format!("yours are in {}{state}, the team's in {REPOSITORY_FILE}", file.display());
            self.add("settings", DiagnosisStatus::Ok, &places);
        }
        for (key, (value, origin)) in &config.given {
            // A command line, a header or a URL's query may hold the key itself.
            let is_hidden =
                ["_command", ".headers", "database.url"].iter().any(|end| key.ends_with(end));
            let value = match value.as_str().and_then(|text| text.split_once('?')) {
                _ if is_hidden => "(set)".to_owned(),
                Some((address, _)) if key.ends_with("url") => format!("\"{address}?…\""),
                _ => value.to_string(),
            };
            self.add(
                "settings",
                DiagnosisStatus::Ok,
                &format!("{key} = {value}, from {}", origin.description()),
            );
        }
        for warning in config.warnings() {
            self.add("settings", DiagnosisStatus::Note, &warning);
        }
    }

    /// Lists the rule files. A review works without them, so no fault in one is a problem.
    async fn rules_and_nested_settings(&mut self, session: &Session) {
        let Some(survey) = self.attempt("rules", ReviewSurvey::of(session).await) else { return };
        for warning in &survey.nested_settings {
            self.add("settings", DiagnosisStatus::Note, warning);
        }
        if survey.rules.is_empty() {
            let advice = "no rule files; to tell the model what matters here, write a REVIEW.md";
            self.add("rules", DiagnosisStatus::Ok, advice);
        }
        for file in &survey.rules {
            let status = if file.is_sound { DiagnosisStatus::Ok } else { DiagnosisStatus::Note };
            self.add("rules", status, &file.detail);
        }
    }

    async fn sandbox(&mut self, config: &Config) {
        let warnings = SandboxLevel::find(&config.settings.exec).await.warnings();
        if warnings.is_empty() {
            self.add("sandbox", DiagnosisStatus::Ok, "commands run in namespaces of their own");
        } else {
            self.add("sandbox", DiagnosisStatus::Note, &warnings.join(" "));
        }
    }

    async fn runners_and_formatters(&mut self, session: &Session) {
        let found = async { session.runners_and_formatters(&session.job_config().await?).await };
        let Some([runners, formatters]) = self.attempt("tests", found.await) else { return };
        if runners.is_empty() {
            let remedy = "no known runner was found, so fixes are not tested; set `tests.command`";
            self.add("tests", DiagnosisStatus::Note, remedy);
        }
        for (name, tools) in [("tests", &runners), ("formatter", &formatters)] {
            for (tool, is_allowed) in tools {
                let (status, state) = match is_allowed {
                    _ if tool.found_in.is_empty() => (DiagnosisStatus::Note, ""),
                    true if tool.missing_in.is_empty() => (DiagnosisStatus::Ok, ", may run"),
                    true => (DiagnosisStatus::Note, ""),
                    false => (DiagnosisStatus::Note, NEEDS_TRUST),
                };
                self.add(name, status, &format!("{}{state}", tool.description()));
            }
        }
        if formatters.is_empty() {
            self.add(
                "formatter",
                DiagnosisStatus::Ok,
                "the project uses none that secondlook knows",
            );
        }
    }

    async fn analyzers(&mut self, session: &Session) {
        let Some(found) = self.attempt("analyzers", session.analyzers().await) else { return };
        if found.is_empty() {
            self.add(
                "analyzers",
                DiagnosisStatus::Ok,
                "the project uses none that secondlook knows",
            );
        }
        for (analyzer, is_allowed) in found {
            let (status, state) = match (analyzer.is_installed, is_allowed) {
                (false, _) => (DiagnosisStatus::Note, ", is not installed"),
                (true, false) => (DiagnosisStatus::Note, NEEDS_TRUST),
                (true, true) => (DiagnosisStatus::Ok, ", may run"),
            };
            self.add(
                "analyzers",
                status,
                &format!("{}, in {}{state}", analyzer.name, analyzer.places()),
            );
        }
    }

    /// Checks the forge and the issue tracker. Neither is contacted. Reviewing needs no forge, so
    /// having none is no problem.
    async fn hosting(&mut self, session: &Session, config: &Config) {
        match ForgeLocation::find(&session.repository, &config.settings).await {
            Ok(forge) => {
                let place = format!("{}, named by {}", forge.name(), forge.source);
                self.credential("forge", &place, forge.missing_token());
            }
            Err(error) => self.add("forge", DiagnosisStatus::Note, &describe(&error)),
        }
        if let Some(Some(redmine)) = self.attempt("tracker", Redmine::find(&config.settings)) {
            self.credential("tracker", &redmine.name(), redmine.missing_token());
        }
    }

    /// Checks the database and Sentry. Only the database is contacted.
    async fn data(&mut self, session: &Session, config: &Config) {
        let settings = &config.settings;
        if let Some(database) = Database::find(session.root(), settings)
            && let Some(schema) = self.attempt("database", database.schema().await)
        {
            let name = database.name().unwrap_or_default();
            let tables = schema.tables.len();
            self.add(
                "database",
                DiagnosisStatus::Ok,
                &format!("{name}, with {}", count(tables, "table")),
            );
        }
        if settings.sentry.org.is_some() {
            match Sentry::find(settings).and_then(|sentry| sentry.name()) {
                Ok(name) => self.credential("sentry", &name, None),
                Err(error) => self.add("sentry", DiagnosisStatus::Note, &describe(&error)),
            }
        }
    }

    fn credential(&mut self, name: &'static str, place: &str, remedy: Option<String>) {
        match remedy {
            None => self.add(name, DiagnosisStatus::Ok, &format!("{place}, with a token")),
            Some(remedy) => {
                self.add(name, DiagnosisStatus::Note, &format!("{place}, with no token; {remedy}"));
            }
        }
    }

    /// One small request, which also shows whether the model can call tools.
    async fn connection(&mut self, job: &Job, model: &Model, config: &Config) {
        let called = set_up::test(job, model, &config.settings.limits).await;
        match self.attempt("connection", called) {
            Some(true) => {
                self.add("connection", DiagnosisStatus::Ok, "the model answers and calls tools");
            }
            Some(false) => self.add("connection", DiagnosisStatus::Note, CALLS_NO_TOOL),
            None => {}
        }
    }
}

impl Diagnosis {
    fn line(&self) -> String {
        let (style, status) = match self.status {
            DiagnosisStatus::Ok => (GREEN, "ok"),
            DiagnosisStatus::Note => (YELLOW, "note"),
            DiagnosisStatus::Problem => (RED, "problem"),
        };
        format!("{style}{status:8}{style:#}{:12}{}\n", self.name, safe(&self.detail))
    }
}
