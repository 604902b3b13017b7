//! Finding an application's routes, and showing them.

use regex::Regex;

use super::{AppStructure, Route};

const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"];

impl AppStructure {
    /// The routes with this name, else with this URI pattern or action, else those that take this
    /// path or URL. A method may come first, as in `POST /orders/7`.
    pub fn routes_matching(&self, wanted: &str) -> Vec<&Route> {
        let (method, wanted) = match wanted.trim().split_once(' ') {
            Some((first, rest)) if is_method(first) => (Some(first), rest.trim()),
            _ => (None, wanted.trim()),
        };
        let path = path_of(wanted);
        // People leave out a final slash, and frameworks redirect to it.
        let other = path.strip_suffix('/').map_or_else(|| format!("{path}/"), str::to_owned);
        let first = self.routes.iter().find(|route| route.takes(&path));
        let is_redirected = first.is_some_and(|route| route.adds_slash) && !path.ends_with('/');
        let tests: [&dyn Fn(&Route) -> bool; 4] = [
            &|route| route.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(wanted)),
            &|route| {
                route.uri.trim_matches('/') == wanted.trim_matches('/')
                    || route.action.eq_ignore_ascii_case(wanted)
            },
            &|route| !is_redirected && route.takes(&path),
            &|route| route.takes(&other),
        ];
        let routes =
            self.routes.iter().filter(|route| method.is_none_or(|method| route.answers(method)));
        let mut found =
            tests.iter().map(|test| routes.clone().filter(|route| test(route)).collect::<Vec<_>>());
        found.find(|routes| !routes.is_empty()).unwrap_or_default()
    }
}

impl Route {
    /// Whether it accepts this HTTP method. A `GET` route accepts `HEAD` too.
    pub fn answers(&self, method: &str) -> bool {
        let method = method.to_uppercase();
        self.methods
            .iter()
            .any(|own| own == "ANY" || *own == method || (own == "GET" && method == "HEAD"))
    }

    /// Whether its URI, name or action holds this text, in any letter case.
    pub fn mentions(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let parts = [Some(&self.uri), self.name.as_ref(), Some(&self.action)];
        parts.into_iter().flatten().any(|part| part.to_lowercase().contains(&text))
    }

    /// Its methods, URI, action and name.
    pub fn heading(&self) -> String {
        let name = self.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{} {} -> {}{name}", self.methods.join("|"), self.uri, self.action)
    }

    /// The route in full, on several lines.
    pub fn description(&self) -> String {
        let mut text = self.heading();
        if let Some(file) = &self.file {
            text += &format!("\ndefined in: {file}");
            text.extend(self.line.map(|line| format!(":{line}")));
        }
        let bindings = self.bindings.iter().map(|(name, bound)| format!("{name}: {bound}"));
        let rules =
            self.validation.iter().map(|(field, all)| format!("{field}: {}", all.join(", ")));
        for (title, lines) in [
            ("middleware", self.middleware.clone()),
            ("bindings", bindings.collect()),
            ("validation", rules.collect()),
            ("authorization", self.authorization.clone()),
        ] {
            text += &format!("\n{title}:{}", if lines.is_empty() { " none found" } else { "" });
            text.extend(lines.iter().map(|line| format!("\n  {line}")));
        }
        text
    }

    /// Whether its pattern matches this path. A pattern that looks ahead or back cannot be
    /// compiled, and takes nothing.
    fn takes(&self, path: &str) -> bool {
        self.pattern
            .as_ref()
            .is_some_and(|pattern| Regex::new(pattern).is_ok_and(|regex| regex.is_match(path)))
    }
}

/// Whether a word is an HTTP method, in any letter case.
pub fn is_method(word: &str) -> bool {
    METHODS.iter().any(|method| method.eq_ignore_ascii_case(word))
}

/// The path of a URL, with no host, query or escapes, and with a slash in front.
fn path_of(address: &str) -> String {
    let path = match address.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => address.trim_start_matches('/'),
    };
    let path = path.split(['?', '#']).next().unwrap_or_default();
    format!("/{}", percent_encoding::percent_decode_str(path).decode_utf8_lossy())
}
