//! The text of a file of dismissals.
//!
//! Each is one line, in the order of the ids. Two branches then seldom add at the same place, and
//! where they do, keeping both sides' lines is always right. Comments and unknown keys are kept.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, Item, Value};

use super::RecordedFinding;
use base::text::Text;

const VERSION: u32 = 1;
const KEY: &str = "dismissed";
const EMPTY: &str = "# Findings that secondlook no longer shows. Delete a line to have one back.\n\
                     version = 1\n\
                     dismissed = [\n]\n";
const INDENT: &str = "\n  ";

/// A file's top-level keys, which tell why its list cannot be read.
#[derive(Deserialize)]
struct Header {
    version: u32,
    #[serde(flatten)]
    others: toml::Table,
}

/// A file's list of dismissals.
#[derive(Deserialize)]
struct Body {
    version: u32,
    dismissed: Option<Vec<RecordedFinding>>,
}

/// Reads the dismissals in a file's text. Fails for another version of the format.
pub fn parse(text: &Text) -> Result<Vec<RecordedFinding>> {
    if text.as_str().trim().is_empty() {
        return Ok(Vec::new());
    }
    let body = toml::from_str::<Body>(text.as_str());
    if let Ok(Body { version: VERSION, dismissed: Some(dismissed) }) = body {
        return Ok(dismissed);
    }
    let Header { version, others } = toml::from_str(text.as_str())?;
    ensure!(version == VERSION, "it has version {version}, which needs a newer secondlook");
    // Under a mistyped key, every dismissal would be lost without a word.
    if let Some((key, _)) = others.iter().find(|(_, value)| value.is_array()) {
        ensure!(others.contains_key(KEY), "its list is named `{key}`; rename it to `{KEY}`");
    }
    Ok(body?.dismissed.unwrap_or_default())
}

/// The text with one more dismissal. An earlier dismissal of the same finding gives way, but its
/// reason is kept for want of another.
pub fn add(text: Option<&Text>, dismissal: &RecordedFinding) -> Result<Text> {
    let is_same =
        |other: &RecordedFinding| (&other.id, &other.title) == (&dismissal.id, &dismissal.title);
    edit(text, |array, known| {
        let mut dismissal = dismissal.clone();
        for earlier in take(array, known, is_same) {
            if dismissal.reason.is_empty() {
                dismissal.reason = earlier.reason;
            }
        }
        let id = |value: &Value| Some(value.as_inline_table()?.get("id")?.as_str()?.to_owned());
        let index =
            array.iter().take_while(|value| id(value).as_ref() <= Some(&dismissal.id)).count();
        array.insert_formatted(index, line(&dismissal)?);
        Ok(())
    })
}

/// The text without the dismissals that have this id, and those.
pub fn remove(text: &Text, id: &str) -> Result<(Text, Vec<RecordedFinding>)> {
    let mut removed = Vec::new();
    let text = edit(Some(text), |array, known| {
        removed = take(array, known, |dismissal| dismissal.id == id);
        Ok(())
    })?;
    Ok((text, removed))
}

fn edit(
    text: Option<&Text>,
    change: impl FnOnce(&mut Array, Vec<RecordedFinding>) -> Result<()>,
) -> Result<Text> {
    let empty = Text::new(EMPTY);
    let text = text.filter(|text| !text.as_str().trim().is_empty()).unwrap_or(&empty);
    let known = parse(text)?;
    let mut document: DocumentMut = text.as_str().replace("\r\n", "\n").parse()?;
    let list = document.entry(KEY).or_insert(Item::Value(Array::new().into()));
    list.make_value();
    let array = list.as_array_mut().context("`dismissed` is not a list")?;
    change(array, known)?;
    for value in array.iter_mut().filter(|value| !prefix(value).contains('\n')) {
        value.decor_mut().set_prefix(INDENT);
    }
    array.set_trailing_comma(true);
    if array.trailing().as_str().is_none_or(|end| !end.contains('\n')) {
        array.set_trailing("\n");
    }
    let written = document.to_string().replace('\n', text.line_ending(0));
    Ok(text.edited([(0..text.as_str().len(), written.as_str())]))
}

/// Removes the wanted items from `array`, but not their comments, and returns them. `known` are the
/// array's own items.
fn take(
    array: &mut Array,
    known: Vec<RecordedFinding>,
    is_wanted: impl Fn(&RecordedFinding) -> bool,
) -> Vec<RecordedFinding> {
    let wanted = known.into_iter().enumerate().rev().filter(|(_, dismissal)| is_wanted(dismissal));
    let taken = wanted.map(|(index, dismissal)| {
        // A comment above an item, or after the one before it, is stored with the item.
        let removed = array.remove(index);
        let comments = prefix(&removed).trim_end();
        if let Some(next) = array.get_mut(index) {
            let joined = format!("{comments}{}", prefix(next));
            next.decor_mut().set_prefix(joined);
        } else {
            array.set_trailing(format!("{comments}{}", array.trailing().as_str().unwrap_or("\n")));
        }
        dismissal
    });
    taken.collect()
}

fn prefix(value: &Value) -> &str {
    value.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// A dismissal as an inline table on one line. TOML's own writers spread a string with a line break
/// over several lines. JSON's escapes are TOML's too, except that JSON lets DEL stand for itself.
fn line(dismissal: &impl Serialize) -> Result<Value> {
    let fields = serde_json::to_value(dismissal)?;
    let fields = fields.as_object().into_iter().flatten();
    let fields: Vec<_> = fields.map(|(key, value)| format!("{key} = {value}")).collect();
    Ok(format!("{{ {} }}", fields.join(", ").replace('\x7f', "\\u007f")).parse()?)
}
