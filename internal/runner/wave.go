package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/judge"
)

const openersAtOnce = 8

// wave is scenarios that run side by side.
type wave struct {
	*Runner
	restarter *restarter
	witness   *witness
	faults    linkFaults
}

func (r *Runner) playWave(ctx context.Context, next lineup) {
	members, timetable := next.members, next.timetable
	w := &wave{Runner: r, restarter: newRestarter(r)}
	players := w.prepare(ctx, members)
	w.witness = newWitness(r, players)
	w.witness.rough = slices.ContainsFunc(members, entrant.rough)
	if ctx.Err() == nil {
		r.tell(Event{Note: fmt.Sprintf("playing a wave of %d, for about %s", len(members), r.options.stretched(timetable.length).Round(time.Second))})
	}

	var playing, restarting sync.WaitGroup
	done := make(chan struct{})
	restarting.Go(func() { w.restarter.serve(ctx, done, w.witness) })
	start := time.Now()
	for i, p := range players {
		playing.Go(func() {
			if p != nil {
				p.UpSince = r.canary.upSince
				p.play(ctx, start.Add(r.options.stretched(timetable.starts[i])))
			}
			if ctx.Err() == nil {
				r.tell(Event{Played: members[i].Played})
			}
		})
	}
	playing.Wait()
	w.endLinkFaults()
	close(done)
	restarting.Wait()
	for _, outage := range w.restarter.settled() {
		r.canary.upSince = outage.At.To
	}
}

// prepare opens the sandboxes and waits for the subject. A scenario whose sandbox fails gets no player.
func (w *wave) prepare(ctx context.Context, members []entrant) []*player {
	players := make([]*player, len(members))
	var opening sync.WaitGroup
	var taken atomic.Int64
	for range min(openersAtOnce, len(members)) {
		opening.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(members)); i = taken.Add(1) - 1 {
				players[i] = w.open(ctx, members[i])
			}
		})
	}
	opening.Wait()

	w.renewSubject(ctx)
	w.resetProbes()
	w.canary.check(ctx)
	if w.info.Virtual && slices.ContainsFunc(members, func(e entrant) bool { return e.load.failed > 0 }) {
		// After a start a subject may wait for failed nodes. Here it costs nothing to let that pass, so that it excuses no lateness.
		_ = sleep.Until(ctx, w.canary.upSince.Add(judge.RecoveryWaitFor(w.info.NodeGracePeriod).To+10*time.Second))
	}
	w.recorder.catchUp(ctx, time.Now())
	if w.canary.ignored == nil {
		w.resetProbes() // what is past matters only if it may be why the canary was ignored
	}
	return players
}

func (w *wave) open(ctx context.Context, member entrant) *player {
	sandbox, err := w.target.Open(ctx, member.load.nodes+member.spareNodes(w.info))
	if err != nil {
		member.History.Doubts = []string{"making its namespace and nodes: " + err.Error()}
		return nil
	}
	return newPlayer(w, member, sandbox)
}

func (r *Runner) resetProbes() {
	r.recorder.pods.reset()
	r.recorder.nodes.reset()
}
