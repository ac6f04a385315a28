import csv
import json
import resource
import signal
import subprocess
import sys

import PIL.Image
import psutil
import pytest
import skimage.data


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def findings(run):
    return {path: (line["status"], line["sha256"], line["findings"]) for path, line in run.by_path.items()}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_detector_that_raises_crashes_or_hangs_fails_that_file_alone(fz, jobs):
    for number, order in enumerate(["CRASH", "FIND", "RAISE", "HANG", "NOTHING"]):
        fz.picture(f"in/{number}.png", order)
    run = fz.json("in", "--jobs", jobs, "--timeout", 3)
    lines = [run.by_path[f"in/{number}.png"] for number in range(5)]
    assert run.returncode == 3
    assert [line["status"] for line in lines] == ["failed", "found", "failed", "failed", "not-found"]
    assert "crashed" in lines[0]["reason"] and "no luck" in lines[2]["reason"] and "timeout" in lines[3]["reason"]
    assert all(gone(pid) and threads == 1 for pid, _, threads in fz.calls())


def test_only_what_changed_is_redone_and_the_ranking_covers_all(fz):
    fz.picture("in/x/a.png", "FIND", 100)
    fz.picture("in/y/a.png", "FIND", 250)
    fz.picture("in/b.png")
    fz.picture("in/c.png")
    (fz.folder / "in/notes.json").write_text("{}")
    command = "in", "--out", "in/out", "--jobs", 1
    first = fz.json(*command)
    assert len({line["mask"] for line in first.lines}) == len(fz.calls()) == 4

    fz.picture("in/b.png", "DOUBT", 255)
    (fz.folder / first.by_path["in/c.png"]["mask"]).unlink()
    second = fz.json(*command)
    assert (len(second.lines), len(fz.calls())) == (4, 6)
    assert second.by_path["in/x/a.png"] == first.by_path["in/x/a.png"]
    assert "2 taken from an earlier run. 1 other file passed over" in second.err
    with (fz.folder / "in/out/results.csv").open(encoding="utf-8-sig") as file:
        assert [row["path"] for row in csv.DictReader(file)] == ["in/y/a.png", "in/x/a.png", "in/b.png", "in/c.png"]

    fz.json(*command, "--set", "note=other")
    assert len(fz.calls()) == 10


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_process_and_resumes(fz, stop, code):
    fz.picture("in/a.png", "FIND")
    fz.picture("in/b.png", "HANG")
    command = "in", "--out", "out", "--jobs", 2 if stop == signal.SIGINT else 1
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}  # CI may ignore it
    with fz.start("detect", "-m", "obey", "--json", *command, **restore) as process:
        assert "in/a.png" in process.stdout.readline()  # streamed while the other still runs
        fz.wait_until(lambda: len(fz.calls()) == 2)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == code
    fz.wait_until(lambda: all(gone(pid) for pid, _, _ in fz.calls()))
    run = fz.json(*command, env={"FAKE_CALM": "1"})
    assert (run.returncode, len(run.lines), len(fz.calls())) == (0, 2, 3)


def test_a_full_disk_stops_the_run_and_loses_nothing(fz):
    for number in range(12):
        fz.picture(f"in/{number}.png")
    command = "in", "--out", "out", "--jobs", 1
    full = fz.json(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert full.returncode == 3 and "Cannot write" in full.err and 0 < len(full.lines) < 12
    run = fz.json(*command)
    assert (run.returncode, len(run.lines)) == (0, 12)
    assert f"{len(full.lines)} taken from an earlier run" in run.err


@pytest.fixture
def cluster(fz):
    """A scheduler and two workers on loopback, which start in another folder than the command does."""
    place = fz.folder / "cluster"
    place.mkdir()
    quiet = {"cwd": place, "env": fz.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    shared = ["--scheduler-file", "address.json", "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    worker = [*dask, "worker", *shared, "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    commands = [[*dask, "scheduler", *shared, "--port", "0"], worker, worker]
    processes = [subprocess.Popen(command, **quiet) for command in commands]
    try:
        import distributed

        with distributed.Client(scheduler_file=place / "address.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_and_survives_losses(fz, cluster):
    address, scheduler, lost, kept = cluster
    for number, order in enumerate(["CRASH", "FIND", "DOUBT", *["SLOW"] * 5]):
        fz.picture(f"in/{number}.png", order)
    local = fz.json("in", "--jobs", 1)
    fz.log.unlink()

    def working_for(worker):
        return {child.pid for child in psutil.Process(worker.pid).children()} & {pid for pid, _, _ in fz.calls()}

    with fz.start("detect", "in", "-m", "obey", "--json", "--scheduler", address, "--out", "out") as process:
        fz.wait_until(lambda: working_for(lost))
        lost.kill()
        assert len(process.communicate(timeout=90)[0].splitlines()) == 8
    fz.wait_until(lambda: all(gone(pid) for pid, _, _ in fz.calls()))
    remote = fz.json("in", "--scheduler", address, "--out", "out")  # repeats the crash alone, on the one worker left
    assert findings(remote) == findings(local) and "7 taken from an earlier run" in remote.err
    fz.picture("set/forged/a.png", "FIND")
    fz.picture("set/authentic/a.png")
    table = fz("compare", "--methods", "obey", "--dataset", "set", "--json", "--scheduler", address)
    [row] = json.loads(table.out)["rows"]
    assert (row["forged"]["found"], row["authentic"]["not-found"], kept.poll()) == (1, 1, None)
    for name, step in (("a", 1), ("b", -1)):
        PIL.Image.fromarray(skimage.data.astronaut()[:, ::step]).save(fz.folder / f"{name}.png")
    assert "Added 1 file" in fz("index", "library", "a.png", "--scheduler", address).out
    assert (
        "The same picture, mirrored"
        in fz("match", "b.png", "--index", "library", "--scheduler", address, "--device", "cpu").out
    )

    fz.log.unlink()
    fz.picture("hang.png", "HANG")
    with fz.start("detect", "hang.png", "-m", "obey", "--scheduler", address) as process:
        fz.wait_until(lambda: working_for(kept))
        scheduler.kill()
        assert "Error: The Dask cluster" in process.communicate(timeout=90)[1]
    assert process.returncode == 3
