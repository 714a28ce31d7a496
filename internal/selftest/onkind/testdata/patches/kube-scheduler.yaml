spec:
  containers:
    - {name: kube-scheduler, livenessProbe: null, readinessProbe: null, env: [{name: GOGC, value: "400"}]}
