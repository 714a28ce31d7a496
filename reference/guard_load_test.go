package reference_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/evictcheck/evictcheck/reference"
)

// heavyNode is about 46 KB of JSON, as a node with many images is.
func heavyNode(t testing.TB, ready corev1.ConditionStatus, message string) []byte {
	n := node("worker", ready, message)
	for i := range 250 {
		name := fmt.Sprint("registry.example/shop/service-", i)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{name + "@sha256:" + strings.Repeat("0", 64), name + ":1.42.0"}, SizeBytes: 80 << 20})
	}
	text, err := json.Marshal(n)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// manyNodes is a request that takes no memory. Only its last node is shutting down.
func manyNodes(t testing.TB, count int, ending string) io.Reader {
	healthy := append(heavyNode(t, "True", ""), ',')
	parts := []io.Reader{strings.NewReader(`{"Pod":{},"Nodes":{"metadata":{},"items":[`)}
	for range count - 1 {
		parts = append(parts, bytes.NewReader(healthy))
	}
	return io.MultiReader(append(parts, bytes.NewReader(heavyNode(t, "False", "node is shutting down")), strings.NewReader(ending))...)
}

const wholeEnding = `]},"NodeNames":null}`

// stalledGuard serves the guard with 100 connections that have stopped in the middle of a node.
func stalledGuard(t testing.TB) *httptest.Server {
	entered := make(chan struct{}, 1000)
	guard := reference.ShutdownGuard()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case entered <- struct{}{}:
		default:
		}
		guard.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	healthy := heavyNode(t, "True", "")
	for range 100 {
		connection, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { connection.Close() })
		fmt.Fprintf(connection, "POST /filter HTTP/1.1\r\nHost: guard\r\nContent-Length: 9000000\r\n\r\n"+`{"Nodes":{"items":[%s,%s`, healthy, healthy[:len(healthy)-1])
		<-entered
	}
	return server
}

func post(t testing.TB, server *httptest.Server, body io.Reader) io.ReadCloser {
	reply, err := server.Client().Post(server.URL+"/filter", "application/json", body)
	if err != nil {
		t.Fatal(err)
	}
	if reply.StatusCode != http.StatusOK {
		t.Fatal(reply.Status)
	}
	return reply.Body
}

func TestGuardAnswersALongRequestWhileOthersStall(t *testing.T) {
	server := stalledGuard(t)
	// 800 such nodes are more than the buffers of a connection hold.
	for ending, test := range map[string]struct {
		nodes int
		says  string
	}{wholeEnding: {800, ""}, ",7]}}": {10, "filter request: node 11: it is not an object"}} {
		var got struct {
			extenderv1.ExtenderFilterResult
			Nodes struct{ Items []struct{} }
		}
		reply := post(t, server, manyNodes(t, test.nodes, ending))
		err := json.NewDecoder(reply).Decode(&got)
		reply.Close()
		if err != nil || len(got.Nodes.Items) != test.nodes-1 || len(got.FailedNodes) != 1 || got.Error != test.says {
			t.Errorf("of %d nodes, %d passed and %v failed; the errors are %q and %v", test.nodes, len(got.Nodes.Items), got.FailedNodes, got.Error, err)
		}
	}
}

// BenchmarkGuard runs beside 100 stalled connections. Its memory is all that the process
// has ever taken from the system, the client's included, so it bounds the guard's peak.
func BenchmarkGuard(b *testing.B) {
	server := stalledGuard(b)
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			debug.FreeOSMemory()
			for b.Loop() {
				reply := post(b, server, manyNodes(b, nodes, wholeEnding))
				size, err := io.Copy(io.Discard, reply)
				reply.Close()
				if err != nil || size < int64(nodes)*40_000 {
					b.Fatalf("%d bytes, %v", size, err)
				}
				b.SetBytes(size)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
			if memory.Sys > 100<<20 {
				b.Errorf("the process took %d MiB, and the goal is under 100", memory.Sys>>20)
			}
		})
	}
}
