# A rollout is aborted while a budget blocks every drain. Then pods need room, and
# somebody deletes the stack.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 3, max: 12, batch: 2, autoscale: true}
steps:
    - {do: release}
    - {when: second-batch, do: block-budget}
    - {when: draining, do: scale-shop, pods: 20}
    - {after: 2m, do: abort}
    - {after: 5m, do: scale-jobs, pods: 40}
    - {after: 10m, do: scale-up, by: 1}
    - {after: 30s, do: reinstall}
