//! The application map: the database's tables with the framework's models and routes.
//!
//! [`AppMap`] joins a [`Schema`] to an [`AppStructure`], with one `MapEntry` for each table, and
//! writes it out for tools and for review prompts. Columns never come from the framework, and an
//! inspection never uses the database, so the map has each half without the other. It never holds
//! a row.

mod entry;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use self::entry::MapEntry;
use super::{AppStructure, Route};
use base::secrets::redact;
use base::stems::stems_in;
use base::text::{clip, count, nearest, one_line};
use base::tool_error::{ErrorCode, ToolError};
use database::Schema;
use repo::FileChange;

const LEGEND: &str = "`*` starts an index, `?` may be null, `->` is a foreign key. An eager association \
    is loaded by its model's own queries. Any other costs a query for each record, unless the query \
    asks for it.";
const FILE_CHARACTERS: usize = 6_000;
const LINE_CHARACTERS: usize = 1_000;
const NAMES_CHARACTERS: usize = 600;
const ROUTES_OF_A_FILE: usize = 3;

/// An application's tables, models and routes. Either half may be missing.
#[derive(Default)]
pub struct AppMap {
    /// The database's tables, if they could be read.
    pub schema: Option<Arc<Schema>>,
    /// The models and routes, if the application was inspected.
    pub structure: Option<AppStructure>,
}

impl AppMap {
    /// Whether both halves are missing.
    pub fn is_empty(&self) -> bool {
        self.schema.is_none() && self.structure.is_none()
    }

    /// The whole map as text, with a summary of each table.
    pub fn index(&self) -> String {
        let entries = self.entries();
        let lines: Vec<_> = entries.iter().map(MapEntry::summary).collect();
        format!("{}\n{LEGEND}\n\n{}\n", self.heading(), lines.join("\n"))
    }

    /// The whole map as JSON, with only a count of the routes.
    pub fn to_json(&self) -> Value {
        let structure = self.structure.as_ref();
        json!({
            "framework": structure.map(|structure| &structure.framework),
            "version": structure.map(|structure| &structure.version),
            "engine": self.schema.as_ref().map(|schema| schema.engine.name()),
            "route_count": structure.map(|structure| structure.routes.len()),
            "tables": self.entries().iter().map(MapEntry::to_json).collect::<Vec<_>>(),
        })
    }

    /// All that is known of a table, by its name or a model's: as text, and as the index's JSON.
    pub fn detail(&self, name: &str) -> Result<(String, Value)> {
        let entries = self.entries();
        let name = name.trim();
        let is_exact = |entry: &&MapEntry<'_>| entry.name == name;
        let is_named =
            |entry: &&MapEntry<'_>| entry.names().any(|known| known.eq_ignore_ascii_case(name));
        let Some(entry) = entries.iter().find(is_exact).or(entries.iter().find(is_named)) else {
            let hint = nearest(name, entries.iter().flat_map(MapEntry::names));
            let hint = hint.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            bail!(ToolError::new(
                ErrorCode::NotFound,
                format!("there is no table or model `{name}`{hint}")
            ));
        };
        let mut data = self.to_json();
        data["tables"] = json!([entry.to_json()]);
        Ok((entry.describe(), data))
    }

    /// The lines of the map that bear on a changed file, those that bear most first.
    pub fn about(&self, file: &FileChange) -> Vec<String> {
        let Some(text) = file.new.as_ref().filter(|_| !self.is_empty()) else { return Vec::new() };
        let added = stems_in(&file.added_text());
        let all = stems_in(text.as_str());
        let mut entries = self.entries();
        let named = entries.iter().filter(|entry| entry.is_named_in(&all));
        let reached: HashSet<_> = named
            .flat_map(|entry| entry.associations_in(&added))
            .map(|association| &association.target)
            .collect();
        let weigh = |entry: &MapEntry<'_>| {
            let signs = [
                entry.is_named_in(&added),
                entry.models.iter().any(|model| reached.contains(&model.name)),
                entry.is_named_in(&all),
                entry.associations_in(&added).next().is_some(),
                entry.associations_in(&all).next().is_some(),
            ];
            signs.into_iter().fold(0, |weight, sign| 2 * weight + usize::from(sign))
        };
        entries.retain(|entry| weigh(entry) > 0);
        entries.sort_by_cached_key(|entry| Reverse(weigh(entry)));
        let routes = self.structure.iter().flat_map(|structure| &structure.routes);
        let mut routes: Vec<_> =
            routes.filter(|route| route.file.as_deref() == Some(file.path.as_str())).collect();
        // An action's changed lines come soon after its first.
        routes.sort_by_key(|route| {
            let distances =
                file.hunks.iter().filter_map(|hunk| hunk.new.end.checked_sub(route.line?));
            distances.min().unwrap_or(usize::MAX)
        });
        let routes = routes.into_iter().take(ROUTES_OF_A_FILE).map(guarded);
        first_fitting(FILE_CHARACTERS, routes.chain(entries.iter().map(MapEntry::summary)))
    }

    /// The part of the map for a prompt, made from the lines that [`Self::about`] gave for each of
    /// its files. Empty if there are none.
    pub fn excerpt<'a>(
        &self,
        files: impl Iterator<Item = &'a Vec<String>>,
        characters: usize,
    ) -> String {
        let mut ranked: Vec<_> = files.flat_map(|lines| lines.iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut seen = HashSet::new();
        let lines = ranked
            .into_iter()
            .map(|(_, line)| line.clone())
            .filter(|line| seen.insert(line.clone()));
        let lines = first_fitting(characters, lines);
        if lines.is_empty() {
            return String::new();
        }
        let names: Vec<_> = self.entries().iter().map(|entry| entry.name).collect();
        let names = names.join(", ");
        let lines = lines.join("\n");
        let body =
            format!("{}\n{lines}\nAll tables: {}", self.heading(), clip(&names, NAMES_CHARACTERS));
        // A name must not end the tag that it is put in.
        format!(
            "The part of the application's map that these files use. {LEGEND} That is fair for one \
             record, and an N+1 fault for each of a list. The database may not have this change's migrations yet.\n\
             <application>\n{}\n</application>\n\n",
            redact(&body).replace("</", "<\\/")
        )
    }

    fn heading(&self) -> String {
        let framework = self.structure.iter().map(|structure| {
            let models = count(structure.models.len(), "model");
            let routes = count(structure.routes.len(), "route");
            format!("{} {} with {models} and {routes}.", structure.framework, structure.version)
        });
        let database = self.schema.iter();
        let database = database.map(|schema| {
            format!("{} with {}.", schema.engine.name(), count(schema.tables.len(), "table"))
        });
        framework.chain(database).collect::<Vec<_>>().join(" ")
    }

    fn entries(&self) -> Vec<MapEntry<'_>> {
        let mut entries = BTreeMap::new();
        for table in self.schema.iter().flat_map(|schema| &schema.tables) {
            entries.insert(
                &table.name,
                MapEntry { name: &table.name, table: Some(table), models: Vec::new() },
            );
        }
        for model in self.structure.iter().flat_map(|structure| &structure.models) {
            let table = self.schema.as_ref().and_then(|schema| schema.table(&model.table));
            let name = table.map_or(&model.table, |table| &table.name);
            entries
                .entry(name)
                .or_insert(MapEntry { name, table, models: Vec::new() })
                .models
                .push(model);
        }
        entries.into_values().collect()
    }
}

fn guarded(route: &Route) -> String {
    let guards = Some(route.authorization.join(", ")).filter(|names| !names.is_empty());
    let guards = guards.map(|names| format!(", guarded by {names}")).unwrap_or_default();
    clip(&one_line(&format!("{}{guards}", route.heading())), LINE_CHARACTERS / 3).into_owned()
}

fn first_fitting(mut characters: usize, lines: impl Iterator<Item = String>) -> Vec<String> {
    let fits =
        |line: &String| characters.checked_sub(line.len()).map(|left| characters = left).is_some();
    lines.filter(fits).collect()
}
