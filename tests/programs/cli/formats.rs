//! SARIF logs, held to the official schema.

use serde_json::{Value, json};
use support::project::{Project, Run};
use support::reports::{broken, reviewed};
use support::scripts::*;

/// What the 2.1.0 schema has against the log.
fn objections(project: &Project, log: &Value) -> String {
    let script = "const ajv = new (require('ajv'))({schemaId: 'auto', format: 'full'});
        ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
        const schema = require('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
        ajv.validate(schema, JSON.parse(fs.readFileSync(0))), ajv.errorsText()";
    let run = Run::of(project.command("sarif-node").args(["-p", script]), &log.to_string());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout.trim().to_owned()
}

#[test]
fn sarif_fits_its_schema() {
    for ((project, _server), code) in [(reviewed(), 0), (broken(), 2)] {
        let mut log = project.run(&["review", "--output", "sarif"]).json(code);
        assert_eq!(objections(&project, &log), "No errors");
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], code == 0);
        log["runs"][0]["columnKind"] = json!("bytes");
        assert_has(&objections(&project, &log), &["columnKind"]);
    }
}
