package subject

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

const (
	loopback = "127.0.0.1"
	// A killed process's connections close at once. The polls are for a busy machine.
	hangUpPolls, hangUpPeriod = 200, 10 * time.Millisecond
)

// relay passes a command's connections on to the API server, unread. Only they show a subject that no signal reaches.
type relay struct {
	listener net.Listener
	open     atomic.Int64
}

// startRelay copies a kubeconfig file, with the relay's address in place of its server's.
func startRelay(from, to string) (*relay, error) {
	config, err := clientcmd.LoadFromFile(from)
	if err != nil {
		return nil, err
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil {
		return nil, fmt.Errorf("%s has no current cluster", from)
	}
	cluster := config.Clusters[current.Cluster]
	server, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, err
	}
	r := &relay{}
	if r.listener, err = net.Listen("tcp", loopback+":0"); err != nil {
		return nil, err
	}
	go r.serve(net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), server.Scheme)))
	if server.Hostname() != loopback {
		cluster.TLSServerName = cmp.Or(cluster.TLSServerName, server.Hostname())
	}
	server.Host = r.listener.Addr().String()
	cluster.Server = server.String()
	if err := clientcmd.WriteToFile(*config, to); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *relay) serve(address string) {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.open.Add(1)
		go func() {
			defer r.open.Add(-1)
			defer client.Close()
			server, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			defer server.Close()
			// Either side's error ends both.
			go func() {
				defer client.Close()
				_, _ = io.Copy(client, server)
			}()
			_, _ = io.Copy(server, client)
		}()
	}
}

// hungUp waits for every connection to close, and reports whether they did.
func (r *relay) hungUp() bool {
	for range hangUpPolls {
		if r.open.Load() == 0 {
			return true
		}
		time.Sleep(hangUpPeriod)
	}
	return false
}

func (r *relay) close() { _ = r.listener.Close() } // It fails only the second time.
