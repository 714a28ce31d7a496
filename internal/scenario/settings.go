package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// Settings are the flags of a control plane that bear on eviction.
type Settings struct {
	GracePeriod, MonitorPeriod time.Duration
	// EvictionRate is the nodes of one zone that are tainted a second. In an unhealthy zone
	// it is SecondaryRate if the zone has more nodes than LargeZone, and otherwise none.
	EvictionRate, SecondaryRate float64
	UnhealthyShare              float64
	LargeZone                   int
	// NotReadySeconds and UnreachableSeconds are the tolerations that admission adds.
	NotReadySeconds, UnreachableSeconds int64
	// RequestRate is what each controller may send a second.
	RequestRate float64
}

// Setting changes one of the [Settings], under the name of Kubernetes' flag for it.
type Setting struct{ Name, Value string }

// The settings that have to be named in code.
const (
	NotReadySetting    = "default-not-ready-toleration-seconds"
	UnreachableSetting = "default-unreachable-toleration-seconds"
)

// Stock are Kubernetes' defaults.
func Stock() Settings {
	return Settings{
		GracePeriod: 50 * time.Second, MonitorPeriod: 5 * time.Second, EvictionRate: 0.1, SecondaryRate: 0.01, UnhealthyShare: 0.55, LargeZone: 50,
		NotReadySeconds: 300, UnreachableSeconds: 300, RequestRate: 20,
	}
}

// Quick have a failed node tainted within seconds, so that it can be played in real time.
// They differ from [Stock] only in when things happen. The rate leaves one node to each pass of
// node lifecycle's queue, which keeps a zone's other nodes from slipping through as it turns unhealthy.
func Quick() Settings {
	quick := Stock()
	quick.GracePeriod, quick.MonitorPeriod, quick.EvictionRate = 8*time.Second, 500*time.Millisecond, 10
	return quick
}

// Flags returns a flag for each setting, which writes to s.
func (s *Settings) Flags() *pflag.FlagSet {
	set := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	set.SortFlags = false
	set.DurationVar(&s.GracePeriod, "node-monitor-grace-period", s.GracePeriod, "how long a node may be silent")
	set.DurationVar(&s.MonitorPeriod, "node-monitor-period", s.MonitorPeriod, "how often node lifecycle looks at the nodes")
	set.Float64Var(&s.EvictionRate, "node-eviction-rate", s.EvictionRate, "the failed nodes of a zone that are tainted a second")
	set.Float64Var(&s.SecondaryRate, "secondary-node-eviction-rate", s.SecondaryRate, "that rate in a large zone that is unhealthy")
	set.Float64Var(&s.UnhealthyShare, "unhealthy-zone-threshold", s.UnhealthyShare, "the share of failed nodes at which a zone is unhealthy")
	set.IntVar(&s.LargeZone, "large-cluster-size-threshold", s.LargeZone, "a zone with more nodes than this is large")
	set.Int64Var(&s.NotReadySeconds, NotReadySetting, s.NotReadySeconds, "the toleration of not-ready that a pod is given")
	set.Int64Var(&s.UnreachableSeconds, UnreachableSetting, s.UnreachableSeconds, "the toleration of unreachable that a pod is given")
	set.Float64Var(&s.RequestRate, "kube-api-qps", s.RequestRate, "the requests that each controller may send a second")
	return set
}

// With returns s after those changes, which must have passed [Setting.Check].
func (s Settings) With(changes []Setting) Settings {
	if len(changes) > 0 {
		set := s.Flags()
		for _, change := range changes {
			_ = set.Set(change.Name, change.Value)
		}
	}
	return s
}

// List returns every setting.
func (s Settings) List() (all []Setting) {
	s.Flags().VisitAll(func(f *pflag.Flag) { all = append(all, Setting{f.Name, f.Value.String()}) })
	return all
}

// Stretched returns the settings of a run on a slow machine. The tolerations are left, as any that nobody wrote.
func (s Settings) Stretched(factor int) Settings {
	factor = max(factor, 1)
	s.GracePeriod, s.MonitorPeriod = s.GracePeriod*time.Duration(factor), s.MonitorPeriod*time.Duration(factor)
	s.EvictionRate, s.SecondaryRate = s.EvictionRate/float64(factor), s.SecondaryRate/float64(factor)
	return s
}

// Check says why a control plane cannot be given the setting. The message does not repeat its name.
func (c Setting) Check() error {
	s := Stock()
	flag := s.Flags().Lookup(c.Name)
	if flag == nil {
		return fmt.Errorf("is unknown; %s", didYouMean(c.Name, settingNames, "see evictcheck run --help"))
	}
	within := func(value, least, most float64) bool { return least <= value && value <= most }
	var want string
	switch unread := flag.Value.Set(c.Value) != nil; {
	case unread:
		want = "like " + flag.DefValue
	case s.GracePeriod < 2*time.Second || s.GracePeriod > 24*time.Hour:
		want = "from 2s to 24h"
	case s.MonitorPeriod < 100*time.Millisecond || s.MonitorPeriod > time.Hour:
		want = "from 100ms to 1h"
	case !within(s.EvictionRate, 0, 1e6) || !within(s.SecondaryRate, 0, 1e6):
		want = "from 0 to 1000000"
	case !within(s.UnhealthyShare, 0, 1):
		want = "from 0 to 1"
	case !within(s.RequestRate, 5, 1e6):
		want = "from 5 to 1000000"
	case s.LargeZone < 0 || s.LargeZone > math.MaxInt32 || s.NotReadySeconds < 0 || s.UnreachableSeconds < 0:
		want = "a whole number from 0 up"
	default:
		return nil
	}
	return fmt.Errorf("is %s; it must be %s", quote(c.Value), want)
}

var settingNames = func() (names []string) {
	for _, setting := range Stock().List() {
		names = append(names, setting.Name)
	}
	return names
}()

// Under returns the scenario as a run with those settings plays it. Its own come first.
func (s Scenario) Under(run []Setting) Scenario {
	for _, setting := range run {
		if !slices.ContainsFunc(s.Settings, func(own Setting) bool { return own.Name == setting.Name }) {
			s.Settings = append(slices.Clip(s.Settings), setting)
		}
	}
	return s
}

// presets are the words that a file may write for a whole list.
var presets = map[string][]Setting{
	"stock": Stock().List(),
	"quick": slices.DeleteFunc(Quick().List(), func(s Setting) bool { return slices.Contains(Stock().List(), s) }),
}

func (d *decoder) settings(n *yaml.Node) (settings []Setting) {
	if n == nil {
		return nil
	}
	if n.Kind == yaml.ScalarNode {
		if presets[n.Value] == nil {
			d.fail(n, "settings must be stock, quick, or flags such as {node-monitor-grace-period: 40s}, not %s", describe(n))
		}
		return slices.Clone(presets[n.Value])
	}
	o, kinds := d.object(n, "settings", settingNames), new(Settings).Flags()
	for _, name := range settingNames {
		value := o.optional(name)
		if value == nil {
			continue
		}
		setting := Setting{name, d.text(value, name)}
		if span, ok := parseDuration(setting.Value); ok && kinds.Lookup(name).Value.Type() == "duration" {
			setting.Value = span.String() // A bare number is seconds here, as in every other time.
		}
		settings = append(settings, setting)
	}
	return settings
}

func encodeSettings(settings []Setting) *yaml.Node {
	for word, preset := range presets {
		if slices.Equal(settings, preset) {
			return textNode(word)
		}
	}
	fields := make([]field, len(settings))
	for i, setting := range settings {
		fields[i] = field{setting.Name, textNode(setting.Value)}
		if number, err := strconv.ParseFloat(setting.Value, 64); err == nil && strconv.FormatFloat(number, 'f', -1, 64) == setting.Value {
			fields[i].value = &yaml.Node{Kind: yaml.ScalarNode, Value: setting.Value}
		}
	}
	return block(fields...)
}
