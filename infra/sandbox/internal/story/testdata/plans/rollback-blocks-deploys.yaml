# After a reinstall drover knows one image. A rollback quarantines it, and then
# somebody deploys a change of size.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 2, min: 0, max: 12, batch: 1, mode: report, adopted: true}
    - {name: b, nodes: 2, min: 0, max: 12, batch: 1}
steps:
    - {do: pause, group: b}
    - {do: release}
    - {after: 1m, do: reinstall}
    - {after: 1m, do: pause, group: b}
    - {do: roll}
    - {after: 15m, do: rollback}
    - {after: 15m, do: change-bounds, group: b, max: 10}
