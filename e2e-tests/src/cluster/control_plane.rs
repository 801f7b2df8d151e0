//! etcd, kube-apiserver and optionally kube-controller-manager.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Api;
use super::process::{Server, build_command, find_free_port};
use crate::fixtures::objects::{JsonEdit, build_object};

/// Each user's token is its short name. `policy-server` has only the roles in deploy/, and `nobody` has none.
const USERS: &str = "admin,admin,1,system:masters
policy-server,system:serviceaccount:kubewarden:policy-server,2
nobody,nobody,3
";

pub struct Cluster {
    admin: Api,
    /// Self-signed for 127.0.0.1. Webhooks serve with it too.
    pub(super) certificate: String,
    // Dropped in this order.
    controller_manager: Option<Server>,
    api_server: Option<Server>,
    _etcd: Server,
    etcd_url: String,
    port: u16,
    directory: TempDir,
}

impl Cluster {
    /// Starts etcd and the API server, and creates the namespace `demo`.
    pub fn start() -> Self {
        Cluster::start_with_flags(&[])
    }

    /// Like `start`, with additional `flags` for kube-apiserver.
    pub fn start_with_flags(flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = pair.cert.pem();
        for (name, text) in
            [("tls.crt", &*certificate), ("tls.key", &pair.signing_key.serialize_pem()), ("users.csv", USERS)]
        {
            fs::write(directory.path().join(name), text).unwrap();
        }

        let [client, peer] = [find_free_port(), find_free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = build_command("K8S_BIN", "etcd");
        etcd.args(["--listen-client-urls", &client, "--advertise-client-urls", &client, "--listen-peer-urls", &peer]);
        etcd.args([
            "--initial-advertise-peer-urls",
            &peer,
            &format!("--initial-cluster=default={peer}"),
            "--unsafe-no-fsync",
        ]);
        let etcd = Server::start(&mut etcd, directory.path(), || true);

        let port = find_free_port();
        let admin = Api::new(&format!("https://127.0.0.1:{port}"), pair.cert.der(), "admin");
        let mut cluster = Cluster {
            admin,
            certificate,
            controller_manager: None,
            api_server: None,
            _etcd: etcd,
            etcd_url: client,
            port,
            directory,
        };
        cluster.restart_api_server(flags);
        cluster.create_namespace("demo", json!({}));
        cluster
    }

    /// Replaces kube-apiserver with one that has the additional `flags`. Stored objects remain.
    pub fn restart_api_server(&mut self, flags: &[&str]) {
        self.api_server = None;
        let mut api_server = build_command("K8S_BIN", "kube-apiserver");
        api_server.args([format!("--etcd-servers={}", self.etcd_url), format!("--secure-port={}", self.port)]).args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=users.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=tls.crt",
            "--service-account-signing-key-file=tls.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged",
        ]);
        api_server.args(flags);
        let is_ready = || {
            ["/readyz", "/api/v1/namespaces/kube-system"]
                .iter()
                .all(|path| self.send_request("GET", path, &Value::Null).is_ok())
        };
        self.api_server = Some(Server::start(&mut api_server, self.get_directory(), is_ready));
    }

    pub fn with_controllers(self) -> Self {
        self.with_controller_flags(&[])
    }

    /// Starts kube-controller-manager with the additional `flags`.
    pub fn with_controller_flags(mut self, flags: &[&str]) -> Self {
        let mut manager = build_command("K8S_BIN", "kube-controller-manager");
        manager.arg("--kubeconfig").arg(self.write_kubeconfig("admin")).args([
            "--secure-port=0",
            "--leader-elect=false",
            "--use-service-account-credentials",
            "--service-account-private-key-file=tls.key",
            "--flex-volume-plugin-dir=flex",
            // Without a kubelet, this controller would mark every node NotReady.
            "--controllers=*,-node-lifecycle-controller",
        ]);
        manager.args(flags);
        let is_ready = || {
            self.get(&build_object("v1", "ServiceAccount", "default").with("/metadata/namespace", "default")).is_some()
        };
        let manager = Server::start(&mut manager, self.get_directory(), is_ready);
        self.controller_manager = Some(manager);
        self
    }

    pub fn get_directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn write_kubeconfig(&self, user: &str) -> PathBuf {
        self.write_kubeconfig_for_url(user, &self.url)
    }

    pub(super) fn write_kubeconfig_for_url(&self, user: &str, url: &str) -> PathBuf {
        let path = self.get_directory().join(format!("{user}.kubeconfig"));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": self.get_directory().join("tls.crt")}}],
            "users": [{"name": user, "user": {"token": user}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        });
        fs::write(&path, config.to_string()).unwrap();
        path
    }
}

/// Requests on a `Cluster` are sent as the administrator.
impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.admin
    }
}
