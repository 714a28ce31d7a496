#!/bin/sh
# It needs only kubectl, 1.24 or later. It uses the current context, which should be a test cluster, such as one from kind.
# It taints only Nodes of its own, on which nothing can run, and removes all that it made.
# The exit status is 1 if a pod's fate was wrong, 0 if none was, and 2 if a step could not be played.
set -eu
ns=evictcheck-$$
work=$(mktemp -d)
helpers= wrong= start=

finish() {
	trap - EXIT
	kill $helpers 2>/dev/null || :
	kubectl delete @KINDS@ --selector "evictcheck.io/export=$ns" --wait=false >/dev/null || :
	kubectl delete pods --all --namespace "$ns" --force --grace-period=0 >/dev/null 2>&1 || :
	rm -rf "$work"
	exit "${wrong:-2}"
}
trap finish EXIT INT TERM

k() { kubectl --namespace "$ns" "$@" >/dev/null; }
now() { if [ -n "$start" ]; then echo $(($(date +%s) - start)); else echo 0; fi; }
say() { echo "$(now)s: $*"; }
stamp() { date -u -d "@$((start + $1))" +%FT%TZ 2>/dev/null || date -u -r $((start + $1)) +%FT%TZ; }

# at waits for a step's time. Steps that took too long would make a right fate look wrong.
at() {
	[ "$(now)" -le $((planned + 2)) ] || { say "the steps of ${planned}s ended too late; try a quieter machine" >&2 && exit 2; }
	while [ "$(now)" -lt "$1" ]; do sleep 0.1; done
	planned=$1
}

# No kubelet reports for these Nodes, so the script does.
report_ready() {
	while :; do
		for node in $(kubectl get nodes --selector "evictcheck.io/export=$ns" --output name); do
			k patch "$node" --subresource status --patch \
				"{\"status\":{\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\",\"lastHeartbeatTime\":\"$(date -u +%FT%TZ)\"}]}}" || :
		done
		sleep 5 >/dev/null 2>&1
	done
}

# Each pod that goes leaves a file with the time.
watch_pods() {
	mkfifo "$work/.events"
	kubectl get pods --namespace "$ns" --watch --output-watch-events \
		--output 'jsonpath={.type} {.object.metadata.annotations.pod} {.object.metadata.deletionTimestamp}{"\n"}' >"$work/.events" &
	helpers="$helpers $!" watcher=$!
	while read -r event pod deleted; do
		if { [ "$event" = DELETED ] || [ -n "$deleted" ]; } && [ ! -e "$work/$pod" ]; then
			now >"$work/$pod"
			say "pod $pod is evicted"
		fi
	done <"$work/.events" &
	helpers="$helpers $!"
}

# remove LABEL deletes a pod as a user would, which is no eviction.
remove() {
	[ -e "$work/$1" ] || echo kept >"$work/$1"
	k delete pod "${1%#*}" --force --grace-period=0 --ignore-not-found 2>/dev/null
}

# unless_gone LABEL ARGS runs kubectl, which may fail only if the pod has gone.
unless_gone() {
	pod=$1 && shift
	[ -e "$work/$pod" ] || k "$@" || [ -e "$work/$pod" ]
}

begin() {
	start=$(($(date +%s) + 2)) planned=0
	report_ready &
	helpers="$helpers $!"
	watch_pods
}

end() {
	at "$1"
	kill -0 "$watcher" # Had the watch ended, an eviction might have gone unseen.
	wrong=0
}

# expect LABEL RULE FATE... takes each fate that is right, as "kept" or FROM:TO in seconds.
expect() {
	pod=$1 rule=$2 && shift 2
	went=$(cat "$work/$pod" 2>/dev/null || echo kept)
	verdict=WRONG
	for fate; do
		case $went,$fate in
		kept,kept) verdict=right ;;
		kept,* | *,kept) ;;
		*) [ "$went" -lt "${fate%:*}" ] || [ "$went" -gt "${fate#*:}" ] || verdict=right ;;
		esac
	done
	[ $verdict = right ] || wrong=1
	[ "$went" = kept ] || went="evicted at ${went}s"
	echo "$verdict: pod $pod was $went; expected: $rule"
}

# expect_idle RULE is for a DeviceTaintRule that has no pod left to evict.
expect_idle() {
	said=$(kubectl get devicetaintrule "$ns.$1" --output 'jsonpath={.status.conditions[?(@.type=="EvictionInProgress")].status}') || { wrong=2 && exit; }
	verdict=right
	[ "$said" = False ] || verdict=WRONG wrong=1
	echo "$verdict: EvictionInProgress of rule $1 is ${said:-unset}; expected: False"
}
