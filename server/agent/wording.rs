//! The source of all that the loop and the reading tools say to a model, for the keys of caches.

use include_dir::{Dir, include_dir};

static FILE_TOOLS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/tools/files");
const OTHER_SOURCES: [&str; 6] = [
    include_str!("lib.rs"),
    include_str!("recovery.rs"),
    include_str!("transcript.rs"),
    include_str!("dispatch/registry.rs"),
    include_str!("tools/packages/read_dependency.rs"),
    repo::listing::SOURCE,
];

/// The texts that change whenever the wording does.
pub fn sources() -> impl Iterator<Item = &'static str> {
    FILE_TOOLS.files().filter_map(include_dir::File::contents_utf8).chain(OTHER_SOURCES)
}
