//go:build unix

package auditlog_test

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/auditlog"
	"github.com/evictcheck/evictcheck/internal/report"
)

// longLog is the recorded one again and again, each time an hour later and with other pods.
type longLog struct {
	// text is changed in place: at each of hours, and at each of uids.
	text        []byte
	hours, uids []int
	left        int64
	round       int
	unread      []byte
}

// The excerpt has little but writes with their bodies. A third of the bytes of the log that it came from were other
// requests, at the level Metadata. If whole is set, the excerpt's own are repeated to make that share.
func newLongLog(b *testing.B, size int64, whole bool) *longLog {
	l := &longLog{text: []byte(recorded(b)), left: size}
	var others []byte
	for line := range bytes.Lines(l.text) {
		if bytes.Contains(line, []byte(`"level":"Metadata"`)) {
			others = append(others, line...)
		}
	}
	for bodies := len(l.text) - len(others); whole && len(l.text)+len(others) <= bodies*3/2; {
		l.text = append(l.text, others...)
	}
	for _, found := range regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d`).FindAllIndex(l.text, -1) {
		l.hours = append(l.hours, found[0])
	}
	for _, found := range regexp.MustCompile(`"[0-9a-f]{8}-[0-9a-f]{4}-`).FindAllIndex(l.text, -1) {
		l.uids = append(l.uids, found[0]+1)
	}
	return l
}

func (l *longLog) Read(p []byte) (int, error) {
	if len(l.unread) == 0 {
		if l.left <= 0 {
			return 0, io.EOF
		}
		l.round, l.left, l.unread = l.round+1, l.left-int64(len(l.text)), l.text
		hour, uid := epoch.Add(time.Duration(l.round)*time.Hour).Format("2006-01-02T15"), strconv.Itoa(1e7+l.round)
		for _, i := range l.hours {
			copy(l.text[i:], hour)
		}
		for _, i := range l.uids {
			copy(l.text[i:], uid)
		}
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func usage() (cpu time.Duration, peakMiB float64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	if peakMiB = float64(u.Maxrss) / 1024; runtime.GOOS == "darwin" {
		peakMiB /= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakMiB
}

// BenchmarkAgainstJQ reads a tenth of EVICTCHECK_BENCH_MB (default 1000) and then all of it, and gives jq a share. It compares CPU time.
func BenchmarkAgainstJQ(b *testing.B) {
	megabytes, err := strconv.ParseInt(cmp.Or(os.Getenv("EVICTCHECK_BENCH_MB"), "1000"), 10, 64)
	must(b, err)
	for _, c := range []struct {
		name  string
		size  int64
		whole bool
	}{{"writes-alone", megabytes / 10, false}, {"a-tenth", megabytes / 10, true}, {"all", megabytes, true}} {
		b.Run(c.name, func(b *testing.B) {
			jq, share := exec.Command("jq", "-c", ".verb"), min(c.size, 300)
			jq.Stdin = newLongLog(b, share*1e6, c.whole)
			must(b, jq.Run())
			jqRate := float64(share) / (jq.ProcessState.UserTime() + jq.ProcessState.SystemTime()).Seconds()
			for b.Loop() {
				log, reader := newLongLog(b, c.size*1e6, c.whole), auditlog.Reader{Lease: lease}
				before, _ := usage()
				must(b, reader.Read("log", log))
				results, err := reader.Judge(b.Context(), observe.Options{})
				must(b, err)
				must(b, results.WriteText(io.Discard, report.TextOptions{}))
				after, peak := usage()
				if got, want := results.Summary.Verdicts[observe.OnTime], log.round*strings.Count(why(b, recorded(b)).brief(), "on-time"); got != want {
					b.Errorf("%d evictions were on time, want %d: %+v", got, want, results.Summary)
				}
				must(b, cmp.Or(results.Close(), reader.Close()))
				rate := float64(c.size) / (after - before).Seconds()
				b.ReportMetric(rate, "MB/cpu-s")
				b.ReportMetric(rate/jqRate, "x-jq")
				b.ReportMetric(peak, "peak-MiB")
			}
		})
	}
}
