# An autoscaling cluster on EC2: a small on-demand head, and spot workers that come and go with the work.
#
#   cluster/iam/create.sh                   # once, with your bucket in cluster/iam/node.json
#   ray get-auth-token --generate
#   printf 'export OPENAI_API_KEY=%s\n' "$OPENAI_API_KEY" > ~/.toqb-secrets && chmod 600 ~/.toqb-secrets
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml          # a tunnel to 127.0.0.1:8265, where `toqb submit` looks
#   toqb submit RUN.yaml --workers 16 …     # workers that find no CPU are what adds nodes
cluster_name: toqb  # cluster/iam/head.json lets the head launch and end nodes of this name alone
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # the head has no right to stop or start a node

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311
  container_name: ray

head_node_type: head
available_node_types:
  head:
    # The driver and the limiter run here. With no CPU on offer, no worker does.
    resources: {CPU: 0}
    node_config:
      InstanceType: m7i.xlarge
      # With a profile named here, Ray makes no role of its own. This one must let the head launch the workers.
      IamInstanceProfile: {Name: toqb-head}
      # Ray's own size for its default image. A volume smaller than the image is refused.
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 4}
    node_config:
      InstanceType: c7i.xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: toqb-worker}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]

# Secrets reach the nodes over SSH, and Ray's processes inherit them. They never pass through the Jobs API.
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/.toqb-secrets: ~/.toqb-secrets

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; . ~/.toqb-secrets && ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --metrics-export-port=8080
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; . ~/.toqb-secrets && ray start --address=$RAY_HEAD_IP:6379
