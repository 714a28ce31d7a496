package suites_test

import (
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/suites"
)

// A distribution validates a cluster from its own test binary.
func ExampleDescribe() {
	_ = func(t *testing.T) { // func TestEviction(t *testing.T)
		config, err := clientcmd.BuildConfigFromFlags("", "_output/kubeconfig")
		if err != nil {
			t.Fatal(err)
		}
		suites.Describe("our distribution", suites.Options{
			Config:    config,
			Require:   []oracle.Requirement{oracle.TolerationUpdate},
			ReportDir: "_output/evictcheck",
		})
		gomega.RegisterFailHandler(ginkgo.Fail)
		ginkgo.RunSpecs(t, "eviction")
	}
}
