//! The HTTP stack of the client. kube's own builder takes no certificate verifier.

use std::time::Duration;

use anyhow::{Result, bail};
use http::Uri;
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioExecutor;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::retry::RetryLayer;
use tower::{BoxError, Service, ServiceBuilder};

use super::retry::ThrottleRetryPolicy;
use super::tls::build_tls_config;

/// Longer than the API server's request timeout of 60 s, so that its response arrives first.
const READ_TIMEOUT: Duration = Duration::from_secs(65);

pub fn build_client(config: &Config) -> Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = find_proxy(config)? else { return build_client_with_connector(config, tcp) };
    if matches!(proxy.uri().scheme_str(), Some("socks5" | "socks5h")) {
        let socks = SocksV5::new(proxy.uri().clone(), tcp);
        return build_client_with_connector(
            config,
            proxy
                .raw_auth()
                .into_iter()
                .fold(socks, |socks, (user, password)| socks.with_auth(user.into(), password.into())),
        );
    }
    let proxy_connector =
        HttpsConnectorBuilder::new().with_tls_config(build_tls_config(config)?).https_or_http().enable_http1();
    let tunnel = Tunnel::new(proxy.uri().clone(), proxy_connector.wrap_connector(tcp));
    build_client_with_connector(config, proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth))
}

/// As in kubectl, `NO_PROXY` and loopback addresses bypass `HTTPS_PROXY`, but not the kubeconfig's `proxy-url`.
fn find_proxy(config: &Config) -> Result<Option<Intercept>> {
    let Some(url) = &config.proxy_url else { return Ok(None) };
    let read_variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()].into_iter().flat_map(std::env::var).find(|value| !value.is_empty())
    };
    let build_matcher = || Matcher::builder().all(url.to_string());
    if build_matcher().build_lossy().intercept(&config.cluster_url).is_none() {
        bail!("the proxy URL must have the scheme http, https or socks5");
    }
    let is_from_environment =
        read_variable("HTTPS_PROXY").is_some_and(|value| value.parse::<Uri>().is_ok_and(|uri| uri == *url));
    let bypassed_hosts = is_from_environment
        .then(|| format!("localhost,127.0.0.0/8,::1,{}", read_variable("NO_PROXY").unwrap_or_default()));
    Ok(build_matcher().no(bypassed_hosts.unwrap_or_default()).build_lossy().intercept(&config.cluster_url))
}

fn build_client_with_connector<C>(config: &Config, connector: C) -> Result<Client>
where
    C: Service<Uri, Future: Send, Error: Into<BoxError>> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(build_tls_config(config)?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut connector = TimeoutConnector::new(https.enable_http1().wrap_connector(connector));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(Some(READ_TIMEOUT));
    connector.set_write_timeout(config.write_timeout);
    connector.set_reset_reader_on_write(true);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(RetryLayer::new(ThrottleRetryPolicy::new()?))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build::<_, Body>(connector));
    Ok(Client::new(service, config.default_namespace.clone()))
}
