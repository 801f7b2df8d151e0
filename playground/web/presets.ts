// The examples: settings from examples/ and requests from test_data/, which the tests also run.

import { parse, stringify } from "yaml";

import type { State } from "../pkg/policy";
import karydia from "../../examples/karydia.yaml";
import machineDeployment from "../../examples/machine-deployment.yaml";
import noBypass from "../../examples/no-bypass.yaml";
import nodeDrain from "../../examples/node-drain.yaml";
import openshift from "../../examples/openshift.yaml";
import zone from "../../examples/zone.yaml";
import memoryLimit from "../../library/memory-limit.yaml";
import noLatestTag from "../../library/no-latest-tag.yaml";
import amiSwap from "../../test_data/reviews/machinedeployment-terminating-spec-change.json";
import nodeDelete from "../../test_data/reviews/node-delete.json";
import podRelease from "../../test_data/reviews/pod-finalizer-remove-put.json";
import podLabel from "../../test_data/reviews/pod-update-label-scheduled.json";
import nodePort from "../../test_data/reviews/service-terminating-to-nodeport.json";
import lateFinalizer from "../../test_data/reviews/zone-terminating-finalizer-add.json";

export interface Preset {
  title: string;
  description: string;
  state: State;
}

interface Review {
  request: { operation: string; object: unknown; oldObject: unknown };
}

const LOOKUPS_TEMPLATE = "# objects: []\n# images: [nginx:1.27]\n# unavailable: true\n";

function formatYaml(object: unknown): string {
  return object
    ? stringify(object, (key: string, value: unknown) => (key === "managedFields" ? undefined : value))
    : "";
}

function buildState({ request }: Review, example?: string, objects: unknown[] = []): State {
  return {
    operation: request.operation,
    subresource: "",
    user: "dev",
    groups: "",
    maintainer: false,
    mutateOnly: false,
    object: formatYaml(request.object),
    oldObject: formatYaml(request.oldObject),
    settings: example ? formatYaml(parse(example).spec.settings) : "podSecurity:\n  level: baseline # or restricted\n",
    world: objects.length > 0 ? formatYaml({ unavailable: false, images: [], objects }) : LOOKUPS_TEMPLATE,
  };
}

function buildPod(image: string, metadata: object = {}, container: object = {}, spec: object = {}): object {
  const containers = [{ name: "app", image, ...container }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "web", namespace: "demo", ...metadata },
    spec: { ...spec, containers },
  };
}

const terminating = { deletionTimestamp: "2027-01-01T00:00:00Z" };
const buildViolatingPod = (image: string, metadata: object) =>
  buildPod(image, { ...terminating, ...metadata }, { securityContext: { privileged: true } }, { nodeName: "node-1" });
const catalog = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "amis", namespace: "kube-system" },
  data: { "ami-1": "" },
};

function buildAgent(image: string, annotations?: object): object {
  const labels = { app: "agent" };
  const containers = [{ name: "agent", image, securityContext: { privileged: true } }];
  return {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: { name: "agent", namespace: "demo", uid: "0a1b2c3d", creationTimestamp: "2020-01-01T00:00:00Z" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec: { containers } } },
  };
}

function buildWorkloadState(object: object, oldObject?: object): State {
  const request = { operation: oldObject ? "UPDATE" : "CREATE", object, oldObject };
  return { ...buildState({ request }), settings: "existingWorkloads:\n  createdBefore: 2027-01-01T00:00:00Z\n" };
}

/** Shows the first test of a library rule that is denied. */
function buildLibraryPreset(title: string, suite: string): Preset {
  const { description, settings, tests } = parse(suite, { merge: true });
  const { object, oldObject } = tests.find((test: { expect: { outcome: string } }) => test.expect.outcome === "denied");
  const request = { operation: oldObject ? "UPDATE" : "CREATE", object, oldObject };
  return { title, description, state: { ...buildState({ request }), settings: formatYaml(settings) } };
}

export const PRESETS: [Preset, ...Preset[]] = [
  {
    title: "A new pod",
    description:
      "A new pod gets safe defaults and is then validated. Try hostPID: true under spec, or the level restricted.",
    state: buildState({ request: { operation: "CREATE", object: buildPod("nginx:1.27"), oldObject: null } }),
  },
  {
    title: "Bypass attempt: a new image on a terminating pod",
    description:
      "An old privileged pod loses its finalizer and swaps its image at once. Put nginx:1.27 back, and it is cleanup.",
    state: buildState({
      request: {
        operation: "UPDATE",
        object: buildViolatingPod("example.com/miner:1", {}),
        oldObject: buildViolatingPod("nginx:1.27", { finalizers: ["example.com/hold"] }),
      },
    }),
  },
  {
    title: "Bypass attempt: a terminating Service",
    description: "Skipping whatever is terminating would let this Service become a NodePort (Kyverno, CVE-2023-34091).",
    state: buildState(nodePort, noBypass),
  },
  {
    title: "Karydia: an old pod loses its finalizer",
    description: "A hardening webhook patched this update, and the pod hung. Here cleanup passes untouched.",
    state: buildState(podRelease, karydia),
  },
  {
    title: "Kubermatic: an AMI that is gone",
    description:
      "Only an AMI that the request brings is looked up. Give the object the old object's AMI, and no lookup is made.",
    state: buildState(amiSwap, machineDeployment, [catalog]),
  },
  {
    title: "OpenShift: a scheduled pod gets a label",
    description:
      "Its pull policy is frozen, so a patch would fail the update. Switch to CREATE to see what a new pod gets.",
    state: buildState(podLabel, openshift),
  },
  {
    title: "Kubernetes: a node with one terminating pod",
    description:
      'A terminating pod still counts. Set the node\'s Ready condition to "Unknown", and it goes with no lookup.',
    state: buildState(nodeDelete, nodeDrain, [buildPod("nginx:1.27", terminating, {}, { nodeName: "node-gone" })]),
  },
  {
    title: "vm-operator: a late finalizer",
    description: "The API server would reject this whole update for its new finalizer, so the finalizer is taken off.",
    state: buildState(lateFinalizer, zone),
  },
  {
    title: "Existing workload: a node drain",
    description:
      "This stored DaemonSet is privileged, and its pods are still replaced. Empty the settings, and they are not.",
    state: buildWorkloadState(buildAgent("agent:1")),
  },
  {
    title: "Existing workload: a rollout restart",
    description: "A restart keeps the old violation. Change the image, and the container is validated as a new one.",
    state: buildWorkloadState(
      buildAgent("agent:1", { "kubectl.kubernetes.io/restartedAt": "2027-02-01T00:00:00Z" }),
      buildAgent("agent:1"),
    ),
  },
  buildLibraryPreset("Rule library: a memory limit", memoryLimit),
  buildLibraryPreset("Rule library: no latest tag", noLatestTag),
];
