use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::connection::{run_with_cluster_entry, write_kubeconfig};
use super::proxy::start_reverse_proxy;
use super::*;

#[test]
fn continues_after_forbidden_resource_and_unavailable_group() {
    let cluster = Cluster::start();
    create_terminating(&cluster, build_object("v1", "ConfigMap", "held"));
    assert!(run_doctor(&cluster, "nobody", &[]).stderr.contains("nothing could be listed"));
    let rbac = |kind| build_cluster_scoped_object("rbac.authorization.k8s.io/v1", kind, "reader");
    cluster.create(
        &rbac("ClusterRole")
            .with("/rules/-", json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]})),
    );
    let binding = rbac("ClusterRoleBinding").with("/roleRef", json!({"kind": "ClusterRole", "name": "reader"}));
    cluster.create(&binding.with("/subjects/-", json!({"kind": "User", "name": "nobody"})));
    let backend =
        json!({"group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1});
    let backend = backend.with("/service", json!({"namespace": "demo", "name": "missing"}));
    cluster.create(
        &build_cluster_scoped_object("apiregistration.k8s.io/v1", "APIService", "v1.broken.example.com")
            .with("/spec", backend),
    );
    wait_until("the group is broken", || {
        cluster.send_request("GET", "/apis/broken.example.com/v1", &Value::Null).is_err_and(|error| error.code == 503)
    });

    let incomplete = run_doctor(&cluster, "nobody", &[]);
    assert_eq!(incomplete.exit_code, 2, "nothing is five minutes overdue, but the scan is incomplete");
    assert!(incomplete.stdout.contains("The scan is incomplete") && !incomplete.stdout.contains("objects stuck"));

    let report = run_doctor(&cluster, "nobody", &["--older-than", "0s", "-o", "json"]).parse_json();
    assert_eq!(list_causes(&report), ["held finalizer example.com/hold", "held unknown "]);
    let unscanned: Vec<_> = report["problems"].as_array().unwrap().iter().map(|problem| &problem["resource"]).collect();
    assert!(
        unscanned.contains(&&json!("secrets")) && unscanned.contains(&&json!("broken.example.com/v1")),
        "{unscanned:?}"
    );
}

/// It also prints the time that docs/performance.md gives, which is no part of the test.
#[test]
fn paginates_10000_objects() {
    let cluster = Cluster::start();
    for index in 0..10_000 {
        let map = build_object("v1", "ConfigMap", &format!("map-{index}"));
        if index % 100 == 99 {
            create_terminating(&cluster, map)
        } else {
            cluster.create(&map)
        };
    }
    let start_time = Instant::now();
    let report = fetch_report(&cluster, &[]);
    println!("doctor: {} objects in {:.2?}", report["scanned"], start_time.elapsed());
    assert_eq!(list_causes(&report).len(), 100);
    assert!(report["scanned"].as_u64() > Some(10_000));
}

#[test]
fn recovers_from_throttling_and_expired_lists() {
    // Without the watch cache, compaction expires a continue token.
    let cluster = Cluster::start_with_flags(&["--etcd-compaction-interval=2s", "--watch-cache=false"]);
    (0..500).for_each(|index| drop(cluster.create(&build_object("v1", "Secret", &format!("secret-{index}")))));
    for name in ["a-first-page", "z-second-page"] {
        create_terminating(&cluster, build_object("v1", "Secret", name));
    }
    let flags = ["--older-than", "0s", "-n", "demo", "-o", "json"];
    let expected = fetch_report(&cluster, &["-n", "demo"]);
    assert_eq!(
        list_causes(&expected),
        ["a-first-page finalizer example.com/hold", "z-second-page finalizer example.com/hold"]
    );

    let counts = Arc::<[AtomicUsize; 2]>::default();
    let (api, proxy_counts) = (Api::clone(&cluster), counts.clone());
    let url = start_reverse_proxy(&cluster, move |path| {
        let [request_count, expiry_count] = &*proxy_counts;
        if path.contains("continue=") {
            wait_until("the continue token has expired", || {
                api.patch(
                    &build_object("v1", "Secret", "secret-0"),
                    "",
                    json!({"metadata": {"annotations": {"time": Timestamp::now().to_string()}}}),
                )
                .unwrap();
                api.send_request("GET", path, &Value::Null).is_err_and(|error| error.code == 410)
            });
            expiry_count.fetch_add(1, Ordering::Relaxed);
        }
        path.contains("/secrets") && request_count.fetch_add(1, Ordering::Relaxed) % 2 == 0
    });
    let report = run_with_cluster_entry(json!({"server": url}), &flags).parse_json();
    assert_eq!((list_causes(&report), &report["scanned"]), (list_causes(&expected), &expected["scanned"]));
    assert_eq!((&report["problems"], report["stuck"].as_array().unwrap().len()), (&json!([]), 2));
    assert_eq!(counts[1].load(Ordering::Relaxed), 4, "two paged attempts, each with one retry");

    let url = start_reverse_proxy(&cluster, |path| path.contains("/secrets"));
    let throttled = run_with_cluster_entry(json!({"server": url}), &flags);
    assert_eq!((throttled.exit_code, &throttled.parse_json()["problems"][0]["resource"]), (2, &json!("secrets")));
    assert_shows_progress_only_on_terminal(&cluster);
}

fn assert_shows_progress_only_on_terminal(cluster: &Cluster) {
    let kubeconfig = write_kubeconfig(json!({"server": start_reverse_proxy(cluster, |_| false)}));
    // `script` runs the command on a pseudo-terminal.
    let mut script = std::process::Command::new("script");
    script.args(["--quiet", "--command", r#""$CLI" doctor -n demo"#, "/dev/null"]).env_remove("NO_COLOR");
    script.env("CLI", env!("CARGO_BIN_EXE_lifecycle-guard")).env("KUBECONFIG", kubeconfig.path()).env("TERM", "xterm");
    let output = String::from_utf8(script.output().unwrap().stdout).unwrap();
    assert!(output.contains("Listing") && output.contains("objects stuck"), "{output}");
    assert_eq!(run_doctor(cluster, "admin", &["-n", "demo"]).stderr, "");
}
