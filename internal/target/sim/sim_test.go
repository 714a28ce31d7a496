package sim_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, controller sim.Controller) *sim.Target {
	target := sim.New(t.Context(), sim.Options{Controller: controller})
	must(t, target.Start(t.Context()))
	return target
}

func TestEveryStepIsPlayed(t *testing.T) {
	for _, action := range scenario.Actions() {
		parts := sim.PartsFor([]scenario.Scenario{{Steps: []scenario.Step{{Action: action}}}}, true)
		if reason := sim.New(t.Context(), sim.Options{Parts: parts, Devices: true}).Unsupported(action); reason != "" {
			t.Error(reason)
		}
	}
}

func TestStopIsAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lastWords := make(chan error, 2)
		target := start(t, func(ctx context.Context, cfg *rest.Config) error {
			nodes := kubernetes.NewForConfigOrDie(cfg).CoreV1().Nodes()
			if _, err := nodes.List(ctx, metav1.ListOptions{}); err != nil {
				t.Errorf("while alive: %v", err)
			}
			<-ctx.Done()
			time.Sleep(time.Second) // By now its successor is running.
			_, err := nodes.List(context.Background(), metav1.ListOptions{})
			lastWords <- err
			return err
		})
		synctest.Wait()
		must(t, target.Subject().Stop(t.Context()))
		must(t, target.Subject().Start(t.Context()))
		if err := <-lastWords; err == nil {
			t.Error("a killed controller reached the API")
		}
		synctest.Wait()
		if len(target.Subject().Crashed()) > 0 || target.Running() != 1 {
			t.Error("the end of a killed controller touched its successor")
		}
		must(t, target.Close(t.Context()))
		<-lastWords
	})
}

func TestAControllerKilledAsItStartsWritesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := make(chan error, 1)
		closing := make(chan struct{})
		target := start(t, func(ctx context.Context, cfg *rest.Config) error {
			<-closing
			time.Sleep(time.Millisecond)
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "late"}}
			_, err := kubernetes.NewForConfigOrDie(cfg).CoreV1().Nodes().Create(context.WithoutCancel(ctx), node, metav1.CreateOptions{})
			written <- err
			<-ctx.Done()
			return nil
		})
		close(closing)
		must(t, target.Close(t.Context()))
		if synctest.Wait(); <-written == nil || target.Running() != 0 {
			t.Errorf("it wrote after its death, or %d still run", target.Running())
		}
	})
}

func TestKubelet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		target := start(t, func(ctx context.Context, _ *rest.Config) error { <-ctx.Done(); return nil })
		sandbox, err := target.Open(ctx, 1)
		must(t, err)
		pods, nodes := target.Client().CoreV1().Pods(sandbox.Namespace()), target.Client().CoreV1().Nodes()
		defer target.Close(ctx)
		create := func(name string, annotated ...string) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: sandbox.Nodes()[0]}}
			for _, key := range annotated {
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, "true")
			}
			sandbox.Shape(&pod.ObjectMeta, &pod.Spec)
			_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
			must(t, err)
		}
		want := func(name, state string) {
			t.Helper()
			got := "gone"
			if pod, err := pods.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				got = string(pod.Status.Phase) + pod.Status.Reason
			}
			if got != state {
				t.Errorf("%s is %s, want %s", name, got, state)
			}
		}

		create("early")
		create("done")
		synctest.Wait()
		node, err := nodes.Get(ctx, sandbox.Nodes()[0], metav1.GetOptions{})
		must(t, err)
		node.Spec.Taints = []corev1.Taint{{Key: "drain", Effect: corev1.TaintEffectNoExecute}}
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		must(t, err)
		synctest.Wait()
		create("late")
		create("static", corev1.MirrorPodAnnotationKey)
		want("early", "Pending")
		time.Sleep(time.Second)
		want("early", "Running")
		want("late", "FailedTaintToleration")
		want("static", "Running")

		must(t, sandbox.FinishPod(ctx, "done", corev1.PodSucceeded))
		must(t, pods.Delete(ctx, "early", metav1.DeleteOptions{}))
		want("early", "Running")
		time.Sleep(time.Second)
		want("early", "gone")
		want("done", "Succeeded")

		must(t, sandbox.Close(ctx))
		want("done", "gone")
		if _, err := nodes.Get(ctx, node.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("the node after Close: %v", err)
		}
	})
}
