#!/usr/bin/env bash
# Runs internal/selftest/onkind: on this machine's engine if that can run kind, or else in a guest.
# Arguments go to the test binary, and STRETCH to --stretch. Reports, and the nodes' logs of a run that failed, go to reports/kind.
set -euo pipefail
# However make ends, this script does, and so does the one that it becomes.
tied=(env)
[[ $(uname) != Linux ]] || tied=(setpriv --pdeathsig TERM)
[[ ${TIED_TO_MAKE:-} ]] || TIED_TO_MAKE=1 exec "${tied[@]}" "$0" "$@"
cd "$(dirname "$0")/../.."
# shellcheck source=hack/kind/debian.sh
source hack/kind/debian.sh
export CGO_ENABLED=0 GOWORK=off
stage=$PWD/bin/kind reports=$PWD/reports/kind
sonobuoy=github.com/vmware-tanzu/sonobuoy@v0.57.5

if refusal=$(docker run --rm --privileged --network none --entrypoint true evictcheck-node:dbus 2>&1); then
	export EVICTCHECK_TEST_KIND=native
	say "this engine can run kind, so the whole catalog is played on it"
else
	export EVICTCHECK_TEST_KIND=guest
	say "this engine cannot run kind, so a shorter set is played in an emulated guest, for over an hour. The engine said: ${refusal%%$'\n'*}"
fi

say "building the test, Sonobuoy and the images"
rm -rf "$stage" "$reports"
mkdir -p "$stage/bin" "$reports"
cp -r reference/deploy sonobuoy/plugin.yaml internal/selftest/onkind/testdata "$stage"
cp bin/evictcheck "$stage/bin"
go test -c -o "$stage/bin/test" ./internal/selftest/onkind
sources=$(go mod download -json $sonobuoy | sed -n 's/.*"Dir": "\(.*\)".*/\1/p')
go build -C "$sources" -buildvcs=false -ldflags='-s -w' -o "$stage/bin/sonobuoy"
GOOS=linux go build -C "$sources" -buildvcs=false -ldflags='-s -w' -o "$stage/sonobuoy"
tar -C "$stage" -c sonobuoy | docker import - evictcheck-sonobuoy-itself:kind >/dev/null
hack/images.sh kind
docker save --output "$stage/images.tar" evictcheck-{controller,sonobuoy,sonobuoy-itself}:kind

say "taking the verdicts on envtest"
(cd "$stage" && exec "${tied[@]}" bin/test -test.run '^TestEnvtest$' &>"$reports/envtest.log") || die "That failed: see $reports/envtest.log."

test=(bin/test -test.v -test.timeout 3h -test.skip '^Test(Envtest|TheShortSet.*)$' "$@")
if [[ $EVICTCHECK_TEST_KIND == native ]]; then
	cd "$stage" && ln -s "$reports" reports && exec "${test[@]}"
fi
docker save --output "$stage/node.tar" evictcheck-node:dbus
exec hack/kind/guest.sh "$stage" "$reports" \
	"docker load --input node.tar && EVICTCHECK_TEST_KIND=guest STRETCH=$(printf %q "${STRETCH:-6}") $(printf '%q ' "${test[@]}")"
