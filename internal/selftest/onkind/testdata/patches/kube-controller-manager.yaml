spec:
  containers:
    - {name: kube-controller-manager, livenessProbe: null, readinessProbe: null, env: [{name: GOGC, value: "400"}]}
