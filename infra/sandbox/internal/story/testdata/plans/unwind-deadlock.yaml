# An alarm rolls a group back just as the shop outgrows it. The Pending pods use up
# the budget, so only more nodes would let a drain go on.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 3, max: 20, batch: 2, autoscale: true}
steps:
    - {do: release}
    - {when: second-batch, after: 1m5s, do: alarm}
    - {after: 3s, do: scale-shop, pods: 120}
    - {after: 2m, do: clear-alarm}
    - {after: 10m, do: scale-up, by: 1}
