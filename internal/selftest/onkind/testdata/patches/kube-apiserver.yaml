spec:
  containers:
    - {name: kube-apiserver, livenessProbe: null, readinessProbe: null, env: [{name: GOGC, value: "400"}]}
