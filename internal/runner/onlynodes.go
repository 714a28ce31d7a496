package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// needsTheCluster reports whether no other scenario may be played beside s.
func needsTheCluster(s scenario.Scenario) bool {
	return len(s.Steps) > 0 && scenario.Is[scenario.OnlyNodes](s.Steps[0])
}

// soleSandbox is a sandbox whose nodes are all that node lifecycle counts, until it closes.
type soleSandbox struct {
	target.Sandbox
	countOthers func(context.Context) error
}

func (s soleSandbox) Close(ctx context.Context) error {
	return errors.Join(s.countOthers(ctx), s.Sandbox.Close(ctx))
}

// onlyNodes hides the harness's own nodes from node lifecycle's count. They stay Ready, so canaries still work.
func (p *player) onlyNodes(ctx context.Context) error {
	nodes := p.target.Client().CoreV1().Nodes()
	all, err := nodes.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	label := func(ctx context.Context, value string) (err error) {
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, mark.UncountedLabel, value)
		for _, node := range all.Items {
			if !slices.Contains(p.APINodes, node.Name) {
				err = cmp.Or(err, apiretry.Delete(ctx, func() error {
					_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
					return err
				}))
			}
		}
		return err
	}
	p.sandbox = soleSandbox{p.sandbox, func(ctx context.Context) error { return label(ctx, "null") }}
	return label(ctx, `"true"`)
}

// followBlackout waits for no failure taint while every node is down, and for all of them again once one is back.
func (p *player) followBlackout(at time.Duration) {
	if !needsTheCluster(p.Scenario) {
		return
	}
	blackout := true
	for _, node := range p.nodes {
		blackout = blackout && node.health != scenario.Ready
	}
	for _, node := range p.nodes {
		if blackout {
			node.awaiting = nil
		} else if node.awaiting == nil && node.health != scenario.Ready {
			node.awaiting = &taintWait{planned: at, since: time.Now()}
		}
	}
}
