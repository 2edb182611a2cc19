# This cluster has a CPU head node, and spot GPU workers that start when a job needs them.
# It has never run on AWS. It needs the stack in deploy/aws.yaml; docs/operations.md has the steps.
cluster_name: ecre
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

# The launch template brings the image and the security group. Without our own security group and
# instance profile, Ray would open SSH to the world, and give the head full access to EC2 and S3.
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # The head runs each job's main process, and no model.
    node_config:
      InstanceType: m6i.2xlarge
      LaunchTemplate: {LaunchTemplateName: ecre, Version: $Latest}
      IamInstanceProfile: {Name: ecre-head}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      LaunchTemplate: {LaunchTemplateName: ecre, Version: $Latest}
      IamInstanceProfile: {Name: ecre-worker}

file_mounts:
  ~/ecre: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=300 update && sudo apt-get -o DPkg::Lock::Timeout=300 install --yes python3-venv
  - python3 -m venv ~/venv && ~/venv/bin/pip install --constraint ~/ecre/constraints.txt ~/ecre boto3
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
  - ~/ecre/deploy/monitoring.sh

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
