//! A finding as reports and tools give it.

use serde_json::{Value, json};

use super::{Finding, Span, Verification};

impl Finding {
    /// The finding as JSON for reports and tools, with lines and columns from 1.
    pub fn to_json(&self) -> Value {
        let related = self.related.iter().map(|related| {
            let line = related.site.text.position(related.site.range.start).line;
            json!({"path": related.site.path, "line": line, "message": related.message})
        });
        let edits =
            self.fix.iter().map(|edit| located(&edit.site, json!({"text": edit.replacement})));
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
                "rule": self.backing.rule,
                "verified": self.is_from_model().then_some(self.backing.verification == Verification::Passed),
                "related": related.collect::<Vec<_>>(),
                "fix": (!edits.is_empty()).then(|| json!({"edits": edits})),
            }),
        )
    }
}

/// The span's path and position, followed by the fields of `rest`.
fn located(span: &Span, rest: Value) -> Value {
    let (start, end) = span.positions();
    let mut object = json!({
        "path": span.path,
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    });
    if let (Value::Object(fields), Value::Object(rest)) = (&mut object, rest) {
        fields.extend(rest);
    }
    object
}
