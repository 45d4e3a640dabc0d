//go:build e2e

package servers_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain lets all the parallel tests run at once, however few cores there are. They
// spend their minutes waiting for pods to prove themselves. -parallel still overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
