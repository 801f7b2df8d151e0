//! The objects that a namespace, a CRD or an owner waits for.

use std::collections::{BTreeMap, HashMap};

use kube::api::{ApiResource, ObjectMeta};

use super::candidate::{Candidate, ObjectReference, format_resource_name};

pub const CRD_CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

/// A set of objects that a deletion waits for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// Those with `blockOwnerDeletion` on the owner with this UID.
    Foreground(String),
    /// Those that still refer to the owner with this UID.
    Orphan(String),
    Namespace(String),
    Crd(String),
}

impl Dependency {
    /// What `finalizer` on `candidate` waits for.
    pub fn from_finalizer(candidate: &Candidate, finalizer: &str) -> Option<Self> {
        match finalizer {
            "foregroundDeletion" => candidate.metadata.uid.clone().map(Dependency::Foreground),
            "orphan" => candidate.metadata.uid.clone().map(Dependency::Orphan),
            CRD_CLEANUP_FINALIZER => Some(Dependency::Crd(candidate.get_name().to_owned())),
            _ => None,
        }
    }
}

/// The sets that `candidate` waits for.
pub fn list_dependencies(candidate: &Candidate) -> impl Iterator<Item = Dependency> {
    let namespace = candidate.is_core("Namespace").then(|| Dependency::Namespace(candidate.get_name().to_owned()));
    let finalizers = candidate.get_finalizers().iter().filter_map(|name| Dependency::from_finalizer(candidate, name));
    finalizers.chain(namespace).filter(|_| candidate.get_deadline().is_some())
}

/// The sets that an object belongs to.
pub fn list_memberships(resource: &ApiResource, metadata: &ObjectMeta) -> Vec<Dependency> {
    let mut memberships = vec![Dependency::Crd(format_resource_name(resource))];
    memberships.extend(metadata.namespace.clone().map(Dependency::Namespace));
    for owner in metadata.owner_references.iter().flatten() {
        memberships.push(Dependency::Orphan(owner.uid.clone()));
        memberships
            .extend((owner.block_owner_deletion == Some(true)).then(|| Dependency::Foreground(owner.uid.clone())));
    }
    memberships
}

pub struct DependentIndex<'c> {
    /// Has an entry for each set that a terminating object waits for.
    members: HashMap<Dependency, Vec<&'c Candidate>>,
    candidates: BTreeMap<ObjectReference, &'c Candidate>,
}

impl<'c> DependentIndex<'c> {
    pub fn new(candidates: &'c [Candidate]) -> Self {
        let mut members: HashMap<_, _> =
            candidates.iter().flat_map(list_dependencies).map(|key| (key, Vec::new())).collect();
        for candidate in candidates {
            for key in list_memberships(&candidate.resource, &candidate.metadata) {
                members.entry(key).and_modify(|list| list.push(candidate));
            }
        }
        DependentIndex {
            members,
            candidates: candidates.iter().map(|candidate| (candidate.to_reference(), candidate)).collect(),
        }
    }

    pub fn find_candidate(&self, reference: &ObjectReference) -> Option<&'c Candidate> {
        self.candidates.get(reference).copied()
    }

    pub fn list_blockers(&self, dependency: &Dependency) -> Vec<ObjectReference> {
        let members = self.members.get(dependency).map(Vec::as_slice).unwrap_or_default();
        // The namespace controller deletes no other kind until the pods are gone.
        let waits_for_pods =
            matches!(dependency, Dependency::Namespace(_)) && members.iter().any(|member| member.is_core("Pod"));
        let blockers =
            members.iter().filter(|member| !waits_for_pods || member.is_core("Pod") || member.get_deadline().is_some());
        let mut blockers: Vec<_> = blockers.map(|member| member.to_reference()).collect();
        blockers.sort();
        blockers
    }

    /// Whether the next step for `candidate` is the removal of an ownerReference, and not its deletion.
    pub fn is_being_orphaned(&self, candidate: &Candidate) -> bool {
        let memberships = list_memberships(&candidate.resource, &candidate.metadata);
        let mut awaited = memberships.iter().filter(|key| self.members.contains_key(key));
        // The garbage collector keeps a dependent that has another owner.
        let has_other_owner = candidate
            .metadata
            .owner_references
            .iter()
            .flatten()
            .any(|owner| !self.members.contains_key(&Dependency::Foreground(owner.uid.clone())));
        has_other_owner && awaited.all(|key| matches!(key, Dependency::Orphan(_) | Dependency::Foreground(_)))
    }
}
