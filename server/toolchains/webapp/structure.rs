//! What a started application says about itself, in the same terms for every framework.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The validation rules of each field, in the framework's own words.
pub type RequestValidation = BTreeMap<String, Vec<String>>;

/// The models and routes of an application, as an inspection found them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppStructure {
    /// The framework's name.
    pub framework: String,
    /// The framework's version.
    pub version: String,
    /// The language and its version, such as "PHP 8.2.1".
    pub runtime: String,
    /// The versions of the packages that the application itself asks for.
    pub packages: BTreeMap<String, String>,
    /// The models, sorted by name.
    pub models: Vec<AppModel>,
    /// The routes, in the order in which the framework lists them.
    pub routes: Vec<Route>,
    /// What could not be read, and so is missing above.
    pub warnings: Vec<String>,
}

/// A class of the application whose records are stored in a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppModel {
    /// The model's name, with its namespace.
    pub name: String,
    /// The name of its table.
    pub table: String,
    /// The file that defines it, from the repository's root; `None` for a model of an installed
    /// package.
    pub file: Option<String>,
    /// Its links to other models.
    pub associations: Vec<Association>,
    /// What each attribute is converted to.
    pub casts: BTreeMap<String, String>,
    /// The rules that its attributes must meet.
    pub validation: RequestValidation,
    /// Named queries: scopes, finders and the methods of managers.
    pub scopes: Vec<String>,
    /// What is mixed into it or applies to all of its queries.
    pub behaviors: Vec<String>,
}

/// A link from one model to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Association {
    /// The name by which code reads it from a record.
    pub name: String,
    /// `belongs_to`, `has_one`, `has_many` or `many_to_many`, or one of the framework's own.
    pub kind: String,
    /// The name of the model that it leads to; empty where each record names its own.
    pub target: String,
    /// The column that holds the link: of this table for `belongs_to`, of the joining one for
    /// `many_to_many`, and else of the target's.
    pub foreign_key: Option<String>,
    /// It is loaded with the record unless a query says otherwise.
    pub is_eager: bool,
}

/// A URI pattern of the application, and the action that handles it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    /// The HTTP methods, in upper case; `ANY` alone where the route does not choose.
    pub methods: Vec<String>,
    /// The URI pattern, as the framework writes it.
    pub uri: String,
    /// The name that the application gave it, if any.
    pub name: Option<String>,
    /// The controller method or the view that handles it.
    pub action: String,
    /// Where the action is, from the repository's root.
    pub file: Option<String>,
    /// The line of `file` on which the action starts.
    pub line: Option<usize>,
    /// The middleware that it passes through, in order, with groups and aliases expanded.
    pub middleware: Vec<String>,
    /// What each parameter must be, or is turned into.
    pub bindings: BTreeMap<String, String>,
    /// The rules that a request's fields must meet.
    pub validation: RequestValidation,
    /// The checks on who may use it, in the framework's own words.
    pub authorization: Vec<String>,
    /// The framework's regular expression for the paths that it takes.
    pub pattern: Option<String>,
    /// It catches what no other route takes, and redirects that to the path with a final slash.
    #[serde(skip_serializing)]
    pub adds_slash: bool,
}
