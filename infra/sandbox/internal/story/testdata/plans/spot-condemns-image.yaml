# EC2 takes two spot replacements back before they have joined.
seed: 1
maxDisrupted: 2
groups:
    - {name: a, nodes: 6, min: 0, max: 12, batch: 2, spot: true}
    - {name: b, nodes: 2, min: 0, max: 12, batch: 1}
steps:
    - {do: slow-boots, bootTime: 3m}
    - {do: release}
    - {when: second-batch, do: nothing}
    - {when: launching, after: 5s, do: spot-warning-for-launches}
    - {after: 30m, do: nothing}
