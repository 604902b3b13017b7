//! What a started application says about itself, in the same terms for every framework.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each field's rules, in the framework's own words.
pub type RequestValidation = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppStructure {
    pub framework: String,
    pub version: String,
    /// Such as "PHP 8.2.1".
    pub runtime: String,
    /// The versions of the packages that the application itself asks for.
    pub packages: BTreeMap<String, String>,
    pub models: Vec<AppModel>,
    /// In the order in which the framework lists them.
    pub routes: Vec<Route>,
    /// What could not be read, and so is missing above.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppModel {
    pub name: String,
    pub table: String,
    /// From the repository's root; `None` for a model of an installed package.
    pub file: Option<String>,
    pub associations: Vec<Association>,
    /// What each attribute is converted to.
    pub casts: BTreeMap<String, String>,
    pub validation: RequestValidation,
    /// Named queries: scopes, finders and the methods of managers.
    pub scopes: Vec<String>,
    /// What is mixed into it or applies to all of its queries.
    pub behaviors: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Association {
    /// As code reads it from a record.
    pub name: String,
    /// `belongs_to`, `has_one`, `has_many` or `many_to_many`, or one of the framework's own.
    pub kind: String,
    /// A model's name; empty where each record names its own.
    pub target: String,
    /// A column: of this table for `belongs_to`, of the joining one for `many_to_many`, and else of
    /// the target's.
    pub foreign_key: Option<String>,
    /// It is loaded with the record unless a query says otherwise.
    pub is_eager: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    /// In upper case; `ANY` alone where the route does not choose.
    pub methods: Vec<String>,
    pub uri: String,
    pub name: Option<String>,
    pub action: String,
    /// Where the action is, from the repository's root.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// In order, with groups and aliases expanded.
    pub middleware: Vec<String>,
    /// What each parameter must be, or is turned into.
    pub bindings: BTreeMap<String, String>,
    pub validation: RequestValidation,
    pub authorization: Vec<String>,
    /// The framework's regular expression for the paths that it takes.
    pub pattern: Option<String>,
    /// It catches what no other route takes, and redirects that to the path with a final slash.
    #[serde(skip_serializing)]
    pub adds_slash: bool,
}
