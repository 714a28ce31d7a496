// Package version says which build of evictcheck is running.
package version

import "runtime/debug"

// release is set with -ldflags where the module's version is not recorded, as in `make dist`.
var release string

// String returns the release, the module's version, or "(devel)".
func String() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
