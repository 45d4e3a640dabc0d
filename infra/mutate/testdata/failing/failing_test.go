package failing

import "testing"

func TestIsZero(t *testing.T) {
	if !isZero(0) {
		t.Fail()
	}
}
