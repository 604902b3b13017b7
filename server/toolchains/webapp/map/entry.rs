//! One table of the map, with its models.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::LINE_CHARACTERS;
use crate::webapp::{AppModel, Association};
use base::stems::stem;
use base::text::{clip, one_line};
use database::Table;

/// Several models may share a table, and a summary has no room for all of them.
const MODELS_SUMMED_UP: usize = 2;

/// A table of the application map, with the models that use it.
pub struct MapEntry<'a> {
    /// The table's name.
    pub name: &'a str,
    /// The table's schema. `None` with no database, or before the table has been migrated in.
    pub table: Option<&'a Table>,
    /// The models that are stored in it.
    pub models: Vec<&'a AppModel>,
}

impl<'a> MapEntry<'a> {
    /// The table's name, and each model's with and without its namespace.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let models = self.models.iter().flat_map(|model| [model.name.as_str(), short(&model.name)]);
        [self.name].into_iter().chain(models)
    }

    /// Whether the stem of one of its names is among `stems`.
    pub fn is_named_in(&self, stems: &HashSet<String>) -> bool {
        self.names().any(|name| stems.contains(&stem(name)))
    }

    /// The associations of its models whose names' stems are among `stems`.
    pub fn associations_in(
        &self,
        stems: &HashSet<String>,
    ) -> impl Iterator<Item = &'a Association> {
        let all = self.models.iter().flat_map(|model| &model.associations);
        all.filter(|association| stems.contains(&stem(&association.name)))
    }

    /// A line for the table, and one for each model.
    pub fn summary(&self) -> String {
        let mut lines = vec![match self.table {
            Some(table) => format!("{}: {}", self.name, columns(table)),
            None => self.name.to_owned(),
        }];
        let mut models = self.models.clone();
        models.sort_by_key(|model| std::cmp::Reverse(model.associations.len()));
        for model in models.into_iter().take(MODELS_SUMMED_UP) {
            let associations: Vec<_> = model.associations.iter().map(association_text).collect();
            let joint = if associations.is_empty() { "" } else { ": " };
            lines.push(format!("{}{joint}{}", title(model), associations.join(", ")));
        }
        let fitted = lines.iter().map(|line| clip(&one_line(line), LINE_CHARACTERS).into_owned());
        fitted.collect::<Vec<_>>().join("\n  ")
    }

    /// All that is known of the table and its models, as text.
    pub fn describe(&self) -> String {
        let absent = || format!("table {}, whose columns are not known", self.name);
        let table = self.table.map_or_else(absent, Table::describe);
        let parts = [table].into_iter().chain(self.models.iter().map(|model| describe(model)));
        parts.collect::<Vec<_>>().join("\n\n")
    }

    /// The table and its models as JSON.
    pub fn to_json(&self) -> Value {
        let mut data =
            self.table.map_or(json!({"name": self.name, "columns": null}), |table| json!(table));
        data["models"] = json!(self.models);
        data
    }
}

fn columns(table: &Table) -> String {
    let keys = table.indexes.iter().map(|index| &index.columns).chain([&table.primary_key]);
    let indexed: Vec<_> = keys.filter_map(|columns| columns.first()).collect();
    let shown = table.columns.iter().map(|column| {
        let name = &column.name;
        let index = if indexed.contains(&name) { "*" } else { "" };
        let null = if column.nullable && !table.is_view { "?" } else { "" };
        let key = table.foreign_keys.iter().find(|key| key.columns.contains(name));
        format!(
            "{name}{index}{null}{}",
            key.map(|key| format!("->{}", key.table)).unwrap_or_default()
        )
    });
    shown.collect::<Vec<_>>().join(", ")
}

fn association_text(association: &Association) -> String {
    let target = if association.target.is_empty() { "any" } else { short(&association.target) };
    format!(
        "{} ({} {target}{})",
        association.name,
        association.kind,
        if association.is_eager { ", eager" } else { "" }
    )
}

fn describe(model: &AppModel) -> String {
    let keyed = |association: &Association| {
        association_text(association)
            + &association.foreign_key.as_ref().map(|key| format!(" by {key}")).unwrap_or_default()
    };
    let casts = model.casts.iter().map(|(name, kind)| format!("{name}: {kind}"));
    let rules =
        model.validation.iter().map(|(name, rules)| format!("{name}: {}", rules.join(", ")));
    let mut text = title(model);
    for (part, lines) in [
        ("associations", model.associations.iter().map(keyed).collect()),
        ("casts", casts.collect()),
        ("validation", rules.collect()),
        ("scopes", model.scopes.clone()),
        ("behaviors", model.behaviors.clone()),
    ] {
        if !lines.is_empty() {
            text += &format!("\n  {part}:\n    {}", lines.join("\n    "));
        }
    }
    text
}

fn title(model: &AppModel) -> String {
    let place = model.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
    format!("model {}{place}", model.name)
}

fn short(name: &str) -> &str {
    name.rsplit(['.', '\\', ':']).next().unwrap_or(name)
}
