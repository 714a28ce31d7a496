// Package onkind tests the built programs and images on real kind clusters.
// hack/kind/test.sh gathers them in a folder, and runs this package's test binary there.
package onkind
