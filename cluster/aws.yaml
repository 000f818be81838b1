# An autoscaling cluster on EC2: a small on-demand head, and spot workers that come and go with the work.
#
#   ray get-auth-token --generate
#   printf 'export OPENAI_API_KEY=%s\n' "$OPENAI_API_KEY" > ~/.toqb-secrets && chmod 600 ~/.toqb-secrets
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml          # a tunnel to 127.0.0.1:8265, where `toqb submit` looks
#   toqb submit RUN.yaml --workers 16 …     # workers that find no CPU are what adds nodes
cluster_name: toqb
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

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
      # Both node types need a profile that can read the input and write the output.
      IamInstanceProfile: {Name: toqb-head}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 4}
    node_config:
      InstanceType: c7i.xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: toqb-worker}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}]

# Secrets reach the nodes over SSH, and Ray's processes inherit them. They never pass through the Jobs API.
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/.toqb-secrets: ~/.toqb-secrets

head_start_ray_commands:
  - ray stop
  - . ~/.toqb-secrets && ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --metrics-export-port=8080
worker_start_ray_commands:
  - ray stop
  - . ~/.toqb-secrets && ray start --address=$RAY_HEAD_IP:6379
