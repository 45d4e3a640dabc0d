# A node is drained before the new change has a Node, while pods run on an overtaken change's.
seed: 528
maxDisrupted: 100%
groups:
    - {name: a, nodes: 2, min: 0, max: 11, batch: 1, spot: true, replaceAtRisk: true}
    - {name: b, nodes: 6, min: 6, max: 7, batch: 100%, spot: true, autoscale: true, replaceAtRisk: true}
steps:
    - {do: change-user-data, edition: 1}
    - {when: second-batch, after: 5s, do: replace-node, group: b, node: 1, force: true}
    - {when: draining, after: 5s, do: replace-node, group: a, inStandby: true, force: true}
    - {do: scale-jobs, group: a}
    - {after: 5s, do: quarantine, group: b}
    - {do: release}
    - {when: draining, after: 1m30s, do: replace-node, group: b, node: 3, force: true}
    - {when: draining, after: 1s, do: scale-jobs, group: a}
