// Package observe judges a cluster in which no scenario is played.
//
// A reader (auditlog, or live) gives a [Ledger] what it sees of pods, nodes and devices. The ledger
// keeps each object's recent past. When a pod goes, or its deadline passes, it cuts out a history
// for that one pod (excerpt.go) and asks the oracle (verdict.go). What the input does not prove is
// unknown (doubt.go). Each answer is a [Record], and [Results] holds them in bounded memory.
package observe
