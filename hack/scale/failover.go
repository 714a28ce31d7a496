package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	failoverNodes, failoverPodsPerNode = 50, 20

	leaseDuration = 2 * time.Second
	// reign is how long each leader lives. It exceeds failoverSlack, so that each must clear the backlog it finds.
	reign         = 2 * time.Second
	failoverSlack = 1500 * time.Millisecond
	// takeoverLimit keeps a subject from excusing its lateness by making the outage long.
	takeoverLimit = 2 * leaseDuration
)

// failover kills the leader of two replicas again and again, and the API server once, while countdowns run out.
func failover(ctx context.Context, args []string) error {
	var s setup
	flags := flag.NewFlagSet("failover", flag.ContinueOnError)
	kills := flags.Int("kills", 20, "how often to kill the leader")
	if err := s.parse(flags, args); err != nil {
		return err
	}
	if *kills < 1 {
		return errors.New("-kills must be 1 or more")
	}
	c, err := startCluster(ctx, s.version)
	if err != nil {
		return err
	}
	defer c.close()

	// Deadlines fall evenly over about as long as the killing takes.
	const pods = failoverNodes * failoverPodsPerNode
	length := time.Duration(*kills)*(reign+leaseDuration*5/4) + 10*time.Second
	evenly := func(pod int) int64 { return 2 + int64(pod)*int64(length.Seconds())/pods }
	if err := c.populate(ctx, failoverNodes, failoverPodsPerNode, evenly); err != nil {
		return err
	}
	pair, err := c.startReplicas(ctx, s)
	if err != nil {
		return err
	}

	// Every other node's taint comes with timeAdded. The rest depend on the controller's stamp.
	nodes := nodeRange(0, failoverNodes)
	for i := range nodes {
		taint := noExecute(drainKey)
		if i%2 == 0 {
			taint.TimeAdded = new(metav1.Now())
		}
		if err := c.setTaints(ctx, nodes[i:i+1], taint); err != nil {
			return err
		}
	}
	outages, slowest, err := c.disturb(ctx, pair, *kills)
	if err != nil {
		return err
	}
	if err := c.awaitEvictions(ctx, nodes, length); err != nil {
		return err
	}

	var verdicts judgement
	c.record.judge(&verdicts, trial{nodes: nodes, slack: failoverSlack, outages: outages})
	fmt.Printf("Kubernetes %s, %d countdowns, %d kills of the leader, 1 restart of the API server, a lease of %s\n",
		c.Info().KubernetesVersion, pods, *kills, leaseDuration)
	return printGoals(append(slipGoals(c.record.evictions(nodes), outages), verdicts.goal("reference"),
		goalf(slowest <= takeoverLimit, "the slowest takeover took %.2f s, at most %s", slowest.Seconds(), takeoverLimit)))
}

// disturb returns the spans with no leader, and the longest wait for one while the API server was up.
func (c *cluster) disturb(ctx context.Context, pair *replicas, kills int) (outages []span, slowest time.Duration, err error) {
	for round := range kills + 1 {
		if err := sleep.For(ctx, reign); err != nil {
			return nil, 0, err
		}
		leader, err := pair.awaitLeader(ctx)
		if err != nil {
			return nil, 0, err
		}
		began := time.Now()
		if round == kills/2 {
			progress("restarting the API server")
			err = c.RestartAPIServer(ctx)
		} else {
			progress("killing replica %d", leader)
			err = pair.restart(leader)
		}
		if err != nil {
			return nil, 0, err
		}
		possible := time.Now()
		if _, err := pair.awaitLeader(ctx); err != nil {
			return nil, 0, err
		}
		outages, slowest = append(outages, span{From: began, To: time.Now()}), max(slowest, time.Since(possible))
	}
	return outages, slowest, nil
}

// slipGoals is stricter than the oracle, which lets a restart begin an unstamped taint's countdown again.
func slipGoals(evictions []eviction, outages []span) []goal {
	var earliest, worst, worstBeyond, longest time.Duration
	interrupted := 0
	for _, e := range evictions {
		free := e.due
		for _, outage := range outages {
			longest = max(longest, outage.To.Sub(outage.From))
			if outage.From.Before(e.due.Add(failoverSlack)) && outage.From.Before(e.at) && outage.To.After(free) {
				free = outage.To
			}
		}
		if free.After(e.due) {
			interrupted++
		}
		earliest, worst, worstBeyond = min(earliest, e.lateness()), max(worst, e.lateness()), max(worstBeyond, e.at.Sub(free))
	}
	return []goal{
		goalf(interrupted > 0, "%d of %d deadlines met an outage; the longest outage took %.2f s", interrupted, len(evictions), longest.Seconds()),
		goalf(earliest > -time.Second, "the earliest eviction was %.2f s early, under the 1 s that a timestamp drops", -earliest.Seconds()),
		goalf(worstBeyond <= failoverSlack, "the latest was %.2f s late; none came more than %.2f s after its deadline or outage, at most %s",
			worst.Seconds(), worstBeyond.Seconds(), failoverSlack),
	}
}
