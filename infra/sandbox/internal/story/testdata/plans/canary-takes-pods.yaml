# A group shrinks to nothing, so its pods are Pending when the next canary joins.
seed: 16
maxDisrupted: 100%
groups:
    - {name: a, nodes: 6, min: 0, max: 7, batch: 100%, replaceAtRisk: true}
steps:
    - {do: change-user-data, edition: 1}
    - {after: 1m30s, do: pause}
    - {after: 3m20s, do: shrink-to-min}
