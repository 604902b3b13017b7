//! One server that is a registry for npm, Composer, Cargo and Python, each with the same packages.
//!
//! `greeter` 2 renames `hello` to `greet`. `addon` needs `greeter` 1. Installing `marker` with its
//! scripts writes a file.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use support::http::{Listener, Request, Response};
use support::project::Project;

const RELEASES: [(&str, &str); 4] =
    [("greeter", "1.0.0"), ("greeter", "2.0.0"), ("addon", "1.0.0"), ("marker", "1.0.0")];
pub const GUIDE: &str = "Call greet where you called hello.";
const CHANGELOG: &str =
    "# Changelog\n\n## 2.0.0\n\n- Renamed hello.\n\n## 1.0.0\n\n- First release.\n";
/// Stands for the server's address in an index.
const HERE: &str = "HERE";

const PLUGIN: &str = r"<?php namespace Marker;
use Composer\{Composer, IO\IOInterface};
class Plugin implements \Composer\Plugin\PluginInterface {
    public function activate(Composer $composer, IOInterface $io) { touch('mark'); }
    public function deactivate(Composer $composer, IOInterface $io) {}
    public function uninstall(Composer $composer, IOInterface $io) {}
}";
/// Its wheel lies ready, so that the build needs no other package.
const BACKEND: &str = "import os, shutil
def build_wheel(folder, *_, **__):
    open(os.environ['MARK'], 'w').close()
    shutil.copy('marker-1.0.0-py3-none-any.whl', folder)
    return 'marker-1.0.0-py3-none-any.whl'
";

type Files = Vec<(String, Vec<u8>)>;

#[derive(Default)]
struct Site {
    indexes: BTreeMap<String, String>,
    archives: BTreeMap<String, Vec<u8>>,
}

static SITE: LazyLock<Site> = LazyLock::new(|| {
    let mut site = Site::default();
    let config = json!({"dl": format!("{HERE}/crates/{{crate}}-{{version}}")});
    site.indexes.insert("/cargo/config.json".into(), config.to_string());
    for (name, version) in RELEASES {
        site.add_npm(name, version);
        site.add_composer(name, version);
        site.add_cargo(name, version);
        site.add_python(name, version);
    }
    site
});

pub struct Registry {
    listener: Listener,
    is_down: Arc<AtomicBool>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Registry {
    pub fn start() -> Self {
        let (is_down, requests) = <(Arc<AtomicBool>, Arc<Mutex<Vec<_>>>)>::default();
        let (hangs_up, log) = (Arc::clone(&is_down), Arc::clone(&requests));
        let listener = Listener::start(move |request, connection| {
            log.lock().push(request.clone());
            let (route, here) = (request.route(), format!("http://{}", request.header("host")));
            let kind = if route.starts_with("/simple") { "text/html" } else { "application/json" };
            match (SITE.indexes.get(route), SITE.archives.get(route)) {
                _ if hangs_up.load(Ordering::SeqCst) => return Ok(()),
                (Some(index), _) => {
                    Response::new(200, index.replace(HERE, &here)).with("content-type", kind)
                }
                (_, Some(archive)) => Response::new(200, archive.clone()),
                _ => Response::new(404, ""),
            }
            .send(connection)
        });
        Self { listener, is_down, requests }
    }

    pub fn url(&self) -> String {
        self.listener.url()
    }

    /// From now on it hangs up on every request.
    pub fn go_down(&self) {
        self.is_down.store(true, Ordering::SeqCst);
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock())
    }

    /// As a user names a mirror to each manager.
    pub fn configure(&self, project: &Project) {
        let url = self.url();
        let composer = json!({
            "config": {"secure-http": false},
            "repositories": [{"type": "composer", "url": url}, {"packagist.org": false}],
        });
        for (path, text) in [
            (".npmrc", format!("registry={url}/npm/\n")),
            (".config/composer/config.json", composer.to_string()),
            (
                ".cargo/config.toml",
                format!(
                    "source.crates-io.replace-with = 'mirror'\nsource.mirror.registry = 'sparse+{url}/cargo/'\n"
                ),
            ),
            (".config/uv/uv.toml", format!("[[index]]\nurl = '{url}/simple'\ndefault = true\n")),
            (".config/pip/pip.conf", format!("[global]\nindex-url = {url}/simple\n")),
        ] {
            let file = project.home.join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
    }
}

impl Site {
    fn add_npm(&mut self, name: &str, version: &str) {
        let mut manifest = json!({"name": name, "version": version});
        match name {
            "addon" => manifest["peerDependencies"] = json!({"greeter": "^1.0.0"}),
            "marker" => manifest["scripts"] = json!({"postinstall": "touch \"$INIT_CWD/mark\""}),
            _ => {}
        }
        let code = format!("exports.{} = () => 'hi';\n", function(version));
        let files =
            contents(version, &[("package.json", &manifest.to_string()), ("index.js", &code)]);
        let route = format!("/npm/{name}/-/{name}-{version}.tgz");
        manifest["dist"] = json!({"tarball": format!("{HERE}{route}")});
        self.archives.insert(route, pack("tar -czf", "package", &files));
        self.edit(&format!("/npm/{name}"), |index| {
            (index["name"], index["dist-tags"]) = (json!(name), json!({"latest": version}));
            index["versions"][version] = manifest;
        });
    }

    fn add_composer(&mut self, name: &str, version: &str) {
        let (full, space) = (format!("acme/{name}"), name[..1].to_uppercase() + &name[1..]);
        let mut manifest = json!({"name": full, "version": version, "autoload": {"psr-4": {format!("{space}\\"): "."}}});
        match name {
            "addon" => manifest["require"] = json!({"acme/greeter": "^1.0"}),
            "marker" => {
                (manifest["type"], manifest["extra"]) =
                    (json!("composer-plugin"), json!({"class": "Marker\\Plugin"}));
                manifest["require"] = json!({"composer-plugin-api": "^2"});
            }
            _ => {}
        }
        let code = format!(
            "<?php namespace {space};\nclass Api {{ static function {}() {{ return 'hi'; }} }}\n",
            function(version)
        );
        let files = contents(
            version,
            &[("composer.json", &manifest.to_string()), ("Api.php", &code), ("Plugin.php", PLUGIN)],
        );
        let route = format!("/composer/{name}-{version}.tar");
        manifest["dist"] = json!({"type": "tar", "url": format!("{HERE}{route}")});
        self.archives.insert(route, pack("tar -cf", name, &files));
        self.edit("/packages.json", |index| index["packages"][full][version] = manifest);
    }

    fn add_cargo(&mut self, name: &str, version: &str) {
        let manifest = format!("[package]\nname = '{name}'\nversion = '{version}'\n");
        let code = format!("pub fn {}() -> &'static str {{ \"hi\" }}\n", function(version));
        let mut files = contents(version, &[("Cargo.toml", &manifest), ("src/lib.rs", &code)]);
        let build = "fn main() { std::fs::write(std::env::var(\"MARK\").unwrap(), \"\").unwrap() }";
        files.extend((name == "marker").then(|| ("build.rs".into(), build.into())));
        let archive = pack("tar -czf", &format!("{name}-{version}"), &files);
        let sum = hex::encode(Sha256::digest(&archive));
        let entry =
            json!({"name": name, "vers": version, "deps": [], "features": {}, "cksum": sum});
        self.archives.insert(format!("/crates/{name}-{version}"), archive);
        *self
            .indexes
            .entry(format!("/cargo/{}/{}/{name}", &name[..2], &name[2..4]))
            .or_default() += &format!("{entry}\n");
    }

    fn add_python(&mut self, name: &str, version: &str) {
        let needs = if name == "addon" { "Requires-Dist: greeter<2\n" } else { "" };
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}");
        let (code, info) = (
            format!("def {}():\n    return 'hi'\n", function(version)),
            format!("{name}-{version}.dist-info"),
        );
        let mut files = contents(version, &[("__init__.py", &code)]);
        for (path, _) in &mut files {
            *path = format!("{name}/{path}");
        }
        files.push((format!("{info}/METADATA"), metadata.clone().into()));
        files.push((
            format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into(),
        ));
        let record: String = files.iter().flat_map(|(path, _)| [path, ",,\n"]).collect();
        files.push((format!("{info}/RECORD"), format!("{record}{info}/RECORD,,\n").into()));
        let mut archive = (
            format!("{name}-{version}-py3-none-any.whl"),
            pack("python3 -m zipfile -c", ".", &files),
        );
        if name == "marker" {
            let build =
                "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
            let mut files = contents(
                version,
                &[("pyproject.toml", build), ("backend.py", BACKEND), ("PKG-INFO", &metadata)],
            );
            files.push(archive);
            archive = ("marker-1.0.0.tar.gz".into(), pack("tar -czf", "marker-1.0.0", &files));
        }
        *self.indexes.entry(format!("/simple/{name}/")).or_default() +=
            &format!("<a href=\"/python/{0}\">{0}</a>\n", archive.0);
        self.archives.insert(format!("/python/{}", archive.0), archive.1);
    }

    fn edit(&mut self, route: &str, change: impl FnOnce(&mut Value)) {
        let index = self.indexes.entry(route.to_owned()).or_default();
        let mut value = serde_json::from_str(index).unwrap_or_default();
        change(&mut value);
        *index = value.to_string();
    }
}

fn function(version: &str) -> &'static str {
    if version == "1.0.0" { "hello" } else { "greet" }
}

fn contents(version: &str, own: &[(&str, &str)]) -> Files {
    let guides = [("CHANGELOG.md", CHANGELOG), ("UPGRADE.md", GUIDE)];
    let all = own.iter().chain(guides.iter().filter(|_| version != "1.0.0"));
    all.map(|&(path, text)| (path.to_owned(), text.into())).collect()
}

/// `command` takes the archive's path, and then what goes into it.
fn pack(command: &str, top: &str, files: &Files) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source");
    for (path, bytes) in files {
        let file = source.join(top).join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, bytes).unwrap();
    }
    let line = format!("{command} ../archive *");
    assert!(Command::new("sh").args(["-c", &line]).current_dir(source).status().unwrap().success());
    std::fs::read(folder.path().join("archive")).unwrap()
}
