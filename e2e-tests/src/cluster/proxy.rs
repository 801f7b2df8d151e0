//! A loopback proxy between a policy and the API server, which observes lookups or makes them fail.

use std::net::TcpListener;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use super::process::find_free_port;
use super::running_policy::POLICY_SERVER_USER;
use super::{ApiError, Cluster};

/// Forwards requests as policy-server's ServiceAccount until it is dropped. It does not support watches.
pub struct LookupProxy {
    pub(super) url: String,
    _runtime: Runtime,
}

impl LookupProxy {
    /// `intercept` receives the path of each request. If it returns an error, that is the response.
    pub fn start(cluster: &Cluster, intercept: impl Fn(&str) -> Result<(), ApiError> + Send + Sync + 'static) -> Self {
        let (api, intercept) = (cluster.impersonate_user(POLICY_SERVER_USER, &[]), Arc::new(intercept));
        let handler = move |method: Method, uri: Uri, body: Bytes| async move {
            let forward_request = move || {
                intercept(uri.path())?;
                api.send_request(method.as_str(), &uri.to_string(), &serde_json::from_slice(&body).unwrap_or_default())
            };
            match tokio::task::spawn_blocking(forward_request).await.unwrap() {
                Ok(response) => (StatusCode::OK, Json(response.object)),
                Err(ApiError { code, message }) => {
                    let code = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
                    let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
                    let status =
                        json!({"status": "Failure", "code": code.as_u16(), "reason": reason, "message": message});
                    (code, Json(status))
                }
            }
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let port = find_free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        socket2::SockRef::from(&listener).set_tcp_nodelay(true).unwrap();
        let app = Router::new().fallback(handler);
        runtime.spawn(async { axum_server::from_tcp(listener)?.serve(app.into_make_service()).await });
        LookupProxy { url: format!("http://127.0.0.1:{port}"), _runtime: runtime }
    }
}
