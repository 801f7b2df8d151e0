//! Connects to the API server that a kubeconfig names.

mod paging;
mod retry;
mod tls;
mod transport;

use std::path::Path;

use anyhow::{Result, anyhow};
use kube::api::{Api, ApiResource, DynamicObject};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config, Error};

pub use paging::list_pages;

/// The client retries a 429 response.
pub async fn connect_client(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Client> {
    let client = load_config(kubeconfig, context).await.and_then(|config| transport::build_client(&config));
    client.map_err(|error| anyhow!("cannot use the kubeconfig: {}", format_error_chain(error.as_ref())))
}

async fn load_config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    Ok(match (kubeconfig, context) {
        (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
        (None, Some(_)) => Config::from_kubeconfig(&options).await?,
        (None, None) => Config::infer().await?,
    })
}

pub fn build_api(client: &Client, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

/// The API server's message, or the whole cause of a client error.
pub fn format_api_error(error: &Error) -> String {
    match error {
        Error::Api(status) => status.message.trim().to_owned(),
        Error::Service(source) => format_error_chain(source.as_ref()),
        other => format_error_chain(other),
    }
}

/// Omits a source whose text the outer error already includes.
fn format_error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let sources = std::iter::successors(error.source(), |source| source.source()).map(ToString::to_string);
    sources
        .fold(error.to_string(), |text, source| if text.contains(&source) { text } else { format!("{text}: {source}") })
}
