// Package pauses holds one long test, which `make test-pauses` runs on Linux: it stops each part of
// the control plane for ten seconds in mid-run, and checks that no verdict turns false.
package pauses
