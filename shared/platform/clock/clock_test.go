package clock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodedrover/drover/shared/platform/clock"
)

func TestEachKeepsToItsLimitAndJoinsErrorsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock.Real
		start := c.Now()
		err := c.Each(5, 2, func(i int) error {
			return errors.Join(c.Sleep(t.Context(), time.Second), fmt.Errorf("%d", i))
		})
		if took := c.Now().Sub(start); err == nil || err.Error() != "0\n1\n2\n3\n4" || took != 3*time.Second {
			t.Errorf("got %q after %s, want all five errors after 3s", err, took)
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock.Real
		start := c.Now()
		ctx, cancel := c.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := c.Sleep(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) || c.Now().Sub(start) != time.Minute {
			t.Errorf("got %v after %s, want the deadline after 1m", err, c.Now().Sub(start))
		}
	})
}
