# The faults of drover that stories show, and that nobody has fixed yet.
# docs/sandbox.md describes the fields.
#
# When you fix one, delete its entry here. Its plans stay in plans/, and must then pass.
faults:
  - name: canary-takes-pods
    description: >-
      A canary registers schedulable, and drover cordons it when it next looks. If the node
      is Ready by then, Pending pods land on it, and their budget can keep it running.
    plans: [canary-takes-pods, deleted-group-keeps-canary]
    shows: {kind: canary-runs-pods, message: 'it was Ready before it was cordoned$'}
    consequences:
      - {kind: canary-left, message: 'pods hold the canary$'}
      - {kind: idle-write, message: 'with nothing changed, (groups|lifecycle) .* pods hold the canary$'}

  - name: deleted-group-keeps-canary
    description: When an adopted group is deleted while its canary runs, nothing ends the canary.
    plans: [deleted-group-keeps-canary]
    needs: [[delete-group]]
    shows: {kind: canary-left, message: 'its group was deleted$'}

  - name: deleted-group-keeps-slot
    description: >-
      When an adopted group is deleted during a drain, that drain counts against maxDisrupted
      for ever, and holds up the other groups' rollouts.
    plans: [deleted-group-keeps-slot]
    needs: [[delete-group]]
    shows: {kind: never-rests, message: 'next: "waiting for other drains to end, as maxDisrupted allows no more"; blocker: ""'}

  - name: max-not-restored
    description: >-
      Bringing instances back from Standby raises the group's maximum. If a second raise is
      recorded and then not made, drover takes its first raise for the owner's figure.
    plans: [max-not-restored]
    needs: [[abort, rollback, alarm, quarantine]]
    shows: {kind: wrong-bounds, message: "above its owner's \\d+, after injected faults$"}

  - name: rollback-waits-for-resume
    description: A rollback of a paused group is accepted, and then replaces no node until somebody resumes.
    plans: [pause-then-rollback]
    needs: [[pause], [rollback]]
    shows: {kind: rollback-waits, message: 'next: "paused; '}

  - name: readopted-group-never-prepared
    description: >-
      An adopted group that drover has rolled, released and adopted again points at one of
      drover's own templates. It stays in the phase preparing for ever, with no blocker.
    plans: [readopt-stuck, reinstall-stuck]
    needs: [[leave-group-out, reinstall]]
    shows: {kind: never-rests, message: '^own-\S+ is preparing, .* next: "waiting for launch template \S+ to be read"'}

  - name: quarantine-fails-deploys
    description: >-
      While the only image that drover knows is quarantined, every deploy fails, although
      the groups keep their templates and run well.
    plans: [quarantine-blocks-deploys, rollback-blocks-deploys]
    needs: [[quarantine, rollback, alarm]]
    shows: {kind: deploy-failed, message: '^Update failed: .* no image suits it'}

  - name: spot-loss-counts-as-failed-join
    description: >-
      An instance that EC2 takes back or a person stops before it has joined counts as a failed
      join. Two of them quarantine a sound image for every group.
    plans: [spot-condemns-image]
    needs: [[spot-warning, spot-warning-for-launches, spot-loss-unwarned, stop]]
    shows: {kind: sound-image-condemned, message: 'did not join the cluster; EC2 or a person had ended such an instance$'}

  - name: surplus-behind-budget
    description: >-
      After an abort or a rollback, drover refuses to grow the group until its surplus nodes
      are drained. When Pending pods use up the budget that holds those nodes, neither happens.
    plans: [unwind-deadlock]
    needs: [[abort, rollback, alarm, quarantine]]
    shows: {kind: never-rests, message: 'next: "removing the instances that had replaced them"; blocker: "node \S+ cannot be drained: .* disruption budget'}

  - name: surplus-holds-release
    description: >-
      drover does not release a group until the surplus nodes of a stopped rollout are drained.
      If one cannot be, the group cannot leave the manifests and the stack cannot be deleted.
    plans: [abort-behind-budget, release-behind-protection]
    needs: [[reinstall, leave-group-out]]
    shows: {kind: deploy-failed, message: 'not finished after .* (is being released|is not released yet) .*; a surplus node was still to go$'}

  - name: resize-lost-in-unwind
    description: >-
      Leaving Standby raises desired capacity. If the owner resizes the group just before that
      call, drover takes the sum for the owner's figure, and the group stays too large.
    plans: [shrink-during-abort]
    needs: [[shrink, shrink-to-min, grow]]
    shows: {kind: wrong-desired, message: "the owner resized it within seconds of drover's ExitStandby$"}

  - name: lower-max-skips-budgets
    description: >-
      A deploy writes a lower maximum at once. Auto Scaling then chooses the nodes that go,
      and no budget can hold their drains up.
    plans: [lower-max]
    needs: [[change-bounds]]
    shows: {kind: caused-scale-in, message: 'after groups lowered the maximum of'}
    consequences:
      - {kind: terminated-undrained, message: 'a lower maximum pushed it out$'}
      - {kind: pod-deleted, message: 'a lower maximum pushed it out$'}

  - name: reinstall-forgets-quarantine
    description: The quarantine goes with the stack, so after a reinstall a rejected image rolls out again.
    plans: [reinstall-forgets-quarantine]
    needs: [[reinstall]]
    shows: {kind: quarantine-lost, message: 'has 0 of its'}

  - name: removals-unbalance-zones
    description: >-
      The nodes that drover removes can leave the zones uneven. Auto Scaling then ends another
      node to even them out, and no budget can hold that drain up.
    plans: [abort-rebalance, unwind-rebalance]
    shows: {kind: caused-rebalance, message: 'after drover had removed a node$'}
