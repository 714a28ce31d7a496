package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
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
	all, err := p.target.Client().CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	label := func(ctx context.Context, value string) (err error) {
		for _, node := range all.Items {
			if !slices.Contains(p.APINodes, node.Name) {
				err = cmp.Or(err, apiretry.Delete(ctx, func() error { return p.labelNode(ctx, node.Name, mark.UncountedLabel, value) }))
			}
		}
		return err
	}
	p.sandbox = soleSandbox{p.sandbox, func(ctx context.Context) error { return label(ctx, "null") }}
	return label(ctx, `"true"`)
}
