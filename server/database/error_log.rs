//! The exceptions that Laravel Telescope and CakePHP's Speculum keep in the database. Their tables
//! differ only in name.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use crate::{Database, Rows};
use base::incident::{Exception, FailedRequest, Frame, Incident, code};
use base::tool_error::{ErrorCode, ToolError};

const TABLES: [&str; 2] = ["telescope_entries", "speculum_entries"];
const LISTED: usize = 20;

/// A reader of the table in which Telescope or Speculum records exceptions.
pub struct ErrorLogTables<'a> {
    database: &'a Database,
    table: String,
}

impl<'a> ErrorLogTables<'a> {
    /// Finds the table, and fails if the database has neither.
    pub async fn find(database: &'a Database) -> Result<Self> {
        // An application may put a prefix before each table's name.
        let is_error_log = |name: &String| {
            TABLES.iter().any(|suffix| name.ends_with(suffix))
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
        };
        let mut names = database.schema().await?.tables.into_iter().map(|table| table.name);
        let Some(table) = names.find(is_error_log) else {
            let message = format!("{} has neither {}", database.name()?, TABLES.join(" nor "));
            bail!(ToolError::new(ErrorCode::NotFound, message));
        };
        Ok(Self { database, table })
    }

    /// Summaries of the latest exceptions, newest first. Of repeats, only the newest is listed.
    pub async fn recent(&self) -> Result<Vec<Value>> {
        let entries =
            self.entries("type = 'exception' AND should_display_on_index", LISTED).await?;
        let listed = |entry: &Value| {
            let mut incident = Incident::default();
            incident.note(facts(entry));
            incident.note(
                ["class", "message", "file", "line"].map(|key| (key, &entry["content"][key])),
            );
            json!(incident.facts)
        };
        Ok(entries.iter().map(listed).collect())
    }

    /// Reads one exception with its stack and its request. `id` is an exception's, or that of the
    /// job, the request or the batch in which one was raised.
    pub async fn exception(&self, id: &str) -> Result<Incident> {
        let id = uuid(id)?;
        let named = self.entries(&format!("uuid = '{id}'"), 1).await?.pop().unwrap_or_default();
        let batch = named["batch_id"].as_str().map_or(Ok(id.clone()), uuid)?;
        let others = format!("batch_id = '{batch}' AND type IN ('exception', 'request')");
        let others = self.entries(&others, LISTED).await?;
        let of_type = |kind: &str| others.iter().find(|entry| entry["type"] == kind);
        let (entry, raised) = match of_type("exception") {
            _ if named["type"] == "exception" => (&named, &named["content"]),
            _ if named["content"]["exception"].is_object() => {
                (&named, &named["content"]["exception"])
            }
            Some(entry) => (entry, &entry["content"]),
            None => bail!(ToolError::new(
                ErrorCode::NotFound,
                format!("no exception is recorded for {id}")
            )),
        };
        let mut incident = Incident::default();
        incident.note(facts(entry));
        incident.note([("job", &named["content"]["name"]), ("context", &raised["context"])]);
        incident.exceptions.push(Exception::new(
            &raised["class"],
            &raised["message"],
            frames(raised),
        ));
        if let Some(content) = of_type("request").map(|entry| &entry["content"]) {
            incident.note([("action", &content["controller_action"])]);
            let request = FailedRequest::new(
                &content["method"],
                &content["uri"],
                &content["headers"],
                &Value::Null,
                &content["payload"],
            );
            incident.request = Some(request);
        }
        Ok(incident)
    }

    /// The rows that match `condition`, newest first, each as an object.
    async fn entries(&self, condition: &str, most: usize) -> Result<Vec<Value>> {
        let sql = format!(
            "SELECT * FROM {} WHERE {condition} ORDER BY sequence DESC LIMIT {most}",
            self.table
        );
        let Rows { columns, values, .. } = self.database.query(&sql).await?;
        let entry = |row: Vec<Value>| {
            let mut entry = json!(
                columns.iter().map(|column| column.name.clone()).zip(row).collect::<Map<_, _>>()
            );
            if let Some(text) = entry["content"].as_str() {
                entry["content"] = serde_json::from_str(text).unwrap_or_default();
            }
            entry
        };
        Ok(values.into_iter().map(entry).collect())
    }
}

fn facts(entry: &Value) -> [(&'static str, &Value); 3] {
    let recorded = entry.get("created_at").unwrap_or(&entry["created"]);
    [
        ("id", &entry["uuid"]),
        ("recorded", recorded),
        ("occurrences", &entry["content"]["occurrences"]),
    ]
}

/// An exception's frames, starting with the place that threw, which is not in the trace.
fn frames(raised: &Value) -> Vec<Frame> {
    let places = [raised].into_iter().chain(raised["trace"].as_array().into_iter().flatten());
    let frame = |place: &Value| {
        let file = code(&place["file"])?;
        Some(Frame {
            in_app: !file.contains("/vendor/"),
            file,
            line: place["line"].as_u64(),
            function: code(&place["function"]),
            code: code(&place["line_preview"][place["line"].to_string()]),
        })
    };
    places.filter_map(frame).collect()
}

/// Checks that the text is a UUID, so that it can be written into a statement.
fn uuid(text: &str) -> Result<String> {
    let id = text.trim().to_lowercase();
    ensure!(
        id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'),
        ToolError::new(
            ErrorCode::InvalidArgument,
            "`id` must be a UUID; leave it out to list the recent ones"
        )
    );
    Ok(id)
}
