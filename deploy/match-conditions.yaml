# Paste this under the `spec` of any policy or policy group. The API server then lets cleanup
# through without calling the policy, so also while policy-server is down.
# The policy is called unless the update only removes finalizers or owners, or changes nothing.
matchConditions:
  - name: not-cleanup
    expression: |
      !(request.operation == 'UPDATE' && object != null && oldObject != null
        && (!has(request.subResource) || request.subResource in ['', 'status'])
        && ['finalizers', 'ownerReferences'].all(k, !(k in object.metadata)
          || k in oldObject.metadata && size(object.metadata[k]) + size(oldObject.metadata[k]) <= 500
            && object.metadata[k].all(entry, entry in oldObject.metadata[k]))
        && [[object, oldObject], [oldObject, object]].all(pair,
          pair[0].metadata.all(k, k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion',
              'generation', 'uid', 'selfLink', 'creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds']
            || k in pair[1].metadata && pair[0].metadata[k] == pair[1].metadata[k])
          && pair[0].all(k, k == 'metadata'
            || k == 'status' && (!has(request.subResource) || request.subResource == '')
            || k in pair[1] && pair[0][k] == pair[1][k]
            // The API server adds its two tolerations to a pod that lacks them, on any update.
            || k == 'spec' && request.kind.group == '' && request.kind.kind == 'Pod'
              && pair[0].spec.all(f, f == 'tolerations' || f in pair[1].spec && pair[0].spec[f] == pair[1].spec[f])
              && has(object.spec.tolerations)
              && [['not-ready'], ['unreachable'], ['not-ready', 'unreachable']].exists(taints,
                object.spec.tolerations == (has(oldObject.spec.tolerations) ? oldObject.spec.tolerations : [])
                  + taints.map(taint, {'key': dyn('node.kubernetes.io/' + taint), 'operator': dyn('Exists'),
                    'effect': dyn('NoExecute'), 'tolerationSeconds': dyn(300)})))))
