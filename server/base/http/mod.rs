//! The only way to make an HTTP client, and what all services share about retrying.

mod certificates;
pub mod loopback;

use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// A client for the server at `url`. It follows no redirect, which could carry a key elsewhere.
/// It trusts the certificates in `ca_file` beside the system's.
pub fn client(url: &Url, ca_file: Option<&Path>) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("secondlook/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if is_local(url) {
        builder = builder.no_proxy();
    }
    let proxy = proxy_variable(url).and_then(|name| std::env::var(name).ok()).unwrap_or_default();
    if url.scheme() == "http" && !proxy.trim().to_lowercase().starts_with("https:") {
        // Loading the system's certificates fails where there are none, as in a bare container.
        builder = builder.tls_certs_only([]);
    } else {
        builder = builder.tls_backend_preconfigured(certificates::trusting(ca_file)?);
    }
    builder.build().context("cannot set up an HTTP client")
}

/// What to do, if the request failed on the server's certificate. Trying again does not help then.
pub fn certificate_remedy(error: &reqwest::Error) -> Option<&'static str> {
    // `io::Error` leaves the TLS error out of the chain of causes, and only repeats its text.
    let cause = anyhow::Chain::new(error).last()?.to_string();
    let (_, fault) = cause.split_once("invalid peer certificate")?;
    Some(if fault.contains("not valid for name") || fault.contains("expired") {
        "check the host's name in the URL, this machine's clock and the server's certificate"
    } else {
        "if you trust this server, set `network.ca_file` or SECONDLOOK_CA_FILE to the PEM file \
         of its CA"
    })
}

/// The environment variable that may send a request for this URL through a proxy.
pub fn proxy_variable(url: &Url) -> Option<String> {
    let names = [url.scheme(), "all"].map(|scope| format!("{scope}_proxy"));
    let mut spellings = names.into_iter().flat_map(|name| [name.to_uppercase(), name]);
    let is_set = |name: &String| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    spellings.find(is_set).filter(|_| !is_local(url))
}

/// Reads a response's body. `None` as soon as it is known to be over `limit` bytes.
pub async fn body(response: &mut Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Whether the URL names `localhost`, or a loopback or unspecified address.
pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The URL without the parts that may hold a credential.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// How long the server asks us to wait before trying again.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let text = header("retry-after")?;
    seconds(text).or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// The wait after so many failures. Jitter keeps parallel requests from returning together.
pub fn backoff(failures: u32) -> Duration {
    let longest = Duration::from_millis(250 << failures.min(5));
    longest.mul_f64(1.0 - fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(wait("retry-after-ms", "1500"), Some(Duration::from_millis(1500)));
        assert_eq!(wait("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        for nonsense in ["-1", "NaN", "1e400", "soon"] {
            assert_eq!(wait("retry-after", nonsense), None);
        }
    }

    #[test]
    fn only_this_machine_is_local() {
        let local = |host: &str| is_local(&format!("http://{host}:1").parse().unwrap());
        assert!(["localhost", "127.0.0.2", "[::1]", "0.0.0.0"].into_iter().all(local));
        assert!(!["localhost.example.com", "192.0.2.1"].into_iter().any(local));
    }
}
