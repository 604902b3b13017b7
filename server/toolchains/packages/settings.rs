//! The user's registries and mirrors, which the sandbox would otherwise hide from a manager.
//! Logins go along only where no code but the manager's own can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::discovery::upwards;
use super::{PackageManager, Project, cargo, file_in};
use base::text::{Text, pattern};
use base::{secrets, store};
use exec::{CommandRunner, PackageManagerEnv};
use repo::{Content, Snapshot};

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
/// With a proxy of its own, a repository could read the logins on their way. An escape or a
/// variable in a key could spell one.
static PROXY_SIGNS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)proxy|\\|^[^=\n]*\$\{"));
/// A line whose key has no quote, escape or variable with which to spell another key.
static PLAIN_SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*[\w@/:.~%-]+(\[\])?\s*=[^\r]*$"));
static USER_ONLY_SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^([^=]*helper|\s*(prefix|userconfig|globalconfig))\s*="));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\??\}"));

/// A registry that is down should be reported in seconds, where the defaults take minutes.
fn fixed_variables(manager: PackageManager) -> &'static [(&'static str, &'static str)] {
    match manager {
        PackageManager::Npm | PackageManager::Pnpm => &[
            ("npm_config_cache", "{cache}/npm"),
            ("npm_config_fetch_retry_mintimeout", "200"),
            ("npm_config_fetch_retry_maxtimeout", "2000"),
            ("npm_config_update_notifier", "false"),
            ("npm_config_fund", "false"),
            ("npm_config_audit", "false"),
            ("COREPACK_ENV_FILE", "0"),
            ("COREPACK_ENABLE_AUTO_PIN", "0"),
        ],
        PackageManager::Composer => &[
            ("COMPOSER_HOME", "{home}/.composer"),
            ("COMPOSER_CACHE_DIR", "{cache}/composer"),
            ("COMPOSER_ALLOW_SUPERUSER", "1"),
        ],
        PackageManager::Cargo => &[("CARGO_NET_RETRY", "1"), ("CARGO_TERM_COLOR", "never")],
        PackageManager::Uv => &[
            ("UV_CACHE_DIR", "{cache}/uv"),
            ("UV_PROJECT_ENVIRONMENT", ".venv"),
            ("UV_PYTHON_DOWNLOADS", "never"),
            // A hard link would let the project's code change the cache.
            ("UV_LINK_MODE", "copy"),
        ],
        PackageManager::Pip => {
            &[("PIP_DISABLE_PIP_VERSION_CHECK", "1"), ("PIP_NO_INPUT", "1"), ("PIP_RETRIES", "2")]
        }
    }
}

/// Builds a package manager's environment: its variables, and the settings files in its home
/// folder.
pub async fn manager_env(
    snapshot: &Snapshot,
    runner: &CommandRunner,
    project: &Project,
    runs_scripts: bool,
) -> Result<PackageManagerEnv> {
    let inherited = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| INHERITED.is_match(name))?;
        Some((name, LOGIN_IN_URL.replace_all(value.to_str()?, "://").into_owned()))
    });
    let fixed = fixed_variables(project.manager).iter().chain(&[("NO_COLOR", "1")]);
    let variables = inherited.chain(fixed.map(|&(name, value)| (name.into(), value.into())));
    let mut manager_env =
        PackageManagerEnv { variables: variables.collect(), ..PackageManagerEnv::default() };
    let files = match project.manager {
        PackageManager::Cargo => {
            cargo::configure_env(snapshot, runner, project, &mut manager_env).await?;
            Vec::new()
        }
        PackageManager::Npm | PackageManager::Pnpm => {
            let own = hidden_file(snapshot, project, ".npmrc").await?.map(|text| {
                let settings = project_settings(&text);
                if runs_scripts { without_logins(&settings) } else { settings }
            });
            for_node(!runs_scripts && !may_set_proxy(snapshot, project).await?, own)
        }
        PackageManager::Composer => {
            for_composer(!runs_scripts, hidden_file(snapshot, project, "auth.json").await?)
        }
        // Python runs code from the project's environment whenever it starts, so these get no
        // logins.
        PackageManager::Uv => {
            let text = first_of(&["UV_CONFIG_FILE"], &[config("uv/uv.toml")]);
            vec![(".config/uv/uv.toml", text.as_deref().map(without_logins))]
        }
        PackageManager::Pip => {
            let text =
                first_of(&["PIP_CONFIG_FILE"], &[config("pip/pip.conf"), home(".pip/pip.conf")]);
            vec![(".config/pip/pip.conf", text.as_deref().map(without_logins))]
        }
    };
    manager_env
        .files
        .extend(files.into_iter().filter_map(|(path, text)| Some((path.into(), text?))));
    Ok(manager_env)
}

/// Reads one of the user's own settings files.
pub fn read_own(file: &Path) -> Option<String> {
    Some(Text::decode(&store::read_small(file).ok()??)?.as_str().to_owned())
}

/// Files for the manager's home folder: each one's path, and its text if it is to be written.
type Files = Vec<(&'static str, Option<String>)>;

/// The text of the project's nearest file of this name, if the sandbox hides it for holding a
/// secret. The manager then gets its settings through its home folder.
async fn hidden_file(snapshot: &Snapshot, project: &Project, name: &str) -> Result<Option<String>> {
    for folder in upwards(&project.folder) {
        let path = file_in(&folder, name);
        if let Some(blob) = snapshot.read_ignoring_protection(&path).await? {
            // Composer's file is hidden unless it is tracked, and a second copy of it does no harm.
            let is_hidden = !secrets::is_package_manager_file(&path)
                || secrets::holds_secret(&path, &blob.bytes);
            return Ok(Text::decode(&blob.bytes)
                .filter(|_| is_hidden)
                .map(|text| text.as_str().to_owned()));
        }
    }
    Ok(None)
}

/// The lines of a project's `.npmrc`, without those that count only in the user's own file.
fn project_settings(text: &str) -> String {
    let lines = text
        .lines()
        .filter(|line| PLAIN_SETTING.is_match(line) && !USER_ONLY_SETTING.is_match(line));
    let settings: String = lines.flat_map(|line| [line, "\n"]).collect();
    remember_logins(&settings);
    settings
}

fn remember_logins(npmrc: &str) {
    for line in npmrc.lines().filter(|line| LOGIN_LINE.is_match(line)) {
        if let Some((_, value)) = line.split_once('=') {
            secrets::remember(value.trim());
        }
    }
}

/// The settings files of npm and pnpm. `own` holds the project's settings, which override the
/// user's.
fn for_node(has_logins: bool, own: Option<String>) -> Files {
    let prepare = |text: String| {
        // Filled in here, since the repository's `.npmrc` could send a variable anywhere.
        let filled = VARIABLE.replace_all(&text, |captures: &Captures| {
            std::env::var(&captures[1]).unwrap_or_default()
        });
        remember_logins(&filled);
        if has_logins { filled.into_owned() } else { without_logins(&filled) }
    };
    let npmrc = first_of(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], &[home(".npmrc")]);
    let pnpmrc = first_of(&[], &[config("pnpm/rc")]);
    let npmrc =
        [npmrc.map(prepare), own].into_iter().flatten().reduce(|user, own| user + "\n" + &own);
    vec![(".npmrc", npmrc), (".config/pnpm/rc", pnpmrc.map(prepare))]
}

/// The settings files of Composer. `own` holds the project's logins, which override the user's.
fn for_composer(has_logins: bool, own: Option<String>) -> Files {
    let named = std::env::var_os("COMPOSER_HOME").map(PathBuf::from);
    let folder = named
        .or_else(|| [config("composer"), home(".composer")].into_iter().find(|path| path.is_dir()));
    let read = |name: &str| read_own(&folder.as_ref()?.join(name));
    let all: Value =
        read("config.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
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
    let logins = [logins, own].into_iter().flatten().reduce(|user, own| merged_logins(&user, &own));
    vec![
        (".composer/config.json", Some(kept)),
        (".composer/auth.json", logins.filter(|_| has_logins)),
    ]
}

/// Two of Composer's `auth.json` files as one. For one host and kind of login, `own` wins.
fn merged_logins(user: &str, own: &str) -> String {
    type Logins = BTreeMap<String, serde_json::Map<String, Value>>;
    let mut logins: Logins = serde_json::from_str(user).unwrap_or_default();
    for (kind, hosts) in serde_json::from_str::<Logins>(own).unwrap_or_default() {
        logins.entry(kind).or_default().extend(hosts);
    }
    json!(logins).to_string()
}

/// Whether the project's settings could name a proxy. A file that cannot be read counts as one that
/// does.
async fn may_set_proxy(snapshot: &Snapshot, project: &Project) -> Result<bool> {
    let folders = upwards(&project.folder);
    let files = folders
        .iter()
        .flat_map(|folder| [".npmrc", "pnpm-workspace.yaml"].map(|name| file_in(folder, name)));
    for file in files {
        let may_set_proxy = match snapshot.read(&file).await? {
            Content::Missing => false,
            Content::Text(text) => PROXY_SIGNS.is_match(text.as_str()),
            Content::Protected => match snapshot.read_ignoring_protection(&file).await? {
                Some(blob) if blob.is_whole() => {
                    PROXY_SIGNS.is_match(&String::from_utf8_lossy(&blob.bytes))
                }
                Some(_) => true,
                None => {
                    file.under(&snapshot.workspace().repository.root).symlink_metadata().is_ok()
                }
            },
            _ => true,
        };
        if may_set_proxy {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Removes the logins from a settings file. An address keeps its host, so that a private name is
/// never asked of a public registry.
fn without_logins(text: &str) -> String {
    let text = LOGIN_IN_URL.replace_all(text, "://");
    text.lines().filter(|line| !LOGIN_LINE.is_match(line)).flat_map(|line| [line, "\n"]).collect()
}

/// The text of the first file that exists. The variables hold paths.
fn first_of(variables: &[&str], usual: &[PathBuf]) -> Option<String> {
    let named = variables.iter().filter_map(|name| std::env::var_os(name).map(PathBuf::from));
    named
        .chain(usual.iter().cloned())
        .filter(|path| path.is_absolute())
        .find_map(|path| read_own(&path))
}

fn home(path: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(path)
}

fn config(path: &str) -> PathBuf {
    std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home(".config"), PathBuf::from).join(path)
}
