// Package onkind tests the built programs and images on real kind clusters.
// hack/kind/test.sh gathers them in a folder, and runs this package's test binary there.
//
// Where the engine refuses privileged containers, it runs in a QEMU guest under software emulation, which needs
// amd64, 10 GB of memory and two cores to itself. The guest plays a short set of scenarios, stretched by 6.
package onkind
