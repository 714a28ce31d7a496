package mutants

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// linkMutants are right for as long as the API server answers every request at once.
var linkMutants = []Mutant{
	{
		Name: "never-watches-nodes-again", Blame: blame{oracle.Resync},
		fault: watchesOnce("nodes"),
	},
	{
		Name: "never-watches-pods-again", Blame: blame{oracle.Resync},
		fault: watchesOnce("pods"),
	},
	{
		Name: "ignores-what-a-new-list-shows", Blame: blame{oracle.Resync}, Also: tooLate,
		fault: func(s *seams) { s.source, s.trustsNodes = skipsToThePresent, true },
	},
	{
		Name: "reads-only-the-first-page", Blame: blame{oracle.Resync}, Also: tooLate,
		fault: func(s *seams) { s.source = firstPageOnly },
	},
	{
		// https://github.com/kubernetes/kubernetes/issues/119862
		Name: "trusts-its-cache-of-nodes", Blame: blame{oracle.StaleView},
		fault: func(s *seams) { s.trustsNodes = true },
	},
	{
		Name: "trusts-its-cache-when-a-read-fails", Blame: blame{oracle.StaleView},
		fault: func(s *seams) { s.ignoresFailedReads = true },
	},
	{
		Name: "takes-no-new-look-after-a-slow-mark", Blame: blame{oracle.StaleView},
		fault: func(s *seams) { s.trustsOldRead = true },
	},
	{
		Name: "trusts-its-cache-of-pods", Blame: blame{oracle.StaleView},
		fault: func(s *seams) { s.trustsPods = true },
	},
	{
		Name: "sends-a-throttled-delete-again-blindly", Blame: blame{oracle.StaleView},
		fault: func(s *seams) { s.resends = 10 },
	},
	{
		Name: "deletes-with-no-precondition", Blame: blame{oracle.PodIdentity},
		fault: func(s *seams) { s.unconditional = true },
	},
	{
		Name: "does-not-retry-a-server-error", Blame: blame{oracle.Retry},
		fault: func(s *seams) { s.ignoresServerErrors = true },
	},
	{
		Name: "takes-a-marked-pod-for-evicted", Blame: blame{oracle.Untolerated}, Also: tooLate,
		fault: func(s *seams) { s.skipsMarked = true },
	},
}

// watchesOnce takes the end of a watch for the end of its work. It asks for a watch that never times out.
func watchesOnce(of string) func(*seams) {
	return func(s *seams) {
		s.source = func(resource string, sound *cache.ListWatch) *cache.ListWatch {
			if resource != of {
				return sound
			}
			watched := false
			return &cache.ListWatch{
				ListWithContextFunc: sound.ListWithContext,
				WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
					if watched {
						<-ctx.Done()
						return nil, ctx.Err()
					}
					watched, options.TimeoutSeconds = true, nil
					return sound.WatchWithContext(ctx, options)
				},
			}
		}
	}
}

// skipsToThePresent lists before it watches again, and takes only the resourceVersion from that.
func skipsToThePresent(_ string, sound *cache.ListWatch) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: sound.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.TimeoutSeconds = nil; options.SendInitialEvents == nil {
				list, err := sound.ListWithContext(ctx, metav1.ListOptions{})
				if err != nil {
					return nil, err
				}
				options.ResourceVersion, _ = meta.NewAccessor().ResourceVersion(list) // Every list has one.
			}
			return sound.WatchWithContext(ctx, options)
		},
	}
}

// firstPageOnly asks for more than there are, and so expects no second page.
func firstPageOnly(_ string, sound *cache.ListWatch) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := sound.ListWithContext(ctx, metav1.ListOptions{Limit: 100_000})
			if err != nil {
				return nil, err
			}
			return list, meta.NewAccessor().SetContinue(list, "")
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, errors.New("it lists in pages")
			}
			return sound.WatchWithContext(ctx, options)
		},
	}
}
