# This starts a RayJob each night, with a cluster of its own. It has never run on Kubernetes.
# Replace my-bucket and REGISTRY, and give the service account `ecre` access to the bucket.
# RayCronJob needs KubeRay 1.6, with its feature gate on. For a single run, use `jobTemplate` as
# the `spec` of a RayJob.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: ecre-extract
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    entrypoint: >-
      ecre extract s3://my-bucket/corpus s3://my-bucket/output
      --model s3://my-bucket/models/emotion-cause --model s3://my-bucket/models/relations
      --config s3://my-bucket/config/extract.yaml
    backoffLimit: 0  # A failed job is not retried. The next night's job does what is left.
    activeDeadlineSeconds: 82800
    shutdownAfterJobFinishes: true
    rayClusterSpec:
      rayVersion: "2.61.0"
      authOptions: {mode: token}
      enableInTreeAutoscaling: true
      headGroupSpec:
        rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
        template:
          spec:
            serviceAccountName: ecre
            containers:
              - name: head
                image: REGISTRY/ecre
                resources:
                  limits: {cpu: 4, memory: 16Gi}
      workerGroupSpecs:
        - groupName: gpu
          replicas: 0
          minReplicas: 0
          maxReplicas: 8
          rayStartParams: {}
          template:
            spec:
              serviceAccountName: ecre
              tolerations: [{key: nvidia.com/gpu, operator: Exists}]
              containers:
                - name: worker
                  image: REGISTRY/ecre
                  resources:
                    limits: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1}
