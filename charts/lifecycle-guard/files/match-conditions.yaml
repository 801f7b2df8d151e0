# Paste this under the `spec` of any policy or policy group. The API server then accepts cleanup
# without calling the policy, so also while policy-server is down.
# The policy is called unless the update only removes finalizers or ownerReferences, or changes nothing.
# Every loop has a size limit, beyond which the policy is called, so the CEL cost limit is never reached.
matchConditions:
  - name: not-cleanup
    expression: |
      !(request.operation == 'UPDATE' && object != null && oldObject != null
        && (!has(request.subResource) || request.subResource in ['', 'status'])
        && size(object) <= 50000 && size(object.metadata) + size(oldObject.metadata) <= 100
        // No finalizer or ownerReference is added.
        && ['finalizers', 'ownerReferences'].all(k, !(k in object.metadata) || k in oldObject.metadata
          && (object.metadata[k] == oldObject.metadata[k]
            || size(object.metadata[k]) + size(oldObject.metadata[k]) <= 500
              && object.metadata[k].all(entry, entry in oldObject.metadata[k])))
        // The remaining metadata is equal, except for server-managed fields.
        && [object, oldObject].all(side, side.metadata.all(k,
          k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation', 'uid', 'selfLink',
            'creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds']
          || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k]))
        // The other top-level fields are equal. The main resource ignores a change of status.
        && [has(request.subResource) && request.subResource == 'status' ? ['metadata'] : ['metadata', 'status']].all(ignored,
          size(object) - size(ignored.filter(k, k in object)) == size(oldObject) - size(ignored.filter(k, k in oldObject))
          && object.all(k, k in oldObject && object[k] == oldObject[k] || k in ignored
            // On any pod update, the API server appends a toleration for each taint that is not tolerated yet.
            || k == 'spec' && request.kind.group == '' && request.kind.kind == 'Pod' && has(object.spec.tolerations)
              && size(object.spec.tolerations) <= 500
              && [object, oldObject].all(side, side.spec.all(f, f == 'tolerations'
                || f in object.spec && f in oldObject.spec && object.spec[f] == oldObject.spec[f]))
              && [has(oldObject.spec.tolerations) ? oldObject.spec.tolerations : []].all(old,
                size(old) < size(object.spec.tolerations)
                && [['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'].filter(taint, !old.exists(t,
                  (!has(t.key) || t.key in ['', taint]) && (!has(t.effect) || t.effect in ['', 'NoExecute'])))].all(missing,
                  size(object.spec.tolerations) == size(old) + size(missing)
                  && [[0, 1].map(i, i < size(missing), object.spec.tolerations[size(old) + i])].all(added,
                    added.all(t, has(t.tolerationSeconds) && type(t.tolerationSeconds) == int)
                    && object.spec.tolerations == old + [0, 1].map(i, i < size(missing), {
                      'key': dyn(missing[i]), 'operator': dyn('Exists'), 'effect': dyn('NoExecute'),
                      'tolerationSeconds': dyn(added[i].tolerationSeconds)})
                    // A value other than the default of 300 counts only together with a removal.
                    && (added.all(t, t.tolerationSeconds == 300)
                      || ['finalizers', 'ownerReferences'].exists(list, list in oldObject.metadata
                        && (list in object.metadata
                          ? object.metadata[list] != oldObject.metadata[list]
                            && oldObject.metadata[list].exists(entry, !(entry in object.metadata[list]))
                          : size(oldObject.metadata[list]) > 0)))))))))
