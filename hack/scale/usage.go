package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// usage is what a process has used so far.
type usage struct {
	peakMiB float64
	cpu     time.Duration
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func usageOf(pid int) (usage, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return usage{}, err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, err
	}
	peak := peakResident.FindSubmatch(status)
	// After the command's name, the 12th and 13th fields are user and system time, in hundredths of a second.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if peak == nil || len(fields) < 13 {
		return usage{}, fmt.Errorf("process %d has ended", pid)
	}
	var kib, user, system float64
	if _, err := fmt.Sscan(string(peak[1])+" "+fields[11]+" "+fields[12], &kib, &user, &system); err != nil {
		return usage{}, err
	}
	return usage{kib / 1024, time.Duration(user+system) * 10 * time.Millisecond}, nil
}

// evictorRequest matches the API server's counters of the single-object requests on
// pods, nodes and Events. The harness sends none of these while it measures: it uses PUT.
var evictorRequest = regexp.MustCompile(
	`(?m)^apiserver_request_total\{.*resource="(?:pods|nodes|events)".*verb="(?:GET|PATCH|POST|DELETE)".*\} (\S+)$`)

// requests asks the API server how many of those it has answered.
func (c *cluster) requests(ctx context.Context) (total float64, err error) {
	metrics, err := c.Client().CoreV1().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	for _, match := range evictorRequest.FindAllSubmatch(metrics, -1) {
		count, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// settledRequests waits for the subject to fall silent, since Events trail evictions.
func (c *cluster) settledRequests(ctx context.Context) (float64, error) {
	for last := -1.0; ; {
		total, err := c.requests(ctx)
		if err != nil || total == last {
			return total, err
		}
		last = total
		if err := sleep.For(ctx, time.Second); err != nil {
			return 0, err
		}
	}
}
