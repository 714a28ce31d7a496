package apiserver_test

import (
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

func TestExchangesOnARealServer(t *testing.T) { checkOnARealServer(t, exchanges, envtest.Options{}) }

func TestExchangesWithARealCollector(t *testing.T) {
	checkOnARealServer(t, collectorExchanges, envtest.Options{Stock: true})
}

// It takes the release that the server follows, whatever K8S_VERSION says: older ones answer differently.
func checkOnARealServer(t *testing.T, exchanges []exchange, options envtest.Options) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	target, err := launch.Envtest(t.Context(), assets.Options{Version: apiserver.Version(), Progress: os.Stderr}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Close(target); err != nil {
			t.Error(err)
		}
	})
	for _, e := range exchanges {
		t.Run(e.name, func(t *testing.T) {
			createNamespace(t, target.Client(), e.name)
			if options.Stock { // It admits no pod before the namespace has its service account.
				s := &session{t: t, ctx: t.Context()}
				s.await(func() bool {
					return errorOf(target.Client().CoreV1().ServiceAccounts(e.name).Get(s.ctx, "default", metav1.GetOptions{})) == nil
				})
			}
			e.check(t, target.Client(), e.name)
		})
	}
}
