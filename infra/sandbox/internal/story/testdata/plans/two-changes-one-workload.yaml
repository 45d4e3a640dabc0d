# Two groups roll different changes, and a workload has proved only one of them.
seed: 279
maxDisrupted: 100%
groups:
    - {name: a, nodes: 3, min: 1, max: 3, batch: 100%, instanceTypes: [m7g.large, m6i.large], replaceAtRisk: true}
    - {name: b, nodes: 2, min: 1, max: 2, batch: 50%, spot: true}
steps:
    - {do: change-user-data, edition: 2}
    - {after: 3m20s, do: cordon, group: b, node: 1, newest: true}
    - {after: 5s, do: resume, group: a}
    - {after: 20s, do: suspend, group: b, for: 8m0s, processes: [Launch, Terminate]}
    - {after: 5s, do: health-event, group: b, node: 3, in: 1h18m0s}
    - {after: 3m20s, do: cordon, group: b, inStandby: true, newest: true}
