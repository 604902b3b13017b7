//! `secondlook install review`, `respond` and `heal`: CI workflows for each forge.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use url::Url;

use super::create;
use super::heal::HealWorkflowArguments;
use super::template::fill;
use crate::cli::Invocation;
use base::config::{ForgeKind, ModelSettings, Provider};
use base::http;
use forge::ForgeLocation;
use repo::git::Repository;

/// The arguments that all CI workflows have.
#[derive(Args)]
pub struct WorkflowArguments {
    /// The git repository that CI builds secondlook from
    #[arg(long, value_name = "URL")]
    source: Option<String>,
    /// The tag, branch or full commit id to build
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// github, gitlab or gitea; by default, the remote's
    #[arg(long, value_name = "NAME", value_parser = |name: &str| ForgeKind::try_from(name.to_owned()))]
    forge: Option<ForgeKind>,
    /// anthropic, openai, ollama or openai-compatible; by default, yours or anthropic
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Provider::try_from(name.to_owned()))]
    provider: Option<Provider>,
    /// The model's name at the provider
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model's endpoint
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Print the workflow, and write nothing
    #[arg(long)]
    print: bool,
}

/// What a CI workflow does.
#[derive(Clone, Copy)]
pub enum WorkflowKind<'a> {
    /// It reviews every pull request.
    Review,
    /// It answers comments that start with `/secondlook`.
    Respond,
    /// It fixes a run that has failed.
    Heal(&'a HealWorkflowArguments),
}

/// The values that fill a workflow's template, from the flags and the user's settings.
struct Workflow<'a> {
    kind: WorkflowKind<'a>,
    forge: ForgeKind,
    provider: Provider,
    model: Option<&'a str>,
    base_url: Option<&'a str>,
    /// The variable that holds the model's key.
    key: &'static str,
    key_header: Option<&'a str>,
    /// Whether the user has `model.headers`, which may be secret and so are not written out.
    lacks_headers: bool,
    source: Option<&'a str>,
    revision: &'a str,
}

/// Writes the workflow and returns the steps left to do. With `--print`, it only returns the text.
pub async fn install(
    invocation: &Invocation,
    kind: WorkflowKind<'_>,
    arguments: &WorkflowArguments,
) -> Result<String> {
    let repository = Repository::discover(&invocation.folder()?).await?;
    let settings = invocation.session(Vec::new()).await?.job_config().await?.config.settings;
    let forge = if let Some(forge) = arguments.forge.or(settings.forge.kind) {
        forge
    } else {
        let location = ForgeLocation::find(&repository, &settings).await;
        location.context("pass --forge github, gitlab or gitea")?.kind
    };
    let workflow = Workflow::new(kind, forge, arguments, &settings.model)?;
    let path = workflow.path(&repository.root);
    let content = workflow.content(&repository.root.join(path.with_file_name("")))?;
    if arguments.print {
        return Ok(content.trim_end().to_owned());
    }
    // A repository's link must not decide where a file is written.
    for part in path.ancestors().filter(|part| part.file_name().is_some()) {
        ensure!(
            !repository.root.join(part).is_symlink(),
            "{} is a link; remove it to install",
            part.display()
        );
    }
    let created = create(&repository.root.join(&path), &content)?;
    let steps = workflow.next_steps(&path).into_iter().map(|step| format!("\n- {step}"));
    Ok(format!("{created} To finish:{}", steps.collect::<String>()))
}

impl<'a> Workflow<'a> {
    fn new(
        kind: WorkflowKind<'a>,
        forge: ForgeKind,
        arguments: &'a WorkflowArguments,
        own: &'a ModelSettings,
    ) -> Result<Self> {
        // A runner has no login, so the user's own agent or editor is no default for it.
        let usual = own.provider.filter(|provider| !provider.is_program());
        let provider = arguments.provider.or(usual).unwrap_or(Provider::Anthropic);
        ensure!(
            !provider.is_program(),
            "{} needs your own login, which CI lacks; pass a provider that takes an API key",
            provider.name()
        );
        // The user's model and endpoint mean nothing to another provider.
        let choose = |flag: &'a Option<String>, setting: &'a Option<String>| {
            let setting = setting.as_deref().filter(|_| own.provider == Some(provider));
            flag.as_deref().or(setting).map(str::trim).filter(|value| !value.is_empty())
        };
        let model = choose(&arguments.model, &own.name);
        let base_url = choose(&arguments.base_url, &own.base_url);
        let name = provider.name();
        let is_own_server = own.provider == Some(provider) && arguments.base_url.is_none();
        let key_header = own.api_key_header.as_deref().filter(|_| is_own_server);
        let lacks_headers = is_own_server && !own.headers.is_empty();
        // The vendor's variable would invite the vendor's key, which is not for that server.
        let has_other_key = base_url.is_some()
            && is_own_server
            && (own.api_key_variable.is_some() || own.api_key_command.is_some());
        let key =
            provider.vendor_variable().filter(|_| !has_other_key).unwrap_or("SECONDLOOK_API_KEY");
        ensure!(
            model.is_some() || provider == Provider::Anthropic,
            "{name} has no default model; pass --model"
        );
        ensure!(
            base_url.is_some()
                || !matches!(provider, Provider::OpenaiCompatible | Provider::AnthropicVertex),
            "{name} has no default endpoint; pass --base-url"
        );
        let source = arguments.source.as_deref();
        source.map(|url| check_url("--source", url)).transpose()?;
        base_url.map(|url| check_url("the model's base URL", url)).transpose()?;
        Ok(Self {
            kind,
            forge,
            provider,
            model,
            base_url,
            key,
            key_header,
            lacks_headers,
            source,
            revision: &arguments.revision,
        })
    }

    /// The file's text. `folder` is where it will be.
    fn content(&self, folder: &Path) -> Result<String> {
        let template = match (self.forge, self.kind) {
            (ForgeKind::Gitlab, WorkflowKind::Review) => {
                include_str!("templates/gitlab-review.yml.in")
            }
            (ForgeKind::Gitlab, WorkflowKind::Respond) => {
                include_str!("templates/gitlab-respond.yml.in")
            }
            (ForgeKind::Gitlab, WorkflowKind::Heal(_)) => {
                include_str!("templates/gitlab-heal.yml.in")
            }
            (_, WorkflowKind::Heal(_)) => include_str!("templates/actions-heal.yml.in"),
            (_, WorkflowKind::Review) => include_str!("templates/actions-review.yml.in"),
            (_, WorkflowKind::Respond) => include_str!("templates/actions-respond.yml.in"),
        };
        let variables = self.variables()?;
        let mut values = vec![
            ("variables", variables.as_str()),
            ("key", self.key),
            ("token", self.forge.token_variable()),
            ("resolve", include_str!("templates/resolve.sh")),
            ("build", include_str!("templates/build.sh")),
        ];
        let install = match self.forge {
            ForgeKind::Gitlab => include_str!("templates/gitlab-install.sh"),
            _ => include_str!("templates/actions-install.yml.in"),
        };
        let install = fill(install, self.forge, &values);
        values.push(("install", &install));
        let own = match self.kind {
            WorkflowKind::Heal(arguments) => arguments.values(folder)?,
            WorkflowKind::Review | WorkflowKind::Respond => Vec::new(),
        };
        values.extend(own.iter().map(|(name, value)| (*name, value.as_str())));
        Ok(fill(template, self.forge, &values))
    }

    /// The workflow's environment variables, as lines of YAML.
    fn variables(&self) -> Result<String> {
        let variables = [
            ("SECONDLOOK_PROVIDER", Some(self.provider.name())),
            ("SECONDLOOK_MODEL", self.model),
            ("SECONDLOOK_BASE_URL", self.base_url),
            ("SECONDLOOK_API_KEY_HEADER", self.key_header),
            ("SECONDLOOK_SOURCE", self.source),
            ("SECONDLOOK_REVISION", Some(self.revision)),
        ];
        let mut lines = String::new();
        for (name, value) in variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
        {
            ensure!(!value.contains('$'), "the value for {name} has a `$`, which CI would expand");
            lines += &format!("{name}: {}\n", json!(value));
        }
        // GitLab hands every variable to every job by itself.
        if self.source.is_none() && self.forge != ForgeKind::Gitlab {
            lines += "SECONDLOOK_SOURCE: ${{ vars.SECONDLOOK_SOURCE }}\n";
        }
        if self.provider == Provider::Anthropic && self.forge != ForgeKind::Gitlab {
            lines += "ANTHROPIC_WORKSPACE_ID: ${{ vars.ANTHROPIC_WORKSPACE_ID }}\n";
        }
        Ok(lines)
    }

    fn path(&self, root: &Path) -> PathBuf {
        let folder = match self.forge {
            ForgeKind::Github => ".github/workflows",
            ForgeKind::Gitlab => ".gitlab",
            // Gitea reads only the first that exists, so a new one would turn the
            // others' workflows off.
            ForgeKind::Gitea => [".gitea/workflows", ".github/workflows"]
                .into_iter()
                .find(|folder| root.join(folder).is_dir())
                .unwrap_or(".gitea/workflows"),
        };
        let name = match self.kind {
            WorkflowKind::Review => "review",
            WorkflowKind::Respond => "respond",
            WorkflowKind::Heal(_) => "heal",
        };
        format!("{folder}/secondlook-{name}.yml").into()
    }

    fn next_steps(&self, path: &Path) -> Vec<String> {
        let key = self.key;
        let provider = self
            .base_url
            .filter(|_| key == "SECONDLOOK_API_KEY" && self.provider.vendor_variable().is_some());
        let provider = provider.unwrap_or(self.provider.name());
        let is_gitlab = self.forge == ForgeKind::Gitlab;
        let store = if is_gitlab { "masked CI/CD variable" } else { "Actions secret" };
        let is_hosted = self.provider.vendor_variable().is_some();
        let condition = if is_hosted { "" } else { ", if it needs one" };
        let mut steps =
            vec![format!("Put the key for {provider} in the {store} {key}{condition}.")];
        if self.provider == Provider::Anthropic {
            steps.push(
                "If that key is not tied to one workspace, set the repository variable \
                 ANTHROPIC_WORKSPACE_ID."
                    .into(),
            );
        }
        if self.lacks_headers {
            steps.push(
                "Your `model.headers` are not in the workflow. If the server needs them, have a step \
                 write them to the runner's own settings file."
                    .into(),
            );
        }
        let is_local = |url| Url::parse(url).is_ok_and(|url| http::is_local(&url));
        if self.base_url.map_or(!is_hosted, is_local) {
            steps.push(
                "Serve the model on the runner itself, or name its address with --base-url.".into(),
            );
        }
        if self.source.is_none() {
            steps.push(
                "secondlook has no published release, so CI builds it. Set the repository variable \
                 SECONDLOOK_SOURCE to the URL of its git repository. Forks may not see variables; \
                 --source puts the URL in the file."
                    .into(),
            );
        }
        let notes = match self.kind {
            WorkflowKind::Review => include_str!("templates/review-steps.txt"),
            WorkflowKind::Respond => include_str!("templates/respond-steps.txt"),
            WorkflowKind::Heal(arguments) => {
                steps.extend(arguments.next_step());
                include_str!("templates/heal-steps.txt")
            }
        };
        let notes = fill(notes, self.forge, &[("path", &path.to_string_lossy())]);
        steps.extend(notes.lines().map(str::to_owned));
        steps
    }
}

/// Refuses a URL that is incomplete or may hold a credential. An error does not repeat it.
fn check_url(name: &str, text: &str) -> Result<()> {
    let url = Url::parse(text).ok().filter(|url| !url.cannot_be_a_base());
    let url =
        url.with_context(|| format!("{name} must be a whole URL, such as https://HOST/PATH"))?;
    let has_user = !url.username().is_empty() && url.scheme() != "ssh";
    ensure!(
        !has_user && url.password().is_none() && url.query().is_none(),
        "{name} may hold a credential, and the workflow will be committed; give it with no user, password or query"
    );
    Ok(())
}
