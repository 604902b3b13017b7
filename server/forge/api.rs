//! Requests to one site's JSON API. Its token goes to no other origin.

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
use base::http;

const TIME_LIMIT: Duration = Duration::from_mins(2);
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const RETRIES: u32 = 3;
const REDIRECTS: usize = 3;
const PAGES: usize = 200;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path that starts with `/` is from the API's root, and any other from `home`.
pub struct Api {
    /// Such as "GitHub".
    pub site: &'static str,
    pub token: Token,
    root: Url,
    home: String,
    headers: HeaderMap,
    /// The query parameter that asks for large pages.
    page_size: &'static str,
    /// Of one answer, and of all pages of a list.
    answer_bytes: usize,
    /// Made on first use, since loading certificates would slow every start.
    client: OnceCell<Client>,
}

struct Request<'a> {
    method: Method,
    url: Url,
    body: Option<&'a Value>,
    accept: Option<&'static str>,
    /// Carried out twice, it would do no harm.
    is_repeatable: bool,
}

impl Api {
    pub fn new(
        site: &'static str,
        root: &Url,
        home: String,
        token: &Token,
        answer_bytes: usize,
    ) -> Self {
        let (root, token, headers) = (root.clone(), token.clone(), HeaderMap::new());
        Self {
            site,
            token,
            root,
            home,
            headers,
            page_size: "per_page=100",
            answer_bytes,
            client: OnceCell::new(),
        }
    }

    pub fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    pub fn with_token_in(mut self, name: &'static str, prefix: &str) -> Result<Self> {
        if let Some(token) = self.token.secret() {
            let mut value = HeaderValue::try_from(format!("{prefix}{token}"))
                .with_context(|| format!("{} holds more than a token", self.token.variable))?;
            value.set_sensitive(true);
            self.headers.insert(HeaderName::from_static(name), value);
        }
        Ok(self)
    }

    pub fn with_page_size(self, page_size: &'static str) -> Self {
        Self { page_size, ..self }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Request::get(self.url(path)?)).await?.json()
    }

    pub async fn bytes(&self, path: &str, accept: &'static str) -> Result<Vec<u8>> {
        Ok(self.send(Request { accept: Some(accept), ..Request::get(self.url(path)?) }).await?.body)
    }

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
        let joint = if path.contains('?') { '&' } else { '?' };
        let sized = if path.contains("per_page=") {
            path.to_owned()
        } else {
            format!("{path}{joint}{}", self.page_size)
        };
        let page = |number: usize| self.url(&format!("{sized}&page={number}"));
        let (mut url, mut items, mut seen, mut bytes) = (page(1)?, Vec::new(), 0, 0);
        for number in 1..=PAGES {
            let answer = self.send(Request::get(url)).await?;
            let found = answer.json::<Option<Vec<T>>>()?.unwrap_or_default();
            (seen, bytes) = (seen + found.len(), bytes + answer.body.len());
            let is_empty = found.is_empty();
            items.extend(found.into_iter().filter(is_wanted).take(limit - items.len()));
            // Numbers are preferred, since behind a proxy a link may have the site's other name.
            url = match (answer.number("x-next-page"), answer.number("x-total-count")) {
                _ if items.len() == limit => return Ok(items),
                _ if bytes > self.answer_bytes => bail!(too_large(&answer.url, self.answer_bytes)),
                (Some(_), _) => page(number + 1)?,
                (_, Some(total)) if is_empty || seen as u64 >= total => return Ok(items),
                (_, Some(_)) => page(number + 1)?,
                _ => match answer.next_link() {
                    Some(link) => self.followed(&answer, link)?,
                    None => return Ok(items),
                },
            };
        }
        bail!(failure(format!("the list at {} is too long to read", http::shown(&page(1)?))))
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let answer = self.send(Request::write(Method::POST, self.url(path)?, body)).await?;
        answer.json().context("it was probably posted, so look before you try again")
    }

    /// For an answer that tells nothing.
    pub async fn write(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.send(Request::write(method, self.url(path)?, body)).await.map(drop)
    }

    /// A POST that publishes nothing, as GraphQL's are here.
    pub async fn query(&self, path: &str, body: &Value) -> Result<Value> {
        let request = Request::write(Method::POST, self.url(path)?, body);
        self.send(Request { is_repeatable: true, ..request }).await?.json()
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        let (root, home) = (self.root.as_str().trim_end_matches('/'), &self.home);
        Ok(Url::parse(&match path {
            "" => format!("{root}{home}"),
            _ if path.starts_with('/') => format!("{root}{path}"),
            _ => format!("{root}{home}/{path}"),
        })?)
    }

    async fn send(&self, mut request: Request<'_>) -> Result<ApiResponse> {
        for _ in 0..=REDIRECTS {
            let answer = self.persist(&request).await?;
            match answer.header("location").filter(|_| answer.status.is_redirection()) {
                Some(link) if request.method == Method::GET => {
                    request.url = self.followed(&answer, link)?;
                }
                _ if answer.status.is_success() => return Ok(answer),
                _ => bail!(answer.refusal(&self.token, request.is_repeatable)),
            }
        }
        bail!(failure(format!("{} redirects without end", http::shown(&request.url))))
    }

    fn followed(&self, answer: &ApiResponse, link: &str) -> Result<Url> {
        let url =
            answer.url.join(link).context(failure(format!("{} sent a bad link", self.site)))?;
        let message = format!(
            "{} points to {}, which is another site, so it was not followed; if the site has \
             moved, mend its URL in the settings",
            http::shown(&answer.url),
            http::shown(&url)
        );
        ensure!(url.origin() == self.root.origin(), failure(message));
        Ok(url)
    }

    /// Tries again only where that cannot post anything twice.
    async fn persist(&self, request: &Request<'_>) -> Result<ApiResponse> {
        let client = self.client.get_or_try_init(async || http::client(&self.root)).await?;
        let mut failures = 0;
        loop {
            let may_retry = failures < RETRIES;
            let wait = match self.attempt(client, request).await {
                Ok(answer) => match answer.rate_limit() {
                    Some(wait) if may_retry && wait <= LONGEST_WAIT => {
                        let seconds = wait.as_secs();
                        tracing::warn!(
                            "{}'s rate limit is reached; waiting {seconds} s",
                            self.site
                        );
                        wait
                    }
                    Some(wait) => bail!(answer.exhaustion(&self.token, wait)),
                    None if may_retry
                        && request.is_repeatable
                        && answer.status.is_server_error() =>
                    {
                        http::backoff(failures)
                    }
                    None => return Ok(answer),
                },
                Err(error) => {
                    let cause = error.downcast::<reqwest::Error>()?;
                    let is_safe = request.is_repeatable || cause.is_connect();
                    // Someone is waiting, and a server that is slow stays slow.
                    if !(may_retry && is_safe) || cause.is_timeout() {
                        let (site, url) = (self.site, http::shown(&request.url));
                        let doubt = if is_safe { "" } else { MAYBE_POSTED };
                        let cause = anyhow::Error::from(cause.without_url());
                        let cause = cause.root_cause();
                        bail!(failure(format!("no answer from {site} at {url}: {cause}{doubt}")));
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
        headers.extend(request.accept.map(|it| (ACCEPT, HeaderValue::from_static(it))));
        let mut builder = client.request(request.method.clone(), request.url.clone());
        if let Some(body) = request.body {
            builder = builder.json(body);
        }
        let response = builder.headers(headers).timeout(TIME_LIMIT).send().await?;
        ApiResponse::read(self.site, request.method.clone(), response, self.answer_bytes).await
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

/// `None` in place of a 404.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if status_of(&error) == Some(StatusCode::NOT_FOUND) => Ok(None),
        other => other.map(Some),
    }
}

/// Any text, as one part of a URL's path.
pub fn segment(text: &str) -> Result<String> {
    // A URL's parser would take these as steps to another endpoint, however they were escaped.
    ensure!(!matches!(text, "" | "." | ".."), failure(format!("`{text}` cannot be a name")));
    Ok(utf8_percent_encode(text, UNRESERVED).to_string())
}

/// The same, with its slashes kept.
pub fn segments(path: &str) -> Result<String> {
    Ok(path.split('/').map(segment).collect::<Result<Vec<_>>>()?.join("/"))
}
