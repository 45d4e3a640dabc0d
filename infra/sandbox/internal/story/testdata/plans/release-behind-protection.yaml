# A group leaves the manifests in the middle of a rollout. Its old node comes back from
# Standby, and both it and its replacement are annotated do-not-disrupt.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 1, min: 0, max: 2, batch: 1}
steps:
    - {do: block-budget}
    - {do: release}
    - {when: draining, do: do-not-disrupt, node: 1}
    - {do: do-not-disrupt, node: 0}
    - {do: leave-group-out, for: 1m}
