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
