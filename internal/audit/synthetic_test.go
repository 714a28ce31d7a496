package audit

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"
)

// synthetic streams a cluster in three zones, with 30 pods on each node: a DaemonSet's, a StatefulSet's of three, and 28 from Deployments of ten.
func synthetic(nodes int) io.Reader {
	const (
		containers = `"containers": [{"name": "main", "image": "i", "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}}}]`
		limits     = `"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300},
			{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}]`
	)
	r, pipe := io.Pipe()
	go func() {
		w := bufio.NewWriter(pipe)
		workload := func(kind, namespace, name string, replicas int) {
			fmt.Fprintf(w, `{"kind": %q, "metadata": {"namespace": %q, "name": %q}, "spec": {"replicas": %d, "template": {"metadata": {"labels": {"app": %[3]q}}, "spec": {%[5]s}}}}`+"\n",
				kind, namespace, name, replicas, containers)
		}
		pod := func(kind, namespace, owner string, index, node int, tolerations string) {
			fmt.Fprintf(w, `{"kind": "Pod", "metadata": {"namespace": %q, "name": "%s-%d", "labels": {"app": %[2]q}, "creationTimestamp": "2026-01-01T00:00:00Z",
				"ownerReferences": [{"kind": %[4]q, "name": %[2]q, "controller": true}]}, "spec": {"nodeName": "node-%[5]d", %[6]s, %[7]s}, "status": {"phase": "Running"}}`+"\n",
				namespace, owner, index, kind, node, containers, tolerations)
		}
		workload("DaemonSet", "system", "agent", 0)
		for n := range nodes {
			fmt.Fprintf(w, `{"kind": "Node", "metadata": {"name": "node-%d", "labels": {"kubernetes.io/hostname": "node-%[1]d", "topology.kubernetes.io/zone": "zone-%d"}},
				"status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}}`+"\n", n, n%3)
			pod("DaemonSet", "system", "agent", n, n, `"tolerations": [{"operator": "Exists"}]`)
			if n%3 == 0 {
				workload("StatefulSet", "data", fmt.Sprint("db", n/3), min(3, nodes-n))
			}
			pod("StatefulSet", "data", fmt.Sprint("db", n/3), n%3, n, limits)
		}
		for i := range 28 * nodes {
			namespace, name := fmt.Sprint("team-", i/300), fmt.Sprint("web", i/10)
			if i%10 == 0 {
				workload("ReplicaSet", namespace, name, min(10, 28*nodes-i))
			}
			pod("ReplicaSet", namespace, name, i%10, i%nodes, limits)
		}
		pipe.CloseWithError(w.Flush())
	}()
	return r
}

// BenchmarkOutage reads a cluster and rehearses an outage. Memory is the most that the process has had, so its sizes rise.
func BenchmarkOutage(b *testing.B) {
	zone := Question{LostZones: []string{"zone-0"}}
	for _, c := range []struct {
		name     string
		nodes    int
		question Question
	}{{"zone", 50, zone}, {"zone", 500, zone}, {"node", 5000, Question{LostNodes: []string{"node-0"}}}, {"zone", 5000, zone}} {
		b.Run(fmt.Sprintf("%s/nodes=%d", c.name, c.nodes), func(b *testing.B) {
			var answer *Answer
			began := cpuTime(b)
			for b.Loop() {
				a := New()
				a.Detailed = true
				must(b, a.Read("f", synthetic(c.nodes)))
				options := Options{WhatIf: c.question}
				if testing.Verbose() {
					options.Progress = func(doing string) { fmt.Fprintln(os.Stderr, doing) }
				}
				answer = reportOf(b, a, options).WhatIf
			}
			held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
			metrics.Read(held)
			b.ReportMetric((cpuTime(b)-began).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(held[0].Value.Uint64()>>20), "peak-MiB")
			b.ReportMetric(answer.PlayedSeconds/60, "played-min")
			b.Log(answer.totals())
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
