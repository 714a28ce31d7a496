package matrix

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/evictcheck/evictcheck/internal/report"
)

// Job makes one column.
type Job struct {
	Title string
	Run   func(context.Context) (*report.Report, error)
}

// Run runs the jobs, at most parallel at once, and returns their columns in the
// jobs' order. One that cannot run leaves an empty column and stops no other.
func Run(ctx context.Context, jobs []Job, parallel int) Matrix {
	columns := make([]Column, len(jobs))
	var group errgroup.Group
	group.SetLimit(max(parallel, 1))
	for i, job := range jobs {
		group.Go(func() error {
			column := Column{Title: job.Title, Err: ctx.Err()}
			if column.Err == nil {
				column.Report, column.Err = job.Run(ctx)
			}
			columns[i] = column
			return nil
		})
	}
	_ = group.Wait() // Errors are kept in the columns.
	return Matrix{columns}
}
