// Package plane tests Kubernetes' own evictors, imported, on a real control plane.
package plane
