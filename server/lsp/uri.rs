//! The one place where URIs become paths.

use std::path::{Component, PathBuf};

use tower_lsp::lsp_types::Url;

/// The path of a `file:` URI, the same for every way of spelling it. Other schemes, such as `git:`,
/// name no file.
pub fn to_path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    let path = uri.to_file_path().ok()?;
    let is_drive =
        |name: &str| matches!(name.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    let parts = path.components().enumerate().map(|(index, part)| match part {
        Component::Prefix(_) | Component::Normal(_)
            if index < 2 && part.as_os_str().to_str().is_some_and(is_drive) =>
        {
            part.as_os_str().to_ascii_uppercase()
        }
        _ => part.as_os_str().to_owned(),
    });
    Some(parts.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(uri: &str) -> Option<PathBuf> {
        to_path(&Url::parse(uri).unwrap())
    }

    #[test]
    fn spellings_of_one_file_are_one_path() {
        assert!(path("file:///C:/a%20b/x.rs").unwrap().ends_with("a b/x.rs"));
        assert_eq!(path("file:///c%3A/a%20b/x.rs"), path("file:///C:/a%20b/x.rs"));
        assert_eq!(path("file:///app/%5Bid%5D/%C3%A9.ts"), path("file:///app/[id]/é.ts"));
        assert_eq!(path("git:///app/x.rs"), None);
    }
}
