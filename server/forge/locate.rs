//! Which forge a repository is on, and whether our token is for it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;

use crate::Forge;
use crate::api::{ApiOptions, segments};
use crate::gitea::Gitea;
use crate::github::Github;
use crate::gitlab::Gitlab;
use crate::token::{Token, Variables, variable};
use crate::urls::{ForgeUrls, RemoteAddress, kind_of_host, web_url};
use base::config::{ForgeKind, Settings};
use base::{http, secrets};
use repo::git::{Remote, Repository};

/// Where a repository is hosted: the forge, its API, the repository's name there, and our token.
#[derive(Clone)]
pub struct ForgeLocation {
    /// Which kind of forge it is.
    pub kind: ForgeKind,
    /// The base URL of its API.
    pub api: Url,
    /// The repository's `owner/name`; on GitLab, with any groups between.
    pub repo: String,
    /// The git remote that is this repository or, if none seems to be, `origin`.
    pub remote: Option<Remote>,
    /// What named the site, such as "the git remote".
    pub source: &'static str,
    /// The credential for this site, or the reason why there is none.
    pub(crate) token: Token,
    /// How its API is reached and read.
    pub(crate) options: ApiOptions,
}

/// Each remote's name, and its address unless it is a folder.
type Remotes<'a> = Vec<(&'a str, Option<RemoteAddress>)>;

impl ForgeLocation {
    /// Locates the forge from the settings, or else the CI job's variables, or else the git
    /// remotes.
    pub async fn find(repository: &Repository, settings: &Settings) -> Result<Self> {
        Self::deduce(settings, &repository.remotes().await?, &variable)
    }

    /// Whether any forge's token is set, which takes no process to tell.
    pub fn may_have_token() -> bool {
        ForgeKind::ALL.iter().any(|kind| variable(kind.token_variable()).is_some())
    }

    /// What the user must set for a token to be sent. `None` if there is one.
    pub fn missing_token(&self) -> Option<String> {
        self.token.remedy()
    }

    /// Fails, saying what to set, if there is no token.
    pub fn require_token(&self) -> Result<()> {
        match self.missing_token() {
            Some(remedy) => bail!("this needs a token for {}; {remedy}", self.name()),
            None => Ok(()),
        }
    }

    /// Makes the client for this forge. Sends nothing yet.
    pub fn connect(&self) -> Result<Arc<dyn Forge>> {
        Ok(match self.kind {
            ForgeKind::Github => Arc::new(Github::new(self)?),
            ForgeKind::Gitlab => Arc::new(Gitlab::new(self)?),
            ForgeKind::Gitea => Arc::new(Gitea::new(self)?),
        })
    }

    /// The name for messages, such as "acme/shop on GitHub", with the host unless that is the
    /// public one.
    pub fn name(&self) -> String {
        let name = format!("{} on {}", self.repo, self.kind.name());
        if self.api == ForgeUrls::public(self.kind).api {
            return name;
        }
        format!("{name} at {}", self.api.authority())
    }

    fn deduce(
        all @ Settings { forge: settings, .. }: &Settings,
        remotes: &[(String, String)],
        environment: Variables,
    ) -> Result<Self> {
        let mut remotes: Remotes =
            remotes.iter().map(|(name, url)| (name.as_str(), RemoteAddress::parse(url))).collect();
        remotes.sort_by_key(|(name, _)| (*name != "upstream", *name != "origin"));
        let main = remotes
            .first()
            .filter(|(name, _)| remotes.len() == 1 || matches!(*name, "upstream" | "origin"));
        let main = main.and_then(|(_, address)| address.as_ref());
        let ci = of_ci(environment)
            .filter(|(site, _)| settings.kind.is_none_or(|kind| kind == site.kind));
        let (site, source, may_send_token) = match (&settings.url, &ci) {
            (Some(url), _) => (of_settings(settings.kind, url)?, "the settings", true),
            (None, Some((site, _))) => (site.clone(), "the CI job", true),
            (None, None) => of_remote(settings.kind, main, environment)?,
        };

        let mut hosted = remotes
            .iter()
            .filter_map(|(_, address)| address.as_ref())
            .filter(|address| site.hosts(address));
        let repo = (settings.repo.as_ref().map(|repo| repo.trim().trim_matches('/').to_owned()))
            .or(ci.filter(|(ci, _)| ci.kind == site.kind).and_then(|(_, repo)| repo))
            .or_else(|| hosted.next().or(main).map(|address| site.repo(address)))
            .context("no git remote names the repository; set SECONDLOOK_REPO to owner/name")?;
        let depth = repo.split('/').count();
        ensure!(
            segments(&repo).is_ok()
                && (depth == 2 || (depth > 2 && site.kind == ForgeKind::Gitlab)),
            "`{repo}` is not a repository's name; set SECONDLOOK_REPO to owner/name"
        );

        let mut token = Token::new(site.kind.token_variable(), environment);
        if !may_send_token {
            token = token.withheld(&format!("SECONDLOOK_FORGE_URL={}", site.api));
        }
        let remote = remote_for(&site, &repo, &remotes, &token);
        Ok(Self {
            kind: site.kind,
            api: site.api,
            repo,
            remote,
            source,
            token,
            options: ApiOptions::of(all),
        })
    }
}

fn of_settings(kind: Option<ForgeKind>, url: &str) -> Result<ForgeUrls> {
    let url = web_url(url).context("mend `forge.url` (SECONDLOOK_FORGE_URL)")?;
    ForgeUrls::of_api(kind, url.clone()).with_context(|| unknown_kind(&url))
}

/// The site that runs this CI job, and the repository there.
fn of_ci(environment: Variables) -> Option<(ForgeUrls, Option<String>)> {
    // Gitea sets GitHub's variables too.
    let systems = [
        ("GITEA_ACTIONS", ForgeKind::Gitea),
        ("GITHUB_ACTIONS", ForgeKind::Github),
        ("GITLAB_CI", ForgeKind::Gitlab),
    ];
    let (_, kind) = systems
        .into_iter()
        .find(|(name, _)| environment(name).is_some_and(|value| value == "true"))?;
    let (urls, repos): (_, &[_]) = if kind == ForgeKind::Gitlab {
        // A fork's pipeline has the fork as its project.
        (["CI_API_V4_URL", "CI_SERVER_URL"], &["CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH"])
    } else {
        (["GITHUB_API_URL", "GITHUB_SERVER_URL"], &["GITHUB_REPOSITORY"])
    };
    let site = match urls.map(|name| web_url(&environment(name)?).ok()) {
        [Some(api), Some(web)] => ForgeUrls { kind, api, web },
        [Some(api), None] => ForgeUrls::of_api(Some(kind), api)?,
        [None, web] => ForgeUrls::at(kind, web?),
    };
    Some((site, repos.iter().find_map(|name| environment(name))))
}

/// The site, what named it, and whether a token may go there.
fn of_remote(
    kind: Option<ForgeKind>,
    address: Option<&RemoteAddress>,
    environment: Variables,
) -> Result<(ForgeUrls, &'static str, bool)> {
    let named = [(ForgeKind::Github, "GH_HOST"), (ForgeKind::Gitlab, "GITLAB_HOST")];
    let named =
        named.map(|(kind, name)| Some(ForgeUrls::at(kind, web_url(&environment(name)?).ok()?)));
    let known = named.into_iter().flatten().chain(ForgeKind::ALL.map(ForgeUrls::public));
    let mut known = known.filter(|site| kind.is_none_or(|kind| kind == site.kind));
    let Some(address) = address else {
        // Nearly every Gitea is somebody's own, so its token is unlikely to be for gitea.com.
        match known.next().filter(|_| kind.is_some_and(|kind| kind != ForgeKind::Gitea)) {
            Some(site) => return Ok((site, "the settings", true)),
            None => bail!(
                "no git remote `origin` or `upstream` names a forge; add one, or set \
                 SECONDLOOK_FORGE_URL and SECONDLOOK_REPO"
            ),
        }
    };
    if let Some(site) = known.find(|site| site.hosts(address)) {
        return Ok((site, "the git remote", true));
    }
    let found = kind.or_else(|| kind_of_host(address.root.host_str()?));
    let site = address.site(found.with_context(|| unknown_kind(&address.root))?);
    Ok((site, "the git remote", kind.is_some() && http::is_local(&address.root)))
}

fn unknown_kind(url: &Url) -> String {
    format!(
        "cannot tell which forge {} is; set SECONDLOOK_FORGE to github, gitlab or gitea, and \
         SECONDLOOK_FORGE_URL to the base of its API",
        url.authority()
    )
}

/// Picks the git remote for `repo`. It gets the token only if it is at the forge's own origin.
fn remote_for(site: &ForgeUrls, repo: &str, remotes: &Remotes, token: &Token) -> Option<Remote> {
    let is_this_repo = |address: &RemoteAddress| {
        site.hosts(address) && site.repo(address).eq_ignore_ascii_case(repo)
    };
    let found = remotes.iter().find(|(_, address)| address.as_ref().is_some_and(is_this_repo));
    let (name, address) = found.or_else(|| remotes.iter().find(|(name, _)| *name == "origin"))?;
    let origin = site.web.origin();
    let is_own =
        address.as_ref().is_some_and(|address| address.is_web && address.root.origin() == origin);
    let authorization = token.secret().filter(|_| is_own).map(|token| {
        let user = if site.kind == ForgeKind::Gitlab { "oauth2" } else { "x-access-token" };
        let encoded = BASE64_STANDARD.encode(format!("{user}:{token}"));
        secrets::remember(&encoded);
        (origin.ascii_serialization(), format!("Basic {encoded}"))
    });
    Some(Remote { name: (*name).to_owned(), authorization })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `given` holds words of the form NAME=VALUE: remotes in lower case, variables in upper.
    fn deduce(given: &str) -> Result<ForgeLocation> {
        let pairs: Vec<_> =
            given.split_whitespace().filter_map(|word| word.split_once('=')).collect();
        let environment = |name: &str| {
            let value = pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
            value.or_else(|| name.ends_with("_TOKEN").then(|| name.to_owned()))
        };
        let mut settings = Settings::default();
        settings.forge.kind = environment("KIND").map(|kind| kind.try_into().unwrap());
        settings.forge.url = environment("URL");
        settings.forge.repo = environment("REPO");
        let remotes = pairs.iter().filter(|pair| pair.0.starts_with(char::is_lowercase));
        let remotes: Vec<_> = remotes.map(|pair| (pair.0.to_owned(), pair.1.to_owned())).collect();
        ForgeLocation::deduce(&settings, &remotes, &environment)
    }

    /// Each line is what is given, `=>`, and the API, the repository and the token that is sent.
    #[track_caller]
    fn check(table: &str) {
        for (given, expected) in table.trim().lines().map(|line| line.split_once(" => ").unwrap()) {
            let found = deduce(given).map_or_else(
                |error| format!("error: {error}"),
                |location| {
                    format!(
                        "{} {} {}",
                        location.api,
                        location.repo,
                        location.token.secret().unwrap_or("none")
                    )
                },
            );
            assert!(found.starts_with(expected), "{given} gave {found}");
        }
    }

    #[test]
    fn a_remote_is_read_in_each_of_its_forms() {
        check("
            origin=https://me:pw@GitHub.com/a/b.git/ => https://api.github.com/ a/b GITHUB_TOKEN
            origin=git@GitHub.com:a/b.js.git => https://api.github.com/ a/b.js GITHUB_TOKEN
            origin=ssh://git@ssh.github.com:443/a/b => https://api.github.com/ a/b GITHUB_TOKEN
            origin=http://gitlab.com:81/a/b/c => https://gitlab.com/api/v4 a/b/c GITLAB_TOKEN
            mine=gitea.com:/a/b => https://gitea.com/api/v1 a/b GITEA_TOKEN
            origin=github.com:me/b upstream=github.com:a/b => https://api.github.com/ a/b
            origin=ssh://git@gitlab.x.test:22/a/b => https://gitlab.x.test/api/v4 a/b none
            origin=https://x.test:8/git/a/b KIND=gitea => https://x.test:8/git/api/v1 a/b none
            origin=https://x.test/git/a/b/c URL=https://x.test/git/api/v4 => https://x.test/git/api/v4 a/b/c
            origin=git@x.ghe.com:a/b => https://api.x.ghe.com/ a/b none
            origin=https://me:pw@x.test/a/b => error: cannot tell which forge x.test is
            one=github.com:a/b two=github.com:c/d => error: no git remote
            origin=C:/a/b => error: no git remote
            origin=github.com:a/b REPO=a/.. => error: `a/..` is not
        ");
    }

    #[test]
    fn a_token_goes_only_to_a_host_that_is_public_or_named() {
        check("
            origin=github.com.x.test:a/b => https://github.com.x.test/api/v3 a/b none
            origin=https://github.com@x.test/a/b KIND=github => https://x.test/api/v3 a/b none
            origin=github.com:a/b KIND=gitlab => https://github.com/api/v4 a/b none
            origin=http://x.test:8/a/b GH_HOST=x.test => https://x.test/api/v3 a/b GITHUB_TOKEN
            origin=x.test:a/b GH_HOST=x.test KIND=gitea => https://x.test/api/v1 a/b none
            origin=x.test:a/b GITLAB_HOST=http://x.test:8 => http://x.test:8/api/v4 a/b GITLAB_TOKEN
            origin=http://[::1]:8/a/b KIND=gitea => http://[::1]:8/api/v1 a/b GITEA_TOKEN
            origin=http://gitea.localhost/a/b => http://gitea.localhost/api/v1 a/b none
            origin=y.test:a/b URL=https://me:pw@x.test/api/v1 => https://x.test/api/v1 a/b GITEA_TOKEN
            REPO=a/b URL=https://github.com => https://api.github.com/ a/b GITHUB_TOKEN
            REPO=a/b KIND=gitea => error: no git remote
        ");
        let error = deduce("origin=gitlab.x.test:a/b").unwrap().require_token().unwrap_err();
        assert!(error.to_string().contains("SECONDLOOK_FORGE_URL=https://gitlab.x.test/api/v4"));
    }

    #[test]
    fn a_ci_job_comes_after_the_settings_and_before_the_remote() {
        let job = "origin=gitlab.com:c/d GITHUB_ACTIONS=true GITHUB_SERVER_URL=https://x.test GITHUB_REPOSITORY=a/b";
        check(&format!("
            {job} => https://x.test/api/v3 a/b GITHUB_TOKEN
            {job} GITEA_ACTIONS=true => https://x.test/api/v1 a/b GITEA_TOKEN
            {job} URL=https://y.test/api/v3 REPO=e/f => https://y.test/api/v3 e/f GITHUB_TOKEN
            {job} KIND=gitlab => https://gitlab.com/api/v4 c/d GITLAB_TOKEN
            GITLAB_CI=true CI_API_V4_URL=https://x.test/api/v4 CI_PROJECT_PATH=me/b CI_MERGE_REQUEST_PROJECT_PATH=a/b => https://x.test/api/v4 a/b GITLAB_TOKEN
        "));
    }

    #[test]
    fn git_gets_the_token_only_for_the_forges_own_origin() {
        let remote =
            |given| deduce(given).unwrap().remote.map(|remote| (remote.name, remote.authorization));
        let header = format!("Basic {}", BASE64_STANDARD.encode("x-access-token:GITHUB_TOKEN"));
        assert_eq!(
            remote("origin=github.com:me/b team=https://github.com/A/B REPO=a/b"),
            Some(("team".to_owned(), Some(("https://github.com".to_owned(), header))))
        );
        for given in [
            "origin=http://github.com/a/b",
            "origin=https://gitlab.x.test/a/b",
            "origin=https://y.test/a/b URL=https://x.test/api/v1",
        ] {
            assert_eq!(remote(given), Some(("origin".to_owned(), None)), "{given}");
        }
    }
}
