//! A finding as reports and tools give it.

use serde_json::{Value, json};

use super::{Finding, Proof, Related, Span, Verification};

impl Finding {
    /// The finding as JSON for reports and tools, with lines and columns from 1.
    pub fn to_json(&self) -> Value {
        let related = self.related.iter().map(|related| {
            let Related { site, message } = related;
            let line = site.positions().0.line;
            with_cell(site, json!({"path": site.path, "line": line, "message": message}))
        });
        let edits = self.stored_fix().into_iter();
        let edits = edits.map(|edit| located(&edit.site, json!({"text": edit.replacement})));
        let edits: Vec<_> = edits.collect();
        located(
            &self.site,
            json!({
                "id": self.id,
                "file_level": self.site.is_whole_file(),
                "severity": self.severity,
                "category": self.category,
                "source": self.source,
                "title": self.title,
                "message": self.explanation(),
                "rule": self.provenance.rule,
                "verified": self.is_from_model().then_some(self.provenance.verification == Verification::Passed),
                "proof": self.proof().map(Proof::to_json),
                "related": related.collect::<Vec<_>>(),
                "fix": (!edits.is_empty()).then(|| json!({"edits": edits})),
            }),
        )
    }
}

/// The span's path and position, followed by the fields of `rest`.
fn located(span: &Span, rest: Value) -> Value {
    let (start, end) = span.positions();
    let object = json!({
        "path": span.path,
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    });
    let mut object = with_cell(span, object);
    if let (Value::Object(fields), Value::Object(rest)) = (&mut object, rest) {
        fields.extend(rest);
    }
    object
}

/// The object with the span's cell and its line there, if it is in a notebook.
fn with_cell(span: &Span, mut object: Value) -> Value {
    if let Some((cell, line)) = span.cell_and_line() {
        object["cell"] = cell.into();
        object["cell_line"] = line.into();
    }
    object
}
