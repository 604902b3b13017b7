//! Tells source from data and drawings, for files that could not be read. Only source fails a gate.

use crate::provenance::lists;
use base::path::RepoPath;

/// The programs that [`RepoPath::is_source`] does not know.
const OTHER_LANGUAGES: &str = "ada adb ads applescript asm aspx awk bas bat bazel bicep bzl cairo \
    c++ cbl cgi cl clj cljc cljs cmake cmd cob coffee cr cshtml csproj cu cuh d dockerfile ejs el elm \
    erb erl f f03 f77 f90 f95 fish for frag fs fsi fsx gd gemspec gleam glsl gql gradle graphql groovy \
    haml hbs hcl hlsl hrl hs hx hxx inc inl ino ipp j2 jinja jl jsp ksh kts less lhs lisp mako metal \
    mk ml mli mm mojo move nim nix njk odin pas phtml pm pp prisma proto psm1 pug purs pxd pyw pyx qmd \
    qml r rake razor rego res rkt rmd ru s sas sass sbt sc scm scss slim sml sol styl sv svh tcl tpl \
    twig v vala vb vbs vert vhd vhdl vim vy wgsl zig zsh";
/// Formats that hold settings or programs in some places, and data in others.
const SETTINGS_FORMATS: &str = "json jsonc toml xml yaml yml";
const PAGES_AND_QUERIES: &str = "htm html sql";
/// The starts of names, up to the first dot, of the files that build or deploy a project.
const BUILD_FILES: &str = "androidmanifest azure-pipelines brewfile build cargo cmakelists compose \
    composer containerfile deno docker-compose dockerfile gemfile gnumakefile jenkinsfile justfile \
    makefile package podfile pom procfile pyproject rakefile requirements serverless tsconfig \
    vagrantfile workspace";
const DATA_WORDS: &str = "backup coverage data dataset datasets dump dumps fixture fixtures i18n \
    locale locales mock mocks report reports samples seed seeds snapshots testdata";

/// Whether the name says that a file is a program, or tells how one is built or run.
pub fn is_program(path: &RepoPath) -> bool {
    let lower = path.as_str().to_lowercase();
    let extension = path.extension();
    let name = path.file_name().to_lowercase();
    let is_build_file = lists(BUILD_FILES, name.split('.').next().unwrap_or_default());
    let is_data = lower.split(['/', '.', '_', '-']).any(|word| lists(DATA_WORDS, word));
    if lists(SETTINGS_FORMATS, &extension) {
        // As in `.github/workflows`, or `.gitlab-ci.yml`.
        let is_setting = is_build_file || lower.split('/').any(|part| part.starts_with('.'));
        is_setting && !(is_data && extension == "json" && name != "package.json")
    } else if lists(PAGES_AND_QUERIES, &extension) {
        !is_data
    } else {
        path.is_source()
            || lists(OTHER_LANGUAGES, &extension)
            || (is_build_file && matches!(extension.as_str(), "" | "txt"))
            || name.starts_with("dockerfile.")
    }
}

/// Whether long text is code, and not a picture, a list of values or prose.
pub fn is_dense_code(text: &str) -> bool {
    let is_code = |pair: &&[u8]| matches!(pair, [_, b';'] | [b'a'..=b'z' | b'A'..=b'Z', b'(']);
    text.as_bytes().windows(2).filter(is_code).count() * 100 > text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_programs_from_data() {
        let is_program = |path: &str| is_program(&RepoPath::new(path).unwrap());
        let programs = "a.PY a.vue a.svelte a.astro a.ipynb a.zig fixtures/a.js Makefile \
            Dockerfile.prod package.json .github/workflows/ci.yml db/0001_users.sql index.html";
        for path in programs.split(' ') {
            assert!(is_program(path), "{path}");
        }
        let data = "a.csv a.SVG a.json a.geojson a.xml cassette.yaml a.fasta words build.log \
            data/build.json locales/package.de.json .storybook/mock.json db/seed.sql tests/fixtures/page.html";
        for path in data.split(' ') {
            assert!(!is_program(path), "{path}");
        }
    }
}
