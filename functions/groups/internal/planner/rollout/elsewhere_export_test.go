package rollout

// NotInDoubt is for the tests.
var NotInDoubt = notInDoubt
