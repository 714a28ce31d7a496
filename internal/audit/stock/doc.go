// Package stock models what an unchanged Kubernetes does about taints, as
// against what the rule says that it should: which tolerations a pod is given,
// when its timer fires, and how long a failed node waits for its taint.
//
// It is a forecast for people to read. No verdict rests on it.
package stock
