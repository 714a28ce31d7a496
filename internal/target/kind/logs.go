package kind

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
)

const (
	logsTimeout = 30 * time.Second
	// nodeLogs is what bears on a verdict. kind's own export copies all of /var/log, and needs tools that an image may lack.
	nodeLogs = `journalctl --no-pager --lines=20000; tail -v -n 20000 /var/log/containers/*_kube-system_*; true`
)

func (c *kindCluster) exportLogs() {
	if !c.created && !c.reused {
		return
	}
	all, err := c.provider.ListInternalNodes(c.name)
	if err == nil && len(all) > 0 {
		var dir string
		if dir, err = saveLogs(all, cmp.Or(c.options.LogDir, os.TempDir())); dir != "" {
			fmt.Fprintf(c.options.progress(), "The nodes' logs are in %s\n", dir)
		}
	}
	if err != nil {
		logger{c.options.progress()}.Errorf("Not all logs could be saved: %v", err)
	}
}

// saveLogs writes a file for each node to a new folder in parent.
func saveLogs(all []nodes.Node, parent string) (dir string, err error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(parent, "kind-logs-"); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), logsTimeout)
	defer cancel()
	var saving errgroup.Group
	for _, node := range all {
		saving.Go(func() error {
			var text bytes.Buffer
			err := node.CommandContext(ctx, "sh", "-c", nodeLogs).SetStdout(&text).SetStderr(&text).Run()
			if err != nil {
				err = node.SerialLogs(&text) // All that a node which never booted has to say.
			}
			return cmp.Or(os.WriteFile(filepath.Join(dir, node.String()+".log"), text.Bytes(), 0o644), err)
		})
	}
	return dir, saving.Wait()
}
