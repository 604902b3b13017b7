//! SARIF 2.1.0. Its fixes are left out, because it has no way to call one safe.

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{AnalyzerDiagnostic, AnalyzerFailure, ColumnUnit, Point, json};
use base::finding::Severity;

/// A whole SARIF document.
#[derive(Deserialize)]
struct Log {
    runs: Vec<Value>,
}

/// Parses a SARIF log, without its suppressed and passing results. Fails if a run did.
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let mut diagnostics = Vec::new();
    for run in json::<Log>(output)?.runs {
        if let Some(failed) =
            items(&run["invocations"]).find(|invocation| invocation["executionSuccessful"] == false)
        {
            let cause = failed["toolExecutionNotifications"][0]["message"]["text"].as_str();
            bail!(AnalyzerFailure(cause.unwrap_or("its report says that it failed").to_owned()));
        }
        let results = run["results"].as_array().context("a run has no results")?;
        diagnostics.extend(
            results.iter().filter(|result| is_fault(result)).map(|result| diagnostic(&run, result)),
        );
    }
    Ok(diagnostics)
}

fn is_fault(result: &Value) -> bool {
    let is_suppressed = items(&result["suppressions"])
        .any(|suppression| suppression["status"].is_null() || suppression["status"] == "accepted");
    !is_suppressed
        && result["baselineState"] != "absent"
        && result["kind"] != "pass"
        && result["kind"] != "notApplicable"
}

fn diagnostic(run: &Value, result: &Value) -> AnalyzerDiagnostic {
    let rules = &run["tool"]["driver"]["rules"];
    let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
    let by_index = number(&result["ruleIndex"]).and_then(|index| rules.get(index));
    let rule = by_index
        .or_else(|| items(rules).find(|rule| rule["id"].as_str() == id))
        .unwrap_or(&Value::Null);
    let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());

    let place = &result["locations"][0]["physicalLocation"];
    let field = |name: &str| number(&place["region"][name]);
    let (start, end) = match (field("startLine"), field("charOffset")) {
        (None, Some(offset)) => {
            let end = offset.saturating_add(field("charLength").unwrap_or(0));
            (Some(Point::Offset(offset)), Some(Point::Offset(end)))
        }
        (line, _) => {
            let column = field("startColumn").or(field("endColumn").map(|_| 1));
            (Point::at(line, column), Point::at(field("endLine").or(line), field("endColumn")))
        }
    };
    AnalyzerDiagnostic {
        start,
        end,
        unit: (run["columnKind"] == "utf16CodeUnits").then_some(ColumnUnit::Utf16),
        help: rule["helpUri"].as_str().unwrap_or_default().to_owned(),
        severity: if matches!(level, Some("note" | "none")) {
            Severity::Suggestion
        } else {
            Severity::Warning
        },
        ..AnalyzerDiagnostic::new(
            &file(run, &place["artifactLocation"]),
            id.or(rule["id"].as_str()).map(str::to_owned),
            message(&result["message"], rule),
        )
    }
}

fn message(message: &Value, rule: &Value) -> String {
    let stored = message["id"].as_str().and_then(|id| rule["messageStrings"][id]["text"].as_str());
    let template = message["text"].as_str().or(stored).unwrap_or_default().to_owned();
    items(&message["arguments"]).enumerate().fold(template, |text, (index, argument)| {
        text.replace(&format!("{{{index}}}"), argument.as_str().unwrap_or_default())
    })
}

fn file(run: &Value, location: &Value) -> String {
    let listed = number(&location["index"]).map(|index| &run["artifacts"][index]["location"]);
    let location = listed.filter(|_| location["uri"].is_null()).unwrap_or(location);
    let uri = location["uri"].as_str().unwrap_or_default();
    let base =
        location["uriBaseId"].as_str().and_then(|id| run["originalUriBaseIds"][id]["uri"].as_str());
    let absolute =
        Url::options().base_url(base.and_then(|base| Url::parse(base).ok()).as_ref()).parse(uri);
    match absolute.ok().and_then(|url| url.to_file_path().ok()) {
        Some(path) => path.to_string_lossy().into_owned(),
        None => percent_decode_str(uri).decode_utf8_lossy().into_owned(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rules_messages_and_files_may_be_given_by_reference() {
        let at = |artifact| json!([{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": 2}}}]);
        let log = json!({"runs": [{
            "columnKind": "utf16CodeUnits",
            "originalUriBaseIds": {"SRC": {"uri": "file:///app/src/"}},
            "artifacts": [{"location": {"uri": "a%20b.c", "uriBaseId": "SRC"}}],
            "tool": {"driver": {"rules": [{
                "id": "R1", "defaultConfiguration": {"level": "note"}, "messageStrings": {"m": {"text": "{0} is odd"}},
            }]}},
            "results": [
                {"ruleIndex": 0, "message": {"id": "m", "arguments": ["x"]}, "locations": at(json!({"index": 0}))},
                {"ruleId": "R2", "message": {"text": "b"}, "locations": at(json!({"uri": "c%23.c", "uriBaseId": "%SRCROOT%"}))},
                {"ruleId": "R3", "message": {"text": "c"}, "suppressions": [{"kind": "inSource"}]},
                {"ruleId": "R4", "message": {"text": "d"}, "kind": "pass"},
            ],
        }]});
        let found = parse(&log.to_string()).unwrap();
        assert_eq!(found[0].unit, Some(ColumnUnit::Utf16));
        let found: Vec<_> = found
            .iter()
            .map(|diagnostic| {
                (&*diagnostic.file, &*diagnostic.rule, &*diagnostic.message, diagnostic.severity)
            })
            .collect();
        assert_eq!(
            found,
            [
                ("/app/src/a b.c", "R1", "x is odd", Severity::Suggestion),
                ("c#.c", "R2", "b", Severity::Warning)
            ]
        );
    }

    #[test]
    fn a_run_that_failed_is_not_a_clean_one() {
        for run in [
            json!({"results": [], "invocations": [{"executionSuccessful": false}]}),
            json!({"results": null}),
        ] {
            assert!(parse(&json!({"runs": [run]}).to_string()).is_err(), "{run}");
        }
    }
}
