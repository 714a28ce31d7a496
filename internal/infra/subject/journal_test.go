package subject

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnExcerptHasItsOwnTimeAndNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal("./ctl --token madeUp-1")
		say := func(text string) {
			fmt.Fprint(j, text)
			time.Sleep(2 * time.Second)
		}
		say("before\n")
		from := time.Now()
		say("got made")
		say("Up-1 back\n-----BEGIN EC PRIVATE KEY-----\nmadeUp\n-----END EC PRIVATE KEY-----\n  client-key-data: madeUp0123456789AB==\n")
		to := time.Now()
		say("")
		say("after\n")
		want := "   2.00s  got REDACTED back\n   2.00s  REDACTED\n   2.00s    client-key-data: REDACTED\n"
		if got := j.excerpt(from, to, nil); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestAnExcerptHasOnlyItsOwnScenariosLines(t *testing.T) {
	j, from := newJournal(), time.Now()
	fmt.Fprint(j, "evicting run-1/web\n", strings.Repeat("evicting run-10/web\n", 10_000))
	got := j.excerpt(from, time.Now(), []string{"run-1"})
	if strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, "evicting run-1/web\n") {
		t.Errorf("got %.200s", got)
	}
	fmt.Fprintln(j, "lost the lease")
	if got := j.excerpt(from, time.Now(), []string{"run-2"}); strings.Count(got, "\n") != 1 || !strings.HasSuffix(got, "lost the lease\n") {
		t.Errorf("of a scenario that it never named, got %.200s", got)
	}
	fmt.Fprint(j, strings.Repeat(strings.Repeat("x", 1000)+"\n", journalCap/1000))
	if j.size > journalCap || !strings.HasPrefix(j.excerpt(from, from.Add(-lateWords), nil), "(it wrote so much") {
		t.Errorf("it holds %d bytes, or does not say that lines were lost", j.size)
	}
}
