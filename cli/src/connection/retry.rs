//! Retries throttled requests.

use std::time::Duration;

use http::{Request, Response, StatusCode};
use kube::client::Body;
use kube::client::retry::{InvalidBackoff, RetryPolicy};
use tower::BoxError;
use tower::retry::Policy;

/// The limit of client-go.
const MAX_RETRIES: u32 = 10;

/// kube's policy, restricted to 429. It would also retry 503, which an unavailable API group returns indefinitely.
#[derive(Clone)]
pub struct ThrottleRetryPolicy(RetryPolicy);

impl ThrottleRetryPolicy {
    pub fn new() -> Result<Self, InvalidBackoff> {
        RetryPolicy::new(Duration::from_millis(50), Duration::from_millis(500), MAX_RETRIES, true).map(Self)
    }
}

impl<B> Policy<Request<Body>, Response<B>, BoxError> for ThrottleRetryPolicy {
    type Future = tokio::time::Sleep;

    fn retry(
        &mut self,
        request: &mut Request<Body>,
        result: &mut Result<Response<B>, BoxError>,
    ) -> Option<Self::Future> {
        let is_throttled = result.as_ref().is_ok_and(|response| response.status() == StatusCode::TOO_MANY_REQUESTS);
        is_throttled.then(|| self.0.retry(request, result))?
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        Policy::<_, Response<B>, _>::clone_request(&mut self.0, request)
    }
}
