# The story of unwind-deadlock without its alarm: the shop outgrows the group in
# the middle of a rollout, and the group grows.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 3, max: 20, batch: 2, autoscale: true}
steps:
    - {do: release}
    - {when: second-batch, after: 1m5s, do: scale-shop, pods: 120}
    - {after: 15m, do: nothing}
