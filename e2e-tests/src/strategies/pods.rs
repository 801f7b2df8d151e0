//! Pods that the API server accepts, from fully compliant to violating many controls.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{generate_fields, merge_objects};
use crate::fixtures::objects::{JsonEdit, build_container, build_pod, build_workload};

pub(super) const IMAGES: [&str; 4] =
    ["registry.example.com/app:1", "registry.example.com/agent:2", "nginx", "evil.test/miner:1"];
const SECCOMP_ANNOTATIONS: [&str; 4] = ["runtime/default", "docker/default", "unconfined", "localhost/other"];
const SECCOMP_POD_KEY: &str = "seccomp.security.alpha.kubernetes.io/pod";

/// Generates the probability that an optional field is set, and whether the unset ones satisfy `restricted`.
pub(super) fn generate_profile() -> impl Strategy<Value = (f64, bool)> {
    (select(vec![0.016, 0.04, 0.1, 0.25]), any::<bool>())
}

pub fn generate_pod() -> BoxedStrategy<Value> {
    let parts = generate_profile().prop_flat_map(|(probability, is_hardened)| {
        (generate_empty_pod(probability, is_hardened), vec(generate_container(probability, is_hardened), 1..=3))
    });
    let add_containers = |(pod, containers): (Value, Vec<ContainerParts>)| {
        let lists = ["containers", "containers", "initContainers"].into_iter().enumerate();
        lists.zip(containers).fold(pod, |pod, ((index, list), parts)| parts.add_to_pod(pod, list, index))
    };
    parts.prop_map(add_containers).boxed()
}

pub fn generate_pod_or_deployment() -> BoxedStrategy<Value> {
    let wrap_pod = |(pod, is_deployment)| if is_deployment { build_workload("Deployment", &pod) } else { pod };
    (generate_pod(), weighted(0.33)).prop_map(wrap_pod).boxed()
}

/// Generates an object with a finalizer that may be scheduled, terminating or both.
pub fn generate_stored_object() -> BoxedStrategy<Value> {
    let set_state = |(object, is_scheduled, is_terminating): (Value, bool, bool)| {
        let object = if is_scheduled && object["kind"] == "Pod" { object.with_node_name() } else { object };
        if is_terminating { object.with_deletion_timestamp() } else { object }.with_finalizer()
    };
    (generate_pod_or_deployment(), any::<bool>(), weighted(0.33)).prop_map(set_state).boxed()
}

/// Generates everything but the containers.
fn generate_empty_pod(probability: f64, is_hardened: bool) -> BoxedStrategy<Value> {
    let sysctls = ["net.ipv4.tcp_syncookies", "net.ipv4.tcp_rmem", "kernel.msgmax"]
        .map(|name| json!([{"name": name, "value": "1"}]));
    let host_fields = json!({
        "hostUsers": [false], "hostPID": [true, false], "hostIPC": [true], "hostNetwork": [true],
        "nodeSelector": [{"kubernetes.io/os": "windows"}],
    });
    let volume_sources = json!({
        "emptyDir": [{}], "hostPath": [{"path": "/"}], "nfs": [{"server": "s", "path": "/"}], "secret": [{"secretName": "s"}],
    });
    let parts = (
        weighted(0.08),
        generate_fields(probability, host_fields),
        generate_fields(probability, list_shared_context_choices().with("/sysctls", sysctls.to_vec())),
        generate_fields(probability, volume_sources),
        proptest::option::weighted(probability, select(SECCOMP_ANNOTATIONS.to_vec())),
    );
    let hardened_context = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let base_context = if is_hardened { hardened_context } else { json!({}) };
    let assemble_pod =
        move |(is_windows, mut spec, context, sources, seccomp): (bool, Value, Value, Value, Option<&str>)| {
            let mut context = merge_objects(base_context.clone(), &context);
            if is_windows {
                spec = json!({"os": {"name": "windows"}});
                context = merge_objects(json!({}), &json!({"runAsNonRoot": context["runAsNonRoot"]}));
            } else if spec["hostUsers"] == false {
                spec = json!({"hostUsers": false});
            } else if spec["hostNetwork"] == true || spec["hostIPC"] == true {
                context = context.without("/sysctls");
            }
            for (source, value) in sources.as_object().unwrap() {
                spec = spec.with("/volumes/-", json!({"name": source.to_lowercase(), source: value}));
            }
            let seccomp = seccomp.filter(|_| !is_windows && context["seccompProfile"].is_null());
            let pod = build_pod().with("/spec", spec.with("/securityContext", context));
            seccomp.into_iter().fold(pod, |pod, profile| pod.with_annotation(SECCOMP_POD_KEY, profile))
        };
    parts.prop_map(assemble_pod).boxed()
}

/// The `securityContext` fields that both a pod and a container have.
fn list_shared_context_choices() -> Value {
    json!({
        "runAsUser": [0, 1000],
        "runAsNonRoot": [true, false],
        "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "p"}],
        "appArmorProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
        "seLinuxOptions": [{"type": "container_t"}, {"type": "container_engine_t"}, {"type": "spc_t"}, {"user": "u"}, {"level": "s0"}],
    })
}

/// The generated parts of a container. Each is used only where it is valid for the pod.
#[derive(Clone, Debug)]
pub(super) struct ContainerParts {
    fields: Value,
    pub security_context: Value,
    handlers: Value,
    /// Keyed by the `securityContext` field that the annotation corresponds to.
    annotations: Value,
    /// `Some(true)` for a host port.
    port: Option<bool>,
    mounts_volume: bool,
    unmasks_proc: bool,
}

pub(super) fn generate_container(probability: f64, is_hardened: bool) -> BoxedStrategy<ContainerParts> {
    let handlers = json!({
        "livenessProbe": [{"tcpSocket": {"port": 80}}, {"httpGet": {"port": 80, "host": "other"}}],
        "lifecycle": [{"preStop": {"tcpSocket": {"port": 80, "host": "other"}}}],
    });
    let annotations = json!({
        "seccompProfile": SECCOMP_ANNOTATIONS, "appArmorProfile": ["unconfined", "runtime/default", "localhost/own"],
    });
    let parts = (
        generate_fields(probability, json!({"image": IMAGES, "imagePullPolicy": ["Always", "Never"]})),
        generate_container_context(probability, is_hardened),
        generate_fields(probability, handlers),
        generate_fields(probability, annotations),
        proptest::option::weighted(probability, any::<bool>()),
        any::<[bool; 2]>(),
    );
    let build_parts = |(fields, security_context, handlers, annotations, port, [mounts_volume, unmasks_proc]): (
        _,
        _,
        _,
        _,
        _,
        [bool; 2],
    )| {
        ContainerParts { fields, security_context, handlers, annotations, port, mounts_volume, unmasks_proc }
    };
    parts.prop_map(build_parts).boxed()
}

fn generate_container_context(probability: f64, is_hardened: bool) -> BoxedStrategy<Value> {
    let add_capability = |name| json!({"drop": ["ALL"], "add": [name]});
    let choices = json!({
        "privileged": [true, false], "allowPrivilegeEscalation": [true, false],
        "capabilities": [
            add_capability("NET_BIND_SERVICE"), add_capability("CHOWN"), add_capability("CAP_SYS_ADMIN"),
            {"drop": ["NET_RAW"]}, {"add": ["ALL"]},
        ],
    });
    let hardened_context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let base_context = if is_hardened { hardened_context } else { json!({}) };
    let assemble_context = move |fields| {
        let context = merge_objects(base_context.clone(), &fields);
        let must_escalate = context["privileged"] == true || context["capabilities"]["add"][0] == "CAP_SYS_ADMIN";
        if must_escalate { context.without("/allowPrivilegeEscalation") } else { context }
    };
    generate_fields(probability, merge_objects(choices, &list_shared_context_choices()))
        .prop_map(assemble_context)
        .boxed()
}

impl ContainerParts {
    /// Builds a container without ports and handlers, as an ephemeral container requires.
    pub fn build_container(&self, pod: &Value, name: &str) -> Value {
        let mut container = merge_objects(build_container(name), &self.fields);
        if let Some(volume) = pod.pointer("/spec/volumes/0/name").filter(|_| self.mounts_volume) {
            container["volumeMounts"] = json!([{"name": volume, "mountPath": "/mnt"}]);
        }
        if pod["spec"]["os"].is_null() && self.security_context != json!({}) {
            container["securityContext"] = self.security_context.clone();
        }
        if pod["spec"]["hostUsers"] == false && self.unmasks_proc {
            container["securityContext"]["procMount"] = json!("Unmasked");
        }
        container
    }

    fn add_to_pod(&self, mut pod: Value, list: &str, index: usize) -> Value {
        let name = format!("c{index}");
        let mut container = self.build_container(&pod, &name);
        if let Some(is_host_port) = self.port {
            let port = 1000 + index;
            container["ports"] = json!([{"containerPort": port}]);
            if is_host_port {
                container["ports"][0]["hostPort"] = json!(port);
            }
        }
        if index == 0 {
            container = merge_objects(container, &self.handlers);
        }
        for (field, prefix) in
            [("seccompProfile", "seccomp.security.alpha"), ("appArmorProfile", "apparmor.security.beta")]
        {
            let is_inherited = field == "appArmorProfile" && !pod["spec"]["securityContext"][field].is_null();
            let can_annotate = pod["spec"]["os"].is_null() && self.security_context[field].is_null() && !is_inherited;
            if let Some(profile) = self.annotations[field].as_str().filter(|_| can_annotate) {
                pod = pod.with_annotation(&format!("container.{prefix}.kubernetes.io/{name}"), profile);
            }
        }
        pod.with(&format!("/spec/{list}/-"), container)
    }
}
