// Package upstream tests Kubernetes' own evictors, unmodified, under the fuzzer.
package upstream
