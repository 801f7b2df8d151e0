//! A TLS configuration that accepts the certificates that kubectl accepts.

use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use secrecy::ExposeSecret;

pub fn build_tls_config(config: &Config) -> Result<ClientConfig> {
    // kube would reject a version 1 client certificate, which `openssl x509 -req` makes before OpenSSL 3.2.
    let mut config = config.clone();
    let user = &mut config.auth_info;
    let certificate = load_pem(user.client_certificate_data.take().as_deref(), user.client_certificate.take())
        .context("client-certificate")?;
    let key = load_pem(user.client_key_data.take().as_ref().map(ExposeSecret::expose_secret), user.client_key.take())
        .context("client-key")?;
    let mut tls_config = config.rustls_client_config()?;
    let provider = tls_config.crypto_provider().clone();
    if let Some(certificate) = certificate {
        let chain = CertificateDer::pem_slice_iter(&certificate)
            .collect::<Result<Vec<_>, _>>()
            .context("client-certificate")?;
        anyhow::ensure!(!chain.is_empty(), "client-certificate has no PEM certificate");
        let key =
            PrivateKeyDer::from_pem_slice(&key.unwrap_or_default()).context("client-key has no PEM private key")?;
        let identity = CertifiedKey::new(chain, provider.key_provider.load_private_key(key).context("client-key")?);
        tls_config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    if let Some(certificates) = config.root_cert.filter(|_| !config.accept_invalid_certs) {
        let mut roots = RootCertStore::empty();
        certificates.iter().try_for_each(|der| roots.add(CertificateDer::from_slice(der)))?;
        let webpki = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build()?;
        tls_config.dangerous().set_certificate_verifier(Arc::new(PinningVerifier { certificates, webpki }));
    }
    Ok(tls_config)
}

/// Reads a kubeconfig field that is given inline in Base64, or as a file.
fn load_pem(data: Option<&str>, path: Option<String>) -> Result<Option<Vec<u8>>> {
    Ok(match (data.filter(|data| !data.is_empty()), path.filter(|path| !path.is_empty())) {
        // As in Go, line breaks are ignored.
        (Some(data), _) => Some(BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""))?),
        (None, Some(path)) => Some(std::fs::read(&path).context(path)?),
        (None, None) => None,
    })
}

/// As in Go, a server certificate that is itself in `certificate-authority` needs no chain, and may have `CA:TRUE`.
#[derive(Debug)]
struct PinningVerifier {
    certificates: Vec<Vec<u8>>,
    webpki: Arc<WebPkiServerVerifier>,
}

/// webpki reports these two errors only after the validity period has passed its check.
fn is_chain_error(error: &CertificateError) -> bool {
    match error {
        CertificateError::Other(other) => matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)),
        other => *other == CertificateError::UnknownIssuer,
    }
}

impl ServerCertVerifier for PinningVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_pinned = self.certificates.iter().any(|der| **der == **end_entity);
        match self.webpki.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now) {
            Err(Error::InvalidCertificate(error)) if is_pinned && is_chain_error(&error) => {
                verify_server_name(&ParsedCertificate::try_from(end_entity)?, server_name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.webpki.supported_verify_schemes()
    }
}
