# A large rollout is resized, aborted and rolled back, under faults.
seed: 5119
faults: true
maxDisrupted: 100%
groups:
    - {name: a, nodes: 40, min: 0, max: 60, batch: 100%, adopted: true}
steps:
    - {do: release}
    - {after: 5s, do: remove-node}
    - {when: standby, after: 3m20s, do: grow, by: 2}
    - {when: standby, after: 45s, do: abort}
    - {when: draining, after: 45s, do: block-budget}
    - {when: second-batch, after: 3m20s, do: spot-warning, node: 6}
    - {when: standby, after: 1s, do: shrink, by: 2}
    - {after: 45s, do: rollback}
    - {when: draining, after: 1m30s, do: abort}
