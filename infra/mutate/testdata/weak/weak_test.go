package weak

import "testing"

// This test tries neither a pause nor the boundary.
func TestMayDrain(t *testing.T) {
	if !mayDrain(3, 2, false) || mayDrain(1, 2, false) {
		t.Fail()
	}
}
