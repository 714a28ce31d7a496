// Package stock reads tolerations as an unchanged Kubernetes does, as against
// how the rule says that it should: which ones a pod is given, and when a timer
// that has begun will fire. That is what objects alone can tell. What an outage
// would do is played, by package rehearsal.
//
// It is a forecast for people to read. No verdict rests on it.
package stock
