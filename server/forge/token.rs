//! The credential for one site, or the reason why there is none.

/// A function that looks up an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One site's token, which may be unset, or withheld from a host that the user has not named.
#[derive(Clone)]
pub struct Token {
    /// The environment variable that it is read from.
    pub variable: &'static str,
    secret: Option<String>,
    /// What to set so that the token may go to a host that only a git remote names.
    withheld_remedy: Option<String>,
}

/// Reads an environment variable. An empty value is none, since that is what CI gives for a secret
/// that it withholds.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Token {
    /// Reads the token from `variable`.
    pub fn new(variable: &'static str, environment: Variables) -> Self {
        Self { variable, secret: environment(variable), withheld_remedy: None }
    }

    /// Drops the secret, since only a git remote names the host. `setting` is the assignment with
    /// which the user can confirm that host.
    pub fn withheld(self, setting: &str) -> Self {
        let variable = self.variable;
        let remedy = match self.secret {
            Some(_) => format!(
                "set {setting} if {variable} is for this host, which only a git remote names"
            ),
            None => format!("set {variable} and {setting}"),
        };
        Self { variable, secret: None, withheld_remedy: Some(remedy) }
    }

    /// The token's value, if it is set and may be sent.
    pub fn secret(&self) -> Option<&str> {
        self.secret.as_deref()
    }

    /// What the user must set for a token to be sent. `None` if there is one.
    pub fn remedy(&self) -> Option<String> {
        let remedy =
            self.withheld_remedy.clone().unwrap_or_else(|| format!("set {}", self.variable));
        self.secret.is_none().then_some(remedy)
    }
}
