//! Compares the host calls of the built module with host_payloads.json.
//! xtask/baselines/sdk-decode/tests/host_payloads.rs decodes that file with the types of Kubewarden's SDK.

use std::sync::{Arc, Mutex};

use lifecycle_guard_e2e::assertions::POLICY;
use lifecycle_guard_e2e::fixtures::objects::{
    JsonEdit, build_pod, build_privileged_pod, build_workload, load_example_settings,
};
use lifecycle_guard_e2e::fixtures::requests::{build_create_request, build_update_request, load_recorded_request};
use lifecycle_guard_host::{Capabilities, FakeCluster, HostCall};
use serde_json::{Value, json};

#[derive(Default)]
struct PayloadRecorder {
    cluster: FakeCluster,
    calls: Mutex<Vec<Value>>,
}

impl Capabilities for PayloadRecorder {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        self.cluster.handle_call(call)
    }

    fn encode_response(&self, capability: &str, payload: &[u8]) -> Result<Vec<u8>, String> {
        let decoded: Value = serde_json::from_slice(payload).unwrap();
        self.calls.lock().unwrap().push(json!({"capability": capability, "payload": decoded}));
        self.cluster.encode_response(capability, payload)
    }
}

#[test]
fn sends_recorded_payloads() {
    let recorder = Arc::new(PayloadRecorder::default());
    let old = build_workload("DaemonSet", &build_privileged_pod());
    let upgrade = build_update_request(&old, &(&old).with("/spec/template/spec/containers/0/image", "app:2"));
    for (request, settings) in [
        (load_recorded_request("node-delete"), load_example_settings("node-drain")),
        (load_recorded_request("machinedeployment-create"), load_example_settings("machine-deployment")),
        (build_create_request(&build_pod()), json!({"podSecurity": {"namespaceLabelPrefix": "example.com"}})),
        (build_create_request(&build_pod()), json!({"images": {"mustResolve": true}})),
        (upgrade, json!({"existingWorkloads": {}})),
    ] {
        POLICY.validate(&request, &settings, recorder.clone()).unwrap();
    }
    let calls = json!(*recorder.calls.lock().unwrap());
    let expected: Value = serde_json::from_str(include_str!("host_payloads.json")).unwrap();
    assert!(calls == expected, "host_payloads.json is stale; the module sends:\n{calls:#}\n");
}
