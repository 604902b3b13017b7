//! Who may call over HTTP.

use support::mcp::http::Listener;
use support::project::Project;

#[test]
fn a_request_needs_the_token_and_no_foreign_origin_or_host() {
    let project = Project::with(&[]);
    let mut listener = Listener::start(&project, None);
    let token = listener.notices.next().unwrap().unwrap() + "\r\n";
    let own = listener.address.as_str();
    for (host, headers, status) in [
        (own, token.clone(), "200"),
        (own, format!("{token}Origin: http://localhost:3000\r\n"), "200"),
        (own, String::new(), "401"),
        (own, "Authorization: Bearer wrong\r\n".to_owned(), "401"),
        (own, format!("{token}Origin: http://localhost.example\r\n"), "403"),
        (own, format!("{token}Origin: null\r\n"), "403"),
        ("rebound.example", token.clone(), "403"),
    ] {
        assert_eq!(listener.status(host, &headers), status, "{host} {headers}");
    }
}
