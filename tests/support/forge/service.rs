//! What every stand-in does with a request: lets the test step in, records it, and keeps count of
//! those that the real API does not allow.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::http::{Listener, Request, Response};

pub struct Service {
    listener: Listener,
    shared: Arc<Shared>,
}

/// A request to a stand-in, and how it was answered.
#[derive(Clone, Debug)]
pub struct Exchange {
    request: Request,
    /// The answer's status code.
    pub status: u16,
}

pub enum Refusal {
    /// One that a correct client can meet.
    Answer(Response),
    /// The client's mistake, which fails the test.
    Violation(String),
}

pub type Outcome<T = Response> = Result<T, Refusal>;

type Interceptor = dyn Fn(&Request) -> Option<Response> + Send + Sync;

#[derive(Default)]
struct Shared {
    interceptor: Mutex<Option<Arc<Interceptor>>>,
    exchanges: Mutex<Vec<Exchange>>,
    violations: Mutex<Vec<String>>,
}

impl Service {
    /// What `aside` answers is no part of the API.
    pub fn start(
        aside: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
        api: impl Fn(&Request) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::<Shared>::default();
        let served = Arc::clone(&shared);
        let listener = Listener::start(move |request, connection| {
            let answer = || aside(request).unwrap_or_else(|| served.answer(request, &api));
            let response = catch_unwind(AssertUnwindSafe(answer));
            response
                .unwrap_or_else(|_| served.violated(request, "answering it panicked"))
                .send(connection)
        });
        Self { listener, shared }
    }

    pub fn url(&self) -> String {
        self.listener.url()
    }

    pub fn requests(&self) -> Vec<Exchange> {
        self.shared.exchanges.lock().clone()
    }

    pub fn intercept(&self, script: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) {
        *self.shared.interceptor.lock() = Some(Arc::new(script));
    }

    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.violations.lock())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let violations = self.take_violations();
        assert!(violations.is_empty() || std::thread::panicking(), "{violations:#?}");
    }
}

impl Shared {
    fn answer(&self, request: &Request, api: impl Fn(&Request) -> Outcome) -> Response {
        // A script may block or use the site, so no lock is held while it runs.
        let interceptor = self.interceptor.lock().clone();
        let intercepted = interceptor.and_then(|script| script(request));
        let response = match intercepted.map_or_else(|| api(request), Ok) {
            Ok(response) | Err(Refusal::Answer(response)) => response,
            Err(Refusal::Violation(reason)) => self.violated(request, &reason),
        };
        self.exchanges.lock().push(Exchange { request: request.clone(), status: response.status });
        response
    }

    fn violated(&self, request: &Request, reason: &str) -> Response {
        let message = format!("{} {}: {reason}", request.method, request.path);
        self.violations.lock().push(message.clone());
        Response::json(400, &json!({"message": message}))
    }
}

impl std::ops::Deref for Exchange {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

pub fn refusal(status: u16, message: &str) -> Refusal {
    Refusal::Answer(Response::json(status, &json!({"message": message})))
}

pub fn unknown_route() -> Refusal {
    Refusal::Violation("the stand-in has no such route".into())
}

/// One page of a list, with the headers that lead to the next.
pub fn page(request: &Request, default_size: usize, items: &[Value]) -> Response {
    let number = |name| request.parameter(name).and_then(|value| value.parse::<usize>().ok());
    let size = number("per_page").unwrap_or(default_size).clamp(1, 100);
    let page = number("page").unwrap_or(1).max(1);
    let response =
        Response::json(200, &json!(items.chunks(size).nth(page - 1).unwrap_or_default()));
    if page * size >= items.len() {
        return response;
    }
    let link = |page: usize, relation| {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(request.query().iter().filter(|(name, _)| name != "page"));
        let query = query.append_pair("page", &page.to_string()).finish();
        format!(
            "<http://{}{}?{query}>; rel=\"{relation}\"",
            request.header("host"),
            request.route()
        )
    };
    response.with(
        "link",
        &[link(page + 1, "next"), link(items.len().div_ceil(size), "last")].join(", "),
    )
}
