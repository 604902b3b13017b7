//! The user's registries and mirrors, which the sandbox would otherwise hide from a manager.
//! Logins go along only where no code but the manager's own can run.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::discovery::upwards;
use super::{Manager, Project, cargo, file_in};
use crate::base::text::Text;
use crate::base::{secrets, store};
use crate::exec::{Runtime, Supplies};
use crate::workspace::{Content, Snapshot};

/// The variables that choose a registry or a certificate.
static INHERITED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)^(npm_config_(.*registry|cafile)|COREPACK_NPM_REGISTRY|NODE_EXTRA_CA_CERTS\
         |PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|CERT)|(REQUESTS|CURL)_CA_BUNDLE\
         |UV_((DEFAULT_)?INDEX|(EXTRA_)?INDEX_URL|INDEX_STRATEGY|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|EXCLUDE_NEWER)\
         |COMPOSER_CAFILE|CARGO_REGISTRIES_.*_INDEX|CARGO_HTTP_(CAINFO|PROXY))$",
    )
});
static LOGIN_IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^/\s"']*@"#));
static LOGIN_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[^=]*(_auth|token|password|secret|\bkey(file)?\s*=)"));
/// With a proxy of its own, a repository could read the logins on their way. An escape or a variable
/// in a key could spell one.
static DETOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)proxy|\\|^[^=\n]*\$\{"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\??\}"));

/// A registry that is down should be reported in seconds, where the defaults take minutes.
fn fixed_variables(manager: Manager) -> &'static [(&'static str, &'static str)] {
    match manager {
        Manager::Npm | Manager::Pnpm => &[
            ("npm_config_cache", "{cache}/npm"),
            ("npm_config_fetch_retry_mintimeout", "200"),
            ("npm_config_fetch_retry_maxtimeout", "2000"),
            ("npm_config_update_notifier", "false"),
            ("npm_config_fund", "false"),
            ("npm_config_audit", "false"),
            ("COREPACK_ENV_FILE", "0"),
            ("COREPACK_ENABLE_AUTO_PIN", "0"),
        ],
        Manager::Composer => &[
            ("COMPOSER_HOME", "{home}/.composer"),
            ("COMPOSER_CACHE_DIR", "{cache}/composer"),
            ("COMPOSER_ALLOW_SUPERUSER", "1"),
        ],
        Manager::Cargo => &[("CARGO_NET_RETRY", "1"), ("CARGO_TERM_COLOR", "never")],
        Manager::Uv => &[
            ("UV_CACHE_DIR", "{cache}/uv"),
            ("UV_PROJECT_ENVIRONMENT", ".venv"),
            ("UV_PYTHON_DOWNLOADS", "never"),
            // A hard link would let the project's code change the cache.
            ("UV_LINK_MODE", "copy"),
        ],
        Manager::Pip => {
            &[("PIP_DISABLE_PIP_VERSION_CHECK", "1"), ("PIP_NO_INPUT", "1"), ("PIP_RETRIES", "2")]
        }
    }
}

pub async fn supplies(
    snapshot: &Snapshot,
    runtime: &Runtime,
    project: &Project,
    runs_scripts: bool,
) -> Result<Supplies> {
    let inherited = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| INHERITED.is_match(name))?;
        Some((name, LOGIN_IN_URL.replace_all(value.to_str()?, "://").into_owned()))
    });
    let fixed = fixed_variables(project.manager).iter().chain(&[("NO_COLOR", "1")]);
    let variables = inherited.chain(fixed.map(|&(name, value)| (name.into(), value.into())));
    let mut supplies = Supplies { variables: variables.collect(), ..Supplies::default() };
    let files = match project.manager {
        Manager::Cargo => {
            cargo::supply(snapshot, runtime, project, &mut supplies).await?;
            Vec::new()
        }
        Manager::Npm | Manager::Pnpm => {
            for_node(!runs_scripts && !has_detour(snapshot, project).await?)
        }
        Manager::Composer => for_composer(!runs_scripts),
        // Python runs code from the project's environment whenever it starts, so these get no logins.
        Manager::Uv => {
            let text = first_of(&["UV_CONFIG_FILE"], &[config("uv/uv.toml")]);
            vec![(".config/uv/uv.toml", text.as_deref().map(without_logins))]
        }
        Manager::Pip => {
            let text =
                first_of(&["PIP_CONFIG_FILE"], &[config("pip/pip.conf"), home(".pip/pip.conf")]);
            vec![(".config/pip/pip.conf", text.as_deref().map(without_logins))]
        }
    };
    supplies.files.extend(files.into_iter().filter_map(|(path, text)| Some((path.into(), text?))));
    Ok(supplies)
}

/// One of the user's own files.
pub fn read_own(file: &Path) -> Option<String> {
    Some(Text::decode(&store::read_small(file).ok()??)?.as_str().to_owned())
}

type Files = Vec<(&'static str, Option<String>)>;

fn for_node(has_logins: bool) -> Files {
    let prepare = |text: String| {
        // Filled in here, since the repository's `.npmrc` could send a variable anywhere.
        let filled =
            VARIABLE.replace_all(&text, |it: &Captures| std::env::var(&it[1]).unwrap_or_default());
        let logins = filled.lines().filter(|line| LOGIN_LINE.is_match(line));
        logins
            .filter_map(|line| line.split_once('='))
            .for_each(|it| secrets::remember(it.1.trim()));
        if has_logins { filled.into_owned() } else { without_logins(&filled) }
    };
    let npmrc = first_of(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], &[home(".npmrc")]);
    let pnpmrc = first_of(&[], &[config("pnpm/rc")]);
    vec![(".npmrc", npmrc.map(prepare)), (".config/pnpm/rc", pnpmrc.map(prepare))]
}

fn for_composer(has_logins: bool) -> Files {
    let named = std::env::var_os("COMPOSER_HOME").map(PathBuf::from);
    let folder = named
        .or_else(|| [config("composer"), home(".composer")].into_iter().find(|it| it.is_dir()));
    let read = |name: &str| read_own(&folder.as_ref()?.join(name));
    let all: Value =
        read("config.json").and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    let mut kept =
        json!({"config": {}, "repositories": all.get("repositories").unwrap_or(&json!([]))});
    for key in ["secure-http", "cafile", "capath", "gitlab-domains", "github-domains"] {
        if let Some(value) = all["config"].get(key) {
            kept["config"][key] = value.clone();
        }
    }
    let kept = kept.to_string();
    let kept = if has_logins { kept } else { LOGIN_IN_URL.replace_all(&kept, "://").into_owned() };
    let logins = std::env::var("COMPOSER_AUTH").ok().or_else(|| read("auth.json"));
    vec![
        (".composer/config.json", Some(kept)),
        (".composer/auth.json", logins.filter(|_| has_logins)),
    ]
}

async fn has_detour(snapshot: &Snapshot, project: &Project) -> Result<bool> {
    let folders = upwards(&project.folder);
    let files = folders
        .iter()
        .flat_map(|it| [".npmrc", "pnpm-workspace.yaml"].map(|name| file_in(it, name)));
    for file in files {
        let has_detour = match snapshot.read(&file).await? {
            Content::Missing => false,
            Content::Text(text) => DETOUR.is_match(text.as_str()),
            Content::Protected => match snapshot.read_ignoring_protection(&file).await? {
                Some(blob) if blob.is_whole() => {
                    DETOUR.is_match(&String::from_utf8_lossy(&blob.bytes))
                }
                Some(_) => true,
                None => {
                    file.under(&snapshot.workspace().repository.root).symlink_metadata().is_ok()
                }
            },
            _ => true,
        };
        if has_detour {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An address keeps its host, so that a private name is never asked of a public registry.
fn without_logins(text: &str) -> String {
    let text = LOGIN_IN_URL.replace_all(text, "://");
    text.lines().filter(|line| !LOGIN_LINE.is_match(line)).flat_map(|line| [line, "\n"]).collect()
}

/// The text of the first file that exists. The variables hold paths.
fn first_of(variables: &[&str], usual: &[PathBuf]) -> Option<String> {
    let named = variables.iter().filter_map(|name| std::env::var_os(name).map(PathBuf::from));
    named.chain(usual.iter().cloned()).filter(|it| it.is_absolute()).find_map(|it| read_own(&it))
}

fn home(path: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(path)
}

fn config(path: &str) -> PathBuf {
    std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home(".config"), PathBuf::from).join(path)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}
