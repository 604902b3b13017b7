//! Redmine, which holds issues and no code.

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;

use crate::api::{Api, ApiOptions, segment};
use crate::response::{failure, status_of};
use crate::token::{Token, variable};
use crate::urls::web_url;
use crate::{Issue, IssueComment, IssueTracker};
use base::config::Settings;
use base::text::one_line;

/// A client for the issues of a Redmine site, or of one project there.
pub struct Redmine {
    api: Api,
    url: Url,
    project: Option<String>,
}

/// The response that holds one issue.
#[derive(Deserialize)]
struct IssueResponse {
    issue: ApiIssue,
}

/// The response that lists issues.
#[derive(Deserialize)]
struct IssueList {
    issues: Vec<ApiIssue>,
}

/// An issue, as the API writes it.
#[derive(Deserialize)]
struct ApiIssue {
    id: u64,
    subject: String,
    description: Option<String>,
    author: Option<Named>,
    status: Named,
    tracker: Option<Named>,
    category: Option<Named>,
    #[serde(default)]
    journals: Vec<Journal>,
}

/// An entry in an issue's history, which may hold a comment.
#[derive(Deserialize)]
struct Journal {
    user: Option<Named>,
    notes: Option<String>,
    #[serde(default)]
    private_notes: bool,
}

/// A user, status, tracker or category, of which only the name is read.
#[derive(Default, Deserialize)]
struct Named {
    name: String,
}

impl Redmine {
    /// Makes the client. `None` unless the settings name a site. Sends nothing yet.
    pub fn find(all @ Settings { redmine: settings, .. }: &Settings) -> Result<Option<Self>> {
        let Some(url) = &settings.url else { return Ok(None) };
        let url = web_url(url).context("mend `redmine.url` (SECONDLOOK_REDMINE_URL)")?;
        let token = Token::new("REDMINE_API_KEY", &variable);
        let api = Api::new("Redmine", &url, String::new(), &token, ApiOptions::of(all));
        let api = api.with_token_in("x-redmine-api-key", "")?;
        Ok(Some(Self { api, url, project: settings.project.clone() }))
    }

    /// What the user must set for an API key to be sent. `None` if there is one.
    pub fn missing_token(&self) -> Option<String> {
        self.api.token.remedy()
    }

    fn record(&self, found: ApiIssue) -> Issue {
        // An agent could repeat a private note in public.
        let journals = found.journals.into_iter().filter(|journal| !journal.private_notes);
        let remarks = journals.filter_map(|journal| {
            let body = journal.notes.filter(|notes| !notes.is_empty())?;
            Some(IssueComment { author: journal.user.unwrap_or_default().name, body })
        });
        Issue {
            number: found.id,
            url: format!("{}/issues/{}", self.url.as_str().trim_end_matches('/'), found.id),
            title: found.subject,
            body: found.description.unwrap_or_default(),
            author: found.author.unwrap_or_default().name,
            state: found.status.name,
            labels: [found.tracker, found.category]
                .into_iter()
                .flatten()
                .map(|label| label.name)
                .collect(),
            remarks: remarks.collect(),
        }
    }
}

#[async_trait]
impl IssueTracker for Redmine {
    fn name(&self) -> String {
        let project =
            self.project.as_ref().map(|project| format!("{project} on ")).unwrap_or_default();
        format!("{project}Redmine at {}", self.url.authority())
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let path = format!("issues/{number}.json?include=journals");
        Ok(self.record(self.api.get::<IssueResponse>(&path).await.map_err(explained)?.issue))
    }

    async fn open_issues(&self, limit: usize) -> Result<Vec<Issue>> {
        let mut path = format!("issues.json?status_id=open&sort=id:desc&limit={limit}");
        if let Some(project) = &self.project {
            path += &format!("&project_id={}", segment(project)?);
        }
        let found: IssueList = self.api.get(&path).await.map_err(explained)?;
        Ok(found.issues.into_iter().map(|issue| self.record(issue)).collect())
    }

    async fn create_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let unnamed = "set `redmine.project` (SECONDLOOK_REDMINE_PROJECT) to say where issues go";
        let project = self.project.as_ref().ok_or_else(|| failure(unnamed.to_owned()))?;
        let issue =
            json!({"issue": {"project_id": project, "subject": title, "description": body}});
        Ok(self.record(
            self.api.post::<IssueResponse>("issues.json", &issue).await.map_err(explained)?.issue,
        ))
    }

    async fn comment_on_issue(&self, number: u64, body: &str) -> Result<()> {
        let path = format!("issues/{number}.json");
        let change = json!({"issue": {"notes": body}});
        self.api.write(Method::PUT, &path, &change).await.map_err(explained)?;
        // Redmine reports success, and drops the note, for one who may edit but not comment.
        let issue =
            self.issue(number).await.context("the comment was sent, but cannot be read back")?;
        let dropped =
            "Redmine dropped the comment; REDMINE_API_KEY needs the permission \"Add notes\"";
        let is_there =
            issue.remarks.iter().any(|comment| one_line(&comment.body) == one_line(body));
        ensure!(is_there, failure(dropped.to_owned()));
        Ok(())
    }
}

/// Adds the likely cause to an error. Redmine gives no reason for a 403, and "Project cannot be
/// blank" for a 422.
fn explained(error: anyhow::Error) -> anyhow::Error {
    match status_of(&error) {
        Some(StatusCode::FORBIDDEN) => {
            error.context("Redmine refused, as it also does while its REST API is turned off")
        }
        Some(StatusCode::UNPROCESSABLE_ENTITY) => error.context(
            "check `redmine.project`, that the key may add issues there, and that no other field \
             is required",
        ),
        _ => error,
    }
}
