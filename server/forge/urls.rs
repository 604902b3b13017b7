//! The addresses of one installation of a forge, and what git remotes say about them.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use base::config::ForgeKind;

/// The base URLs of one installation of a forge.
#[derive(Clone)]
pub struct ForgeUrls {
    /// Which kind of forge it is.
    pub kind: ForgeKind,
    /// The base of its API.
    pub api: Url,
    /// Where its pages and its repositories are.
    pub web: Url,
}

/// A git remote's URL, split into its host and its path.
pub struct RemoteAddress {
    /// The root of its host, by HTTPS unless the URL says HTTP.
    pub root: Url,
    /// Whether git reaches it by HTTP or HTTPS, and not by another protocol such as SSH.
    pub is_web: bool,
    path: Vec<String>,
}

impl ForgeUrls {
    /// The public installation, such as github.com.
    pub fn public(kind: ForgeKind) -> Self {
        let url = format!("https://{}.com", kind.name());
        Self::at(kind, Url::parse(&url).expect("the URL is a constant"))
    }

    /// The installation whose pages are at `web`.
    pub fn at(kind: ForgeKind, web: Url) -> Self {
        let mut api = web.clone();
        let host = web.host_str().unwrap_or_default();
        if kind == ForgeKind::Github && has_api_host(host) {
            _ = api.set_host(Some(&format!("api.{host}")));
        } else {
            api.set_path(&format!("{}{}", web.path().trim_end_matches('/'), api_path(kind)));
        }
        Self { kind, api, web }
    }

    /// The installation whose API is at `api`. The base of its pages will do too, where it cannot
    /// be mistaken for that. `None` if the kind is neither given nor clear from the URL.
    pub fn of_api(kind: Option<ForgeKind>, api: Url) -> Option<Self> {
        let path = api.path().trim_end_matches('/');
        let host = api.host_str()?;
        let by_path = ForgeKind::ALL.into_iter().find(|kind| path.ends_with(api_path(*kind)));
        let kind = kind.or(by_path).or_else(|| kind_of_host(host))?;
        let mut web = api.clone();
        if let Some(prefix) = path.strip_suffix(api_path(kind)) {
            web.set_path(prefix);
        } else if let Some(host) = host.strip_prefix("api.").filter(|host| has_api_host(host)) {
            web.set_host(Some(host)).ok()?;
        } else if kind != ForgeKind::Github || kind_of_host(host) == Some(kind) {
            return Some(Self::at(kind, web));
        }
        Some(Self { kind, api, web })
    }

    /// Whether the remote is on this installation's host, or on an alias such as `ssh.`.
    pub fn hosts(&self, address: &RemoteAddress) -> bool {
        let ours = self.web.host_str();
        let theirs = address.root.host_str().unwrap_or_default();
        let alias =
            ["www.", "ssh.", "altssh."].iter().find_map(|prefix| theirs.strip_prefix(prefix));
        ours == Some(theirs) || ours == alias
    }

    /// The name of the repository that the address would stand for on this installation.
    pub fn repo(&self, address: &RemoteAddress) -> String {
        let path = &address.path;
        if self.kind != ForgeKind::Gitlab {
            return path[path.len().saturating_sub(2)..].join("/");
        }
        let path = path.join("/");
        let prefix = format!("{}/", self.web.path().trim_matches('/'));
        path.strip_prefix(&prefix).filter(|_| address.is_web).unwrap_or(&path).to_owned()
    }
}

impl RemoteAddress {
    /// Parses a URL or an scp-style address. `None` for a folder.
    pub fn parse(remote: &str) -> Option<Self> {
        let url = if remote.contains("://") {
            Url::parse(remote).ok()?
        } else {
            // As in scp. One letter is a drive.
            let end = remote.find("]:").map(|at| at + 1).or_else(|| remote.find(':'))?;
            let host = Some(&remote[..end]).filter(|host| host.len() > 1 && !host.contains('/'))?;
            Url::parse(&format!("ssh://{host}/{}", &remote[end + 1..])).ok()?
        };
        let is_web = matches!(url.scheme(), "http" | "https");
        let root =
            if is_web { url.origin().ascii_serialization() } else { url.host()?.to_string() };
        let path = percent_decode_str(url.path()).decode_utf8().ok()?;
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path).split('/').map(str::to_owned);
        Some(Self { root: web_url(&root).ok()?, is_web, path: path.collect() })
    }

    /// The installation that this remote would be on, for a forge of this kind. GitLab's groups
    /// nest, so there a path cannot show where the site ends.
    pub fn site(&self, kind: ForgeKind) -> ForgeUrls {
        let mut web = self.root.clone();
        if self.is_web && kind != ForgeKind::Gitlab {
            web.set_path(&self.path[..self.path.len().saturating_sub(2)].join("/"));
        }
        ForgeUrls::at(kind, web)
    }
}

/// Parses an HTTP URL or a bare host, and drops the parts that may hold a credential.
pub fn web_url(text: &str) -> Result<Url> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    let url = Url::parse(&format!("{scheme}{}", text.trim()))?;
    let url = Some(url).filter(|url| matches!(url.scheme(), "http" | "https"));
    Ok(Url::parse(&base::http::shown(&url.context("it is not an HTTP URL")?))?)
}

/// Guesses the kind of forge from a host's name. This must never decide where a token goes.
pub fn kind_of_host(host: &str) -> Option<ForgeKind> {
    host.split(['.', '-']).find_map(|word| match word {
        "github" | "ghe" => Some(ForgeKind::Github),
        "gitlab" => Some(ForgeKind::Gitlab),
        "gitea" | "forgejo" | "codeberg" => Some(ForgeKind::Gitea),
        _ => None,
    })
}

fn has_api_host(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn api_path(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::Github => "/api/v3",
        ForgeKind::Gitlab => "/api/v4",
        ForgeKind::Gitea => "/api/v1",
    }
}
