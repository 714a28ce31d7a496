package fuzz

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/klog/v2"

	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	seedVariable      = "EVICTCHECK_SEED"
	scenariosVariable = "EVICTCHECK_SCENARIOS"
	replayVariable    = "EVICTCHECK_REPLAY"
	traceVariable     = "EVICTCHECK_TRACE"
	verbosityVariable = "EVICTCHECK_V"
)

// Option adjusts [Check], [Fuzz] or [Catalog].
type Option func(*config)

// Profile chooses "core", the default, which waives every extended requirement, or "strict", which waives none.
func Profile(name string) Option { return func(c *config) { c.profile = name } }

// Waive waives requirements that the profile does not, core ones too.
func Waive(requirements ...oracle.Requirement) Option {
	return func(c *config) { c.waive = append(c.waive, requirements...) }
}

// Require puts in force extended requirements that the profile waives.
func Require(requirements ...oracle.Requirement) Option {
	return func(c *config) { c.require = append(c.require, requirements...) }
}

// Devices says that the controller evicts for device taints too. About two scenarios in three then have some.
func Devices() Option { return func(c *config) { c.devices = true } }

// Files makes [Catalog] play those files, folders and names of built-in scenarios.
func Files(paths ...string) Option { return func(c *config) { c.files = append(c.files, paths...) } }

// Install gives every cluster the objects in those files and folders before the controller
// starts: its CustomResourceDefinitions, and any objects that it expects to find.
func Install(paths ...string) Option {
	return func(c *config) { c.install = append(c.install, paths...) }
}

// Guard gives the scheduler the controller's shutdown guard: a scheduler extender that answers POST /filter.
func Guard(guard http.Handler) Option { return func(c *config) { c.guard = guard } }

// Scenarios sets how many scenarios to generate. The default is 2000.
func Scenarios(count int) Option { return func(c *config) { c.scenarios = count } }

// Seed fixes which scenarios are generated. The default is a new seed each run.
func Seed(seed uint64) Option { return func(c *config) { c.seed = seed } }

// Alone gives each scenario its own start of the controller. That is slower, but
// spares a controller with a low rate limit the load of many scenarios side by side.
func Alone() Option { return func(c *config) { c.batchSize = 1 } }

// Parallel plays on every core that GOMAXPROCS allows, with a call of the controller on each.
// A seed gives the same scenarios and the same first failure as without it. It is
// not the default, because calls that run at once must share no package variable.
func Parallel() Option { return func(c *config) { c.bubbles = runtime.GOMAXPROCS(0) } }

// HangTimeout sets how much real time may pass while virtual time stands still. The default is 20 s.
func HangTimeout(timeout time.Duration) Option { return func(c *config) { c.hangTimeout = timeout } }

// RunFlags sets the flags by which "evictcheck run" starts the same controller,
// such as "--controller-cmd", "./bin/evictor". They go into the replay command that a failure prints.
func RunFlags(flags ...string) Option { return func(c *config) { c.runFlags = flags } }

type config struct {
	test           string
	controller     Controller
	devices        bool
	guard          http.Handler
	files, install []string
	manifests      *apiserver.Manifests

	profile        string
	waive, require []oracle.Requirement
	waivers        judge.Waivers

	seed                 uint64
	scenarios, batchSize int
	bubbles, verbosity   int
	hangTimeout          time.Duration
	dir, replay, trace   string
	runFlags             []string
	// native is true under Fuzz, where the go command says how to run an input again.
	native bool
}

var unsafeInPath = regexp.MustCompile(`[^\pL\pN_-]`)

func newConfig(test string, controller Controller, options []Option) (*config, error) {
	bubble.QuietKlog()
	c := &config{
		test: test, controller: controller, profile: oracle.ProfileCore,
		seed: uint64(rand.Uint32()), scenarios: 2000, batchSize: hunt.BatchSize, hangTimeout: bubble.DefaultHangTimeout,
		dir:      filepath.Join("testdata", "evictcheck", unsafeInPath.ReplaceAllString(test, "_")),
		runFlags: []string{"--controller-cmd", "YOUR_PROGRAM"},
	}
	for _, option := range options {
		option(c)
	}
	if c.devices && c.runsWith("--controller-cmd") && !c.runsWith("--replaces") {
		c.runFlags = slices.Concat(c.runFlags, []string{"--replaces", "taint-eviction,device-taint-eviction"})
	}
	problems := c.readEnvironment()
	if controller == nil {
		problems = append(problems, errors.New("the controller is nil"))
	}
	if c.scenarios < 1 {
		problems = append(problems, fmt.Errorf("the number of scenarios is %d; it must be at least 1", c.scenarios))
	}
	if c.hangTimeout <= 0 {
		problems = append(problems, fmt.Errorf("the hang timeout is %s; it must be positive", c.hangTimeout))
	}
	if c.replay != "" {
		c.scenarios = 0
	}
	if c.trace != "" {
		c.batchSize, c.bubbles = 1, 1
	}
	// With no guard of the controller's, it is Kubernetes' scheduler that feeds the node.
	if c.guard == nil && c.profile == oracle.ProfileStrict && !slices.Contains(c.require, oracle.ShutdownLoop) {
		c.waive = append(c.waive, oracle.ShutdownLoop)
	}
	var err error
	if len(c.install) > 0 {
		c.manifests, err = apiserver.ReadManifests(c.install...)
		problems = append(problems, err)
	}
	c.waivers, err = judge.NewWaivers(c.profile, c.waive, c.require)
	return c, errors.Join(append(problems, err)...)
}

func (c *config) runsWith(flag string) bool {
	return slices.ContainsFunc(c.runFlags, func(word string) bool { return strings.HasPrefix(word+"=", flag+"=") })
}

func (c *config) cluster() bubble.Options {
	return bubble.Options{Devices: c.devices, Guard: c.guard, HangTimeout: c.hangTimeout, Install: c.manifests}
}

func (c *config) readEnvironment() (problems []error) {
	number := func(variable string, bits int, set func(uint64)) {
		text := os.Getenv(variable)
		if n, err := strconv.ParseUint(text, 10, bits); err == nil {
			set(n)
		} else if text != "" {
			problems = append(problems, fmt.Errorf("%s is %q; it must be a whole number below 2^%d", variable, text, bits))
		}
	}
	number(seedVariable, 64, func(n uint64) { c.seed = n })
	number(scenariosVariable, 31, func(n uint64) { c.scenarios = int(n) })
	number(verbosityVariable, 8, func(n uint64) {
		c.verbosity = int(n)
		_ = new(klog.Level).Set(strconv.Itoa(c.verbosity)) // That sets the level of klog's global logger.
	})
	c.replay, c.trace = os.Getenv(replayVariable), os.Getenv(traceVariable)
	return problems
}
