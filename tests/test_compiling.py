import os
import subprocess
import sys

CALLEE = "from linkwise.compiling import inline\n@inline\ndef part(): return {}\n"
CALLER = """
from linkwise.compiling import kernel
from linkwise.callee import part
@kernel
def whole(): return 1 + part()
"""
RUN = """
import sys, linkwise
linkwise.__path__.append(sys.argv[1])
from linkwise.caller import whole
print(whole())
"""


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    def run():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", RUN, tmp_path]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert [run(), run()] == [(2, True), (2, False)]
    (tmp_path / "callee.py").write_text(CALLEE.format(41))
    assert run() == (42, True)


DOUBLING = "from linkwise.compiling import kernel\n@kernel\ndef double(x): return x + x\n"
AT_ONCE = """
import sys, linkwise
linkwise.__path__.append(sys.argv[1])
from linkwise.doubling import double
print(flush=True)
print(*map(double, eval(input())))
"""


def test_first_runs_at_once_and_damaged_files_leave_the_cache_sound(tmp_path):
    def run(*arguments):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-B", "-c", AT_ONCE, tmp_path]
        runs = [subprocess.Popen(command, env=env, text=True, **pipes) for _ in arguments]
        for process in runs:
            process.stdout.readline()
        for process, values in zip(runs, arguments, strict=True):
            print(values, file=process.stdin, flush=True)
        outputs = [process.communicate() for process in runs]
        return [(out.strip(), "Compiling" in err) for out, err in outputs]

    (tmp_path / "doubling.py").write_text(DOUBLING)
    assert run([1, 1j], [0.25, 1j]) == [("2 2j", True), ("0.5 2j", True)]
    assert run([1, 0.25, 1j]) == [("2 0.5 2j", False)]
    for file in tmp_path.glob("cache/*/*/*"):
        file.write_bytes(file.read_bytes()[:-50])
    assert run([1, 0.25]) == [("2 0.5", True)]


def test_without_a_cache_a_run_works_and_promises_no_reuse(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "caller.py" / "cache")}
    command = [sys.executable, "-B", "-c", RUN, tmp_path]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert (done.stdout, "set NUMBA_CACHE_DIR" in done.stderr) == ("2\n", True)
