use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};
use tempfile::NamedTempFile;

use super::proxy::start_tunnel_proxy;
use super::*;

pub fn write_kubeconfig(cluster_entry: Value) -> NamedTempFile {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster_entry}],
        "users": [{"name": "admin", "user": {"token": "admin"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    });
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    file
}

pub fn run_with_cluster_entry(cluster_entry: Value, flags: &[&str]) -> CommandOutput {
    let kubeconfig = write_kubeconfig(cluster_entry);
    run_cli(&[&["doctor", "--kubeconfig", kubeconfig.path().to_str().unwrap()], flags].concat(), "")
}

/// Returns the PEM of a certificate for `name`, and of its key. All but `leaf` are self-signed with `CA:TRUE`.
fn generate_certificate(name: &str) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    if name == "leaf" {
        let mut issuer = CertificateParams::default();
        issuer.distinguished_name.push(rcgen::DnType::CommonName, "unknown issuer");
        let certificate = params.signed_by(&key, &Issuer::new(issuer, KeyPair::generate().unwrap()));
        return (certificate.unwrap().pem(), key.serialize_pem());
    }
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    if name == "expired" {
        params.not_after = rcgen::date_time_ymd(2020, 1, 1);
    }
    (params.self_signed(&key).unwrap().pem(), key.serialize_pem())
}

#[test]
fn connects_as_kubectl_does() {
    let directory = tempfile::tempdir().unwrap();
    let get_path = |name: &str, extension| directory.path().join(name).with_extension(extension).display().to_string();
    let flags = ["self-signed", "leaf", "expired"].map(|name| {
        let (certificate, key) = generate_certificate(name);
        fs::write(get_path(name, "crt"), certificate).unwrap();
        fs::write(get_path(name, "key"), key).unwrap();
        format!("--tls-sni-cert-key={},{}:{name},alias.{name}", get_path(name, "crt"), get_path(name, "key"))
    });
    for arguments in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
        "req -newkey rsa:2048 -nodes -subj /CN=user/O=system:masters -keyout user.key -out user.csr",
        "x509 -req -in user.csr -CA ca.crt -CAkey ca.key -out user.crt",
    ] {
        let output = Command::new("openssl").args(arguments.split(' ')).current_dir(&directory).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let client_ca_flag = format!("--client-ca-file={}", get_path("ca", "crt"));
    let cluster =
        Cluster::start_with_flags(&flags.iter().chain([&client_ca_flag]).map(String::as_str).collect::<Vec<_>>());
    let build_entry = |server_name: &str, trusted| json!({"server": cluster.url, "tls-server-name": server_name, "certificate-authority": get_path(trusted, "crt")});
    let valid_entry = build_entry("self-signed", "self-signed");
    let proxy_url = start_tunnel_proxy(&cluster);
    // Nothing listens on this port after the webhook is dropped.
    let closed_url = format!("https://127.0.0.1:{}", Webhook::start(&cluster, |_, _| Value::Null).port);

    let cases = [
        (valid_entry.clone(), None),
        (build_entry("leaf", "leaf"), None),
        (json!({"server": cluster.url, "insecure-skip-tls-verify": true}), None),
        ((&valid_entry).with("/server", &*closed_url).with("/proxy-url", &*proxy_url), None),
        ((&valid_entry).with("/proxy-url", proxy_url.replace("secret", "wrong")), Some("proxy authorization required")),
        ((&valid_entry).with("/proxy-url", closed_url.replace("https", "ftp")), Some("http, https or socks5")),
        ((&valid_entry).with("/server", &*closed_url), Some("Connection refused")),
        (build_entry("expired", "expired"), Some("certificate expired")),
        (build_entry("alias.self-signed", "self-signed"), Some("not valid for name")),
        (build_entry("self-signed", "expired"), Some("invalid peer certificate")),
        (build_entry("leaf", "self-signed"), Some("UnknownIssuer")),
    ];
    for (entry, expected_error) in cases {
        assert_connection_result(&run_with_cluster_entry(entry, &["-n", "demo"]), expected_error);
    }

    let kubeconfig = write_kubeconfig(valid_entry);
    let mut doctor = Command::new(env!("CARGO_BIN_EXE_lifecycle-guard"));
    doctor.args(["doctor", "-n", "demo"]).env_clear().env("KUBECONFIG", kubeconfig.path());
    let output = doctor.env("HTTPS_PROXY", &closed_url).output().unwrap();
    assert!(output.status.success(), "a loopback server bypasses HTTPS_PROXY: {output:?}");

    let config: Value = serde_json::from_slice(&fs::read(&kubeconfig).unwrap()).unwrap();
    let encode_file = |extension| BASE64_STANDARD.encode(fs::read(get_path("user", extension)).unwrap());
    let users = [
        (json!({"client-certificate": "user.crt", "client-key": "user.key"}), None),
        (json!({"client-certificate-data": encode_file("crt"), "client-key-data": encode_file("key")}), None),
        (json!({"client-certificate": "user.crt"}), Some("client-key has no PEM private key")),
        (json!({"client-certificate": "missing.crt", "client-key": "user.key"}), Some("missing.crt")),
    ];
    for (user, expected_error) in users {
        fs::write(get_path("user", "json"), (&config).with("/users/0/user", user).to_string()).unwrap();
        assert_connection_result(
            &run_cli(&["doctor", "-n", "demo", "--kubeconfig", &get_path("user", "json")], ""),
            expected_error,
        );
    }
}

#[track_caller]
fn assert_connection_result(output: &CommandOutput, expected_error: Option<&str>) {
    assert_eq!(output.exit_code, expected_error.map_or(0, |_| 2), "{expected_error:?}: {}", output.stderr);
    assert!(output.stderr.contains(expected_error.unwrap_or_default()), "{expected_error:?}: {}", output.stderr);
}
