// Scale measures and stresses "evictcheck controller" on a real control plane.
//
//	scale bench    -evictcheck PATH   beside kube-controller-manager
//	scale failover -evictcheck PATH   two replicas, killed again and again
//	scale soak     -evictcheck PATH   two replicas on a rough link
//	scale deployed PROGRAM [ARG ...]  runs PROGRAM with only the shipped RBAC
//
// It exits 1 if a goal is missed. bench reads /proc, so it needs Linux.
//
// In bench each node has 30 pods, and there are no kubelets. The subjects take turns on nodes of their own, at 200
// requests a second, and the oracle judges every pod. Lateness counts from the taint's request plus the toleration.
// With spread deadlines the 99th percentile is one unlucky second, so each second's worst lateness counts as a trial,
// and means within 3.5 standard errors are a tie.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 0 {
		switch args[0] {
		case "bench":
			return bench(ctx, args[1:])
		case "failover":
			return failover(ctx, args[1:])
		case "soak":
			return soak(ctx, args[1:])
		case "deployed":
			return deployed(ctx, args[1:])
		}
	}
	return errors.New("usage: scale bench|failover|soak -evictcheck PATH, or scale deployed PROGRAM [ARG ...]")
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// goal is a claim that a run makes or misses.
type goal struct {
	met  bool
	text string
}

func goalf(met bool, format string, args ...any) goal { return goal{met, fmt.Sprintf(format, args...)} }

func printGoals(goals []goal) error {
	var err error
	for _, g := range goals {
		mark := "met   "
		if !g.met {
			mark, err = "MISSED", errors.New("a goal was missed")
		}
		fmt.Println(mark, g.text)
	}
	return err
}
