package reference

import (
	"net/http"

	"github.com/evictcheck/evictcheck/internal/reference/guard"
)

// ShutdownGuard returns a scheduler extender that filters out nodes whose kubelet
// reports that it is shutting down. It answers POST on any path that ends in /filter.
//
// It has no state and needs no API access. Register it with filterVerb "filter",
// nodeCacheCapable false, and ignorable true so that scheduling goes on without it.
//
// It holds one node at a time, and begins a long reply while the request is still
// coming. Behind a ResponseWriter that cannot do that, it holds a reply of up to 32 MiB.
func ShutdownGuard() http.Handler { return guard.New() }
