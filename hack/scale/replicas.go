package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

type replicas struct {
	supervisor *process.Supervisor
	command    process.Command
	children   [2]*process.Child
}

// startReplicas returns once one of two controllers leads.
func (c *cluster) startReplicas(ctx context.Context, s setup) (*replicas, error) {
	pair := &replicas{supervisor: c.supervisor, command: process.Command{
		Name: "reference", Path: s.evictcheck,
		Args: append(s.controllerArgs(c), "--leader-elect", "--leader-elect-lease-duration="+leaseDuration.String()),
	}}
	if err := errors.Join(pair.start(0), pair.start(1)); err != nil {
		return nil, err
	}
	_, err := pair.awaitLeader(ctx)
	return pair, err
}

func (r *replicas) restart(i int) error {
	r.children[i].Kill()
	return r.start(i)
}

func (r *replicas) start(i int) (err error) {
	r.children[i], err = r.supervisor.Start(r.command)
	return err
}

// awaitLeader returns the replica whose metrics say that it leads.
func (r *replicas) awaitLeader(ctx context.Context) (leader int, err error) {
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		leader = slices.IndexFunc(r.children[:], func(child *process.Child) bool {
			return strings.Contains(statusPage(ctx, child.Log().String(), "/metrics"), "\nevictcheck_leader 1\n")
		})
		return leader >= 0, nil
	})
	if err != nil {
		err = r.children[0].Log().Explain(fmt.Errorf("waiting for a leader: %w", err))
	}
	return leader, err
}

var statusAddress = regexp.MustCompile(`"server":"status server","address":"(127\.0\.0\.1:\d+)"`)

// statusPage fetches a page from the controller that wrote the log. It returns "" until that works.
func statusPage(ctx context.Context, log, path string) string {
	address := statusAddress.FindStringSubmatch(log)
	if address == nil {
		return ""
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address[1]+path, nil)
	if err != nil {
		return ""
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	page, _ := io.ReadAll(reply.Body)
	return string(page)
}
