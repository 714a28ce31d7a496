# Sonobuoy adds the results volume, SONOBUOY_RESULTS_DIR and SONOBUOY_PROGRESS_PORT.
sonobuoy-config:
  driver: Job
  plugin-name: evictcheck
  result-format: junit
  result-files: [junit.xml, trouble.xml]
  description: Checks that pods are evicted when their tolerations say, and only then.
spec:
  name: plugin
  # Build it with the Dockerfile here, and push it where the cluster can pull it.
  image: evictcheck:latest
  imagePullPolicy: IfNotPresent
  command: [/evictcheck, sonobuoy, --target=cluster]
  # Any flag of `evictcheck run` for the cluster target may follow.
  args: ["--profile=$(PROFILE)", "--focus=$(FOCUS)", "--skip=$(SKIP)", "--accept=$(ACCEPT)", "--stretch=$(STRETCH)"]
  env:
    - {name: PROFILE, value: core}
    - {name: FOCUS, value: ""}
    - {name: SKIP, value: ""}
    - {name: ACCEPT, value: ""}
    - {name: STRETCH, value: "1"}
    # The program needs one writable folder to start, and the root file system is read-only.
    - {name: TMPDIR, value: /dev/shm}
  resources:
    # A starved harness gives inconclusive verdicts.
    requests: {cpu: 500m, memory: 128Mi}
  securityContext:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
