# One run on Kubernetes with KubeRay 1.5.1 or later, which `authOptions` needs.
# Build the image from cluster/Dockerfile, put its name below, and:
#
#   kubectl create secret generic toqb --from-literal=OPENAI_API_KEY=… \
#       --from-literal=AWS_ACCESS_KEY_ID=… --from-literal=AWS_SECRET_ACCESS_KEY=…
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: toqb
spec:
  # Anyone with access to the cluster's API can read the entrypoint, so it holds no secret.
  entrypoint: >-
    toqb run /app/configs/runs/paper.yaml --address auto --workers 8 --model gpt-4o-mini
    --input s3://my-bucket/corpora --output s3://my-bucket/toqb
  # Each retry is a new cluster, which continues from the journal.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: toqb-ray:0.2.0
              envFrom:
                - secretRef: {name: toqb}
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: toqb-ray:0.2.0
                envFrom:
                  - secretRef: {name: toqb}
                resources:
                  requests: {cpu: "4", memory: 4Gi}
                  limits: {cpu: "4", memory: 4Gi}
