//! A real OCI registry on loopback: Debian's `docker-registry`.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use lifecycle_guard_host::resolve_project_path;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{Server, find_free_port};

pub struct Registry {
    /// `address:port`.
    pub host: String,
    _server: Server,
    _directory: TempDir,
}

impl Registry {
    pub fn start() -> Self {
        let (directory, host) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", find_free_port()));
        let config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": host}});
        fs::write(directory.path().join("config.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        let server = Server::start(command.args(["serve", "config.yml"]), directory.path(), || {
            TcpStream::connect(&host).is_ok()
        });
        Registry { host, _server: server, _directory: directory }
    }

    /// Runs `make push` and returns the image reference.
    pub fn push_module(&self) -> String {
        let image = format!("{}/policies/lifecycle-guard:v1", self.host);
        let mut make = Command::new("make");
        // Other tests are reading the module, so it must not be built again.
        make.current_dir(resolve_project_path("")).args([
            "push",
            "--assume-old=annotated-policy.wasm",
            "ORAS_FLAGS=--plain-http",
        ]);
        let output = make.arg(format!("IMAGE={image}")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        image
    }

    /// Returns the digest and manifest of `host/name:tag`, or `None` if the image does not exist.
    pub fn fetch_manifest(image: &str) -> Result<Option<(String, Value)>, String> {
        let (host, (name, tag)) =
            image.split_once('/').and_then(|(host, rest)| Some((host, rest.split_once(':')?))).unwrap();
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build());
        let request = agent.get(format!("http://{host}/v2/{name}/manifests/{tag}"));
        let request = request.header("Accept", "application/vnd.oci.image.manifest.v1+json");
        let mut response = request.call().map_err(|error| format!("error sending request: {error}"))?;
        let manifest = serde_json::from_slice(&response.body_mut().read_to_vec().unwrap()).unwrap();
        Ok(response
            .headers()
            .get("Docker-Content-Digest")
            .map(|digest| (digest.to_str().unwrap().to_owned(), manifest)))
    }
}
