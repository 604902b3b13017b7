//! The credential for one site, or the reason why there is none.

/// Looks up a variable of the environment.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone)]
pub struct Token {
    pub variable: &'static str,
    secret: Option<String>,
    /// How to vouch for a host that only a git remote names.
    vouching: Option<String>,
}

/// An empty value is none, since that is what CI gives for a secret that it withholds.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

impl Token {
    pub fn new(variable: &'static str, environment: Variables) -> Self {
        Self { variable, secret: environment(variable), vouching: None }
    }

    pub fn withheld(self, vouching: &str) -> Self {
        let variable = self.variable;
        let remedy = match self.secret {
            Some(_) => format!(
                "set {vouching} if {variable} is for this host, which only a git remote names"
            ),
            None => format!("set {variable} and {vouching}"),
        };
        Self { variable, secret: None, vouching: Some(remedy) }
    }

    pub fn secret(&self) -> Option<&str> {
        self.secret.as_deref()
    }

    /// What to do to have one. `None` if there is one.
    pub fn remedy(&self) -> Option<String> {
        let remedy = self.vouching.clone().unwrap_or_else(|| format!("set {}", self.variable));
        self.secret.is_none().then_some(remedy)
    }
}
