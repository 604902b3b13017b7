//! Requests to one site's JSON API. Its token goes to no other origin.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::response::{ApiResponse, MAYBE_POSTED, failure, status_of, too_large};
use crate::token::Token;
use base::config::Settings;
use base::http;

const TIME_LIMIT: Duration = Duration::from_mins(2);
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const RETRIES: u32 = 3;
const REDIRECTS: usize = 3;
const PAGES: usize = 200;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A client of one site's JSON API. A path that starts with `/` is from the API's root, and any
/// other from `base_path`, which is usually the repository's.
pub struct Api {
    /// The site's name for messages, such as "GitHub".
    pub site: &'static str,
    /// The credential, or the reason why there is none.
    pub token: Token,
    root: Url,
    base_path: String,
    headers: HeaderMap,
    /// The query parameter that asks for large pages.
    page_size: &'static str,
    options: ApiOptions,
    /// Made on first use, since loading certificates would slow every start.
    client: OnceCell<Client>,
}

/// What the settings say for every site.
#[derive(Clone)]
pub struct ApiOptions {
    /// The size limit of one response, and of all pages of a list together.
    response_bytes: usize,
    ca_file: Option<PathBuf>,
}

/// One request, kept so that it can be sent again.
struct Request<'a> {
    method: Method,
    url: Url,
    body: Option<&'a Value>,
    accept: Option<&'static str>,
    /// Whether sending it twice would do no harm.
    is_repeatable: bool,
}

impl ApiOptions {
    /// Picks the options from the settings.
    pub fn of(Settings { limits, network, .. }: &Settings) -> Self {
        Self { response_bytes: limits.message_bytes, ca_file: network.ca_file.clone() }
    }
}

impl Api {
    /// Makes a client. It sends the token only after [`Self::with_token_in`].
    pub fn new(
        site: &'static str,
        root: &Url,
        base_path: String,
        token: &Token,
        options: ApiOptions,
    ) -> Self {
        Self {
            site,
            token: token.clone(),
            root: root.clone(),
            base_path,
            headers: HeaderMap::new(),
            page_size: "per_page=100",
            options,
            client: OnceCell::new(),
        }
    }

    /// Adds a header to every request.
    pub fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    /// Sends the token, if there is one, in the header `name` after `prefix`.
    pub fn with_token_in(mut self, name: &'static str, prefix: &str) -> Result<Self> {
        if let Some(token) = self.token.secret() {
            let mut value = HeaderValue::try_from(format!("{prefix}{token}"))
                .with_context(|| format!("{} holds more than a token", self.token.variable))?;
            value.set_sensitive(true);
            self.headers.insert(HeaderName::from_static(name), value);
        }
        Ok(self)
    }

    /// Sets the query parameter that asks for large pages, such as `limit=50`.
    pub fn with_page_size(self, page_size: &'static str) -> Self {
        Self { page_size, ..self }
    }

    /// Gets a path and parses its JSON.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Request::get(self.url(path)?)).await?.json()
    }

    /// Gets a path's raw body, asking for the media type `accept`.
    pub async fn bytes(&self, path: &str, accept: &'static str) -> Result<Vec<u8>> {
        Ok(self.send(Request { accept: Some(accept), ..Request::get(self.url(path)?) }).await?.body)
    }

    /// Gets every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.first(path, usize::MAX, |_| true).await
    }

    /// Reads pages until it has `limit` items that are wanted.
    pub async fn first<T: DeserializeOwned>(
        &self,
        path: &str,
        limit: usize,
        is_wanted: fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let sized = if path.contains("per_page=") {
            path.to_owned()
        } else {
            format!("{path}{separator}{}", self.page_size)
        };
        let page = |number: usize| self.url(&format!("{sized}&page={number}"));
        let mut url = page(1)?;
        let mut items = Vec::new();
        let mut seen: usize = 0;
        let mut bytes: usize = 0;
        for number in 1..=PAGES {
            let response = self.send(Request::get(url)).await?;
            let found = response.json::<Option<Vec<T>>>()?.unwrap_or_default();
            seen += found.len();
            bytes += response.body.len();
            let is_empty = found.is_empty();
            items.extend(found.into_iter().filter(is_wanted).take(limit - items.len()));
            // Numbers are preferred, since behind a proxy a link may have the site's other name.
            url = match (response.number("x-next-page"), response.number("x-total-count")) {
                _ if items.len() == limit => return Ok(items),
                _ if bytes > self.options.response_bytes => {
                    bail!(too_large(&response.url, self.options.response_bytes))
                }
                (Some(_), _) => page(number + 1)?,
                (_, Some(total)) if is_empty || seen as u64 >= total => return Ok(items),
                (_, Some(_)) => page(number + 1)?,
                _ => match response.next_link() {
                    Some(link) => self.resolve_link(&response, link)?,
                    None => return Ok(items),
                },
            };
        }
        bail!(failure(format!("the list at {} is too long to read", http::shown(&page(1)?))))
    }

    /// Posts `body` and parses the response.
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let response = self.send(Request::write(Method::POST, self.url(path)?, body)).await?;
        response.json().context("it was probably posted, so look before you try again")
    }

    /// Sends a change and ignores the response's body.
    pub async fn write(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.send(Request::write(method, self.url(path)?, body)).await.map(drop)
    }

    /// Sends a POST that publishes nothing and so may be repeated, as our GraphQL requests are.
    pub async fn query(&self, path: &str, body: &Value) -> Result<Value> {
        let request = Request::write(Method::POST, self.url(path)?, body);
        self.send(Request { is_repeatable: true, ..request }).await?.json()
    }

    /// The full URL of a path.
    pub fn url(&self, path: &str) -> Result<Url> {
        let root = self.root.as_str().trim_end_matches('/');
        let base_path = &self.base_path;
        Ok(Url::parse(&match path {
            "" => format!("{root}{base_path}"),
            _ if path.starts_with('/') => format!("{root}{path}"),
            _ => format!("{root}{base_path}/{path}"),
        })?)
    }

    async fn send(&self, mut request: Request<'_>) -> Result<ApiResponse> {
        for _ in 0..=REDIRECTS {
            let response = self.send_with_retry(&request).await?;
            match response.header("location").filter(|_| response.status.is_redirection()) {
                Some(link) if request.method == Method::GET => {
                    request.url = self.resolve_link(&response, link)?;
                }
                _ if response.status.is_success() => return Ok(response),
                _ => bail!(response.status_error(&self.token, request.is_repeatable)),
            }
        }
        bail!(failure(format!("{} redirects without end", http::shown(&request.url))))
    }

    /// Resolves a redirect or a link to the next page, and refuses one to another origin.
    fn resolve_link(&self, response: &ApiResponse, link: &str) -> Result<Url> {
        let url =
            response.url.join(link).context(failure(format!("{} sent a bad link", self.site)))?;
        let message = format!(
            "{} points to {}, which is another site, so it was not followed; if the site has \
             moved, mend its URL in the settings",
            http::shown(&response.url),
            http::shown(&url)
        );
        ensure!(url.origin() == self.root.origin(), failure(message));
        Ok(url)
    }

    /// Tries again only where that cannot post anything twice.
    async fn send_with_retry(&self, request: &Request<'_>) -> Result<ApiResponse> {
        let make_client = async || http::client(&self.root, self.options.ca_file.as_deref());
        let client = self.client.get_or_try_init(make_client).await?;
        let mut failures = 0;
        loop {
            let may_retry = failures < RETRIES;
            let wait = match self.attempt(client, request).await {
                Ok(response) => match response.rate_limit() {
                    Some(wait) if may_retry && wait <= LONGEST_WAIT => {
                        let seconds = wait.as_secs();
                        tracing::warn!(
                            "{}'s rate limit is reached; waiting {seconds} s",
                            self.site
                        );
                        wait
                    }
                    Some(wait) => bail!(response.rate_limit_error(&self.token, wait)),
                    None if may_retry
                        && request.is_repeatable
                        && response.status.is_server_error() =>
                    {
                        http::backoff(failures)
                    }
                    None => return Ok(response),
                },
                Err(error) => {
                    let cause = error.downcast::<reqwest::Error>()?;
                    let is_safe = request.is_repeatable || cause.is_connect();
                    let remedy = http::certificate_remedy(&cause).map(|it| format!("; {it}"));
                    // Someone is waiting, and a server that is slow stays slow.
                    if !(may_retry && is_safe) || cause.is_timeout() || remedy.is_some() {
                        let site = self.site;
                        let url = http::shown(&request.url);
                        let caveat =
                            if is_safe { remedy.as_deref().unwrap_or("") } else { MAYBE_POSTED };
                        let cause = anyhow::Error::from(cause.without_url());
                        let cause = cause.root_cause();
                        bail!(failure(format!("no answer from {site} at {url}: {cause}{caveat}")));
                    }
                    http::backoff(failures)
                }
            };
            failures += 1;
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(&self, client: &Client, request: &Request<'_>) -> Result<ApiResponse> {
        tracing::debug!("{} {}", request.method, http::shown(&request.url));
        let mut headers = self.headers.clone();
        headers.extend(
            request.accept.map(|media_type| (ACCEPT, HeaderValue::from_static(media_type))),
        );
        let mut builder = client.request(request.method.clone(), request.url.clone());
        if let Some(body) = request.body {
            builder = builder.json(body);
        }
        let response = builder.headers(headers).timeout(TIME_LIMIT).send().await?;
        ApiResponse::read(self.site, request.method.clone(), response, self.options.response_bytes)
            .await
    }
}

impl<'a> Request<'a> {
    fn get(url: Url) -> Self {
        Self { method: Method::GET, url, body: None, accept: None, is_repeatable: true }
    }

    fn write(method: Method, url: Url, body: &'a Value) -> Self {
        Self { method, url, body: Some(body), accept: None, is_repeatable: false }
    }
}

/// Turns a 404 error into `None`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if status_of(&error) == Some(StatusCode::NOT_FOUND) => Ok(None),
        other => other.map(Some),
    }
}

/// Escapes any text as one segment of a URL's path.
pub fn segment(text: &str) -> Result<String> {
    // A URL's parser would take these as steps to another endpoint, however they were escaped.
    ensure!(!matches!(text, "" | "." | ".."), failure(format!("`{text}` cannot be a name")));
    Ok(utf8_percent_encode(text, UNRESERVED).to_string())
}

/// Escapes each segment of a path, and keeps the slashes between them.
pub fn segments(path: &str) -> Result<String> {
    Ok(path.split('/').map(segment).collect::<Result<Vec<_>>>()?.join("/"))
}
