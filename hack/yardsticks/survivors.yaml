# The mutants of Kubernetes 1.37.2's taint evictor that generated scenarios may miss under the core profile.
# The reasons are model-labelled: a model read each change beside docs/rule.md.
# A name is the function, the operator, and which of its uses in that function is meant.
# "harmless" changes nothing that the rule covers. A "gap" does, and counts against the fuzzer.

- harmless: Only what is logged changes, or whether an event is sent.
  mutants:
    - String/CONDITIONALS_NEGATION/1
    - String/REMOVAL/1
    - deletePodHandler/CONDITIONALS_NEGATION/1
    - handlePodUpdate/REMOVAL/3
    - handleNodeUpdate/REMOVAL/5
    - createWorker/CONDITIONALS_NEGATION/1
    - CancelWork/REMOVAL/4

- harmless: Nothing in Kubernetes calls this function, outside its tests.
  mutants:
    - UpdateWork/CONDITIONALS_NEGATION/1
    - UpdateWork/CONDITIONALS_NEGATION/2
    - UpdateWork/REMOVAL/1
    - UpdateWork/REMOVAL/2
    - UpdateWork/REMOVAL/4
    - UpdateWork/REMOVAL/6
    - UpdateWork/REMOVAL/8
    - UpdateWork/REMOVAL/10

- harmless: The branch handles an error that an informer does not give, or an object of a type that it does not hold.
  mutants:
    - New/INVERT_LOOPCTRL/1
    - New/REMOVAL/2
    - New/REMOVAL/3
    - New/REMOVAL/10
    - New/REMOVAL/13
    - New/REMOVAL/15
    - New/REMOVAL/23
    - handlePodUpdate/REMOVAL/5
    - handleNodeUpdate/REMOVAL/7
    - handleNodeUpdate/REMOVAL/16

- harmless: The branch is for a node with no taints, which both callers have dealt with already.
  mutants: [getMinTolerationTime/REMOVAL/1, processPodOnNode/REMOVAL/1]

- harmless: The least toleration comes out the same, whichever branch takes a zero or a tie.
  mutants: [getMinTolerationTime/CONDITIONALS_BOUNDARY/1, getMinTolerationTime/CONDITIONALS_BOUNDARY/2]

- harmless: The largest int64 of seconds overflows to minus one second, and any negative time means never.
  mutants: [getMinTolerationTime/REMOVAL/4]

- harmless: A shortcut is lost, and the long way does nothing either for an unbound pod or an empty node.
  mutants: [handlePodUpdate/REMOVAL/8, handleNodeUpdate/REMOVAL/17]

- harmless: There is one more try, or no pause between tries. The waiver of retry allows giving up at any refusal.
  mutants: [deletePodHandler/CONDITIONALS_BOUNDARY/1, deletePodHandler/ARITHMETIC_BASE/2, deletePodHandler/REMOVAL/8]

- harmless: After a failed read the pod has no name, so the patch fails in its place and the try ends as before.
  mutants: [addConditionAndDeletePod/REMOVAL/1]

- harmless: Updates that change nothing are looked at too, and a second look keeps the countdown that is running.
  mutants: [PodUpdated/REMOVAL/4, PodUpdated/REMOVAL/9, NodeUpdated/CONDITIONALS_NEGATION/4, NodeUpdated/REMOVAL/5]

- harmless: A timer is cancelled twice over, by a flag and by stopping it. One alone differs only at the deadline's very instant.
  mutants: [createWorker/REMOVAL/2, Cancel/REMOVAL/1, Cancel/REMOVAL/2]

- harmless: An eviction that is due now goes through a timer of no length.
  mutants: [createWorker/CONDITIONALS_BOUNDARY/1]

- harmless: One more pair of channels is made, and never used.
  mutants: [Run/CONDITIONALS_BOUNDARY/1]

- harmless: One worker gets every node. Workers send no requests, so that makes nothing late.
  mutants: [hash/REMOVAL/1]

- harmless: The handler only logs a panic and raises it again.
  mutants: [Run/REMOVAL/1]

- harmless: This tidies up once the context is done. By then no request can be sent, and the goroutines end without it.
  mutants:
    - Run/REMOVAL/6
    - Run/REMOVAL/11
    - Run/REMOVAL/12
    - Run/REMOVAL/13
    - Run/REMOVAL/17
    - Run/REMOVAL/18
    - Run/REMOVAL/19
    - Run/REMOVAL/21
    - Run/REMOVAL/22
    - Run/REMOVAL/23
    - CancelAndWait/REMOVAL/1
    - CancelAndWait/REMOVAL/4
    - CancelAndWait/REMOVAL/5

- harmless: It differs, besides needless second looks, only for a pod with no tolerations. Admission leaves no such pod.
  mutants: [PodUpdated/CONDITIONALS_NEGATION/3, PodUpdated/CONDITIONALS_NEGATION/4, PodUpdated/REMOVAL/8]

- harmless: A deleted node's taints are remembered until it is seen again, and the rule allows anything on a deleted node.
  mutants: [New/REMOVAL/21, NodeUpdated/REMOVAL/1, handleNodeUpdate/REMOVAL/4]

- harmless: An eviction that is due now may be started twice, at the same instant.
  mutants: [processPodOnNode/REMOVAL/5, createWorker/REMOVAL/5]

- harmless: >-
    A timer that was set at this very instant, or with an overflow, is kept. The waivers of toleration-update,
    taint-change, pod-identity and overflow allow the old deadline.
  mutants: [processPodOnNode/REMOVAL/11]

- harmless: >-
    A countdown that begins during an immediate eviction is armed, where Kubernetes drops it. It then cannot be
    cancelled, which the waiver of replaced-timer allows.
  mutants: [AddWork/REMOVAL/4]

- harmless: >-
    After a delete that succeeded, the name is deleted again for up to 40 ms, as Kubernetes does after one that failed.
    The waiver of pod-identity allows hitting the next pod of that name.
  mutants: [deletePodHandler/CONDITIONALS_NEGATION/3, deletePodHandler/INVERT_LOOPCTRL/1, deletePodHandler/REMOVAL/7]

- gap: >-
    A pod that vanishes during a broken watch keeps its timer. To see that, its name must be used again after
    the new list and before the old deadline.
  mutants: [New/REMOVAL/11]

- gap: >-
    A pod is handled by another worker than its node's. That goes wrong only if one worker stalls between two
    statements, which no step can bring about.
  mutants: [PodUpdated/REMOVAL/3, handlePodUpdate/REMOVAL/6]
