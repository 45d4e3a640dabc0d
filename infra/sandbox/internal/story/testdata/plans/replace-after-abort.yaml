# A person replaces an old node after an abort, so its pods go to a change that is on no trial.
seed: 271
volumes: true
maxDisrupted: 2
groups:
    - {name: a, nodes: 6, min: 0, max: 15, batch: 1, spot: true, autoscale: true, replaceAtRisk: true}
steps:
    - {do: release}
    - {when: second-batch, after: 5s, do: replace-node, node: 4}
    - {after: 1s, do: start-job, for: 2m0s}
    - {do: clear-alarm}
    - {do: change-user-data, edition: 2}
    - {when: second-batch, after: 3m20s, do: abort}
    - {after: 5s, do: spot-warning, node: 3}
    - {after: 20s, do: replace-node}
