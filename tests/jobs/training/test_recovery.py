"""What ecre adds to Ray Train's recovery, with no Ray started."""

import pytest

from ray_jobs.errors import RunFailed, StorageFailed
from ray_jobs.io.storage import Location
from ray_jobs.training.trainer import StopHopelessRun
from ray_jobs.training.workspace import Workspace


def test_a_run_outlives_any_number_of_failures_between_checkpoints_but_not_four_in_a_row():
    callback, lost = StopHopelessRun(), {0: RuntimeError("the worker was lost")}
    for checkpoint in ["first", "second", None]:
        for _ in range(3):
            callback.after_exception(None, lost)
        callback.after_report(None, [], checkpoint)
    with pytest.raises(RunFailed, match="4 times in a row"):
        callback.after_exception(None, lost)


@pytest.mark.parametrize(
    "error", [FloatingPointError("overflow"), MemoryError(), StorageFailed.disk_full()]
)
def test_an_error_that_would_recur_ends_the_run_at_once(error):
    with pytest.raises(RunFailed):
        StopHopelessRun().after_exception(None, {0: RuntimeError("a peer was lost"), 1: error})


def test_rays_list_of_checkpoints_is_whole_at_every_moment(tmp_path):
    file = tmp_path / "list.json"
    file.write_text("old")
    with Workspace(Location.parse(tmp_path / "m")).filesystem.open_output_stream(str(file)) as out:
        out.write(b"new")
        assert file.read_text() == "old"
    assert file.read_text() == "new"
