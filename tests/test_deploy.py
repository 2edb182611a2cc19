"""cluster.yaml and deploy/, as far as they can be checked with no cloud."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import ray
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.dashboard.modules.metrics.templates import PROMETHEUS_YML_TEMPLATE

from ray_jobs.config import resolve, user_layers
from ray_jobs.extraction.config import ExtractSettings

DEPLOY = Path(__file__).parents[1] / "deploy"


@pytest.fixture
def cluster():
    """With Ray's defaults filled in."""
    return prepare_config(yaml.safe_load(DEPLOY.with_name("cluster.yaml").read_text()))


def stack(kind):
    resources = yaml.load((DEPLOY / "aws.yaml").read_text(), yaml.BaseLoader)["Resources"]
    return [part["Properties"] for part in resources.values() if part["Type"] == f"AWS::{kind}"]


def test_ray_accepts_the_cluster_and_its_gpus_are_spot_and_scale_from_zero(cluster):
    validate_config(cluster)
    nodes = cluster["available_node_types"]
    assert nodes.pop(cluster["head_node_type"])["resources"] == {"CPU": 0}
    [workers] = nodes.values()
    market = workers["node_config"]["InstanceMarketOptions"]["MarketType"]
    assert (workers["min_workers"], workers["resources"]["GPU"], market) == (0, 1, "spot")
    compute = resolve(ExtractSettings, user_layers(str(DEPLOY / "extract.yaml"), [], {})).compute
    assert (compute.device, compute.workers) == ("gpu", cluster["max_workers"])


def test_no_node_falls_back_on_rays_open_port_or_its_wide_role(cluster):
    [template], [group] = stack("EC2::LaunchTemplate"), stack("EC2::SecurityGroup")
    profiles = {profile["InstanceProfileName"] for profile in stack("IAM::InstanceProfile")}
    for node in (node["node_config"] for node in cluster["available_node_types"].values()):
        assert node["LaunchTemplate"]["LaunchTemplateName"] == template["LaunchTemplateName"]
        assert node["IamInstanceProfile"]["Name"] in profiles
    assert template["LaunchTemplateData"]["SecurityGroupIds"] == ["Nodes.GroupId"]
    assert [rule["CidrIp"] for rule in group["SecurityGroupIngress"]] == ["${OperatorAddress}/32"]
    assert "0.0.0.0" not in str(cluster)
    assert not re.search(r"\b(s3|ec2|iam):\w*\*", (DEPLOY / "aws.yaml").read_text())


def test_kuberay_runs_the_command_of_the_nightly_script():
    job = yaml.safe_load((DEPLOY / "kuberay.yaml").read_text())["spec"]["jobTemplate"]
    script = (DEPLOY / "nightly.sh").read_text().replace("\\\n", "").replace("$BUCKET", "my-bucket")
    assert shlex.split(job["entrypoint"]) == shlex.split(re.search("ecre extract.*", script)[0])
    assert job["rayClusterSpec"]["rayVersion"] == ray.__version__


def test_prometheus_is_given_the_clusters_token(tmp_path):
    metrics = tmp_path / "ray/session_latest/metrics"
    for folder in ("grafana/dashboards", "prometheus"):
        (metrics / folder).mkdir(parents=True)
    (metrics / "prometheus/prometheus.yml").write_text(PROMETHEUS_YML_TEMPLATE)
    (tmp_path / "docker").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "docker").chmod(0o755)
    places = {"HOME": tmp_path, "RAY_TMPDIR": tmp_path, "PATH": f"{tmp_path}:{os.defpath}"}
    calls = subprocess.check_output([DEPLOY / "monitoring.sh"], env=places, text=True)

    settings = Path(re.search(r"--config.file=(\S+)", calls)[1])
    [job] = yaml.safe_load(settings.read_text())["scrape_configs"]
    assert f"{tmp_path}/.ray/auth_token:{job['authorization']['credentials_file']}:ro" in calls
