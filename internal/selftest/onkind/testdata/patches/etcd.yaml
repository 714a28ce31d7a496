spec:
  containers:
    - {name: etcd, livenessProbe: null, readinessProbe: null, env: [{name: GOGC, value: "400"}]}
