import argparse
import importlib
import pkgutil
from pathlib import Path

import linkwise as lw
from benchmarks import suites

names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser("python -m benchmarks", description="Print benchmark tables.")
parser.add_argument("data", type=Path, help="a folder of networks, each as NAME/edges.tsv.gz")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(names)}; by default all")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(names):
    parser.error(f"unknown suite {min(unknown)}; the suites are {', '.join(names)}")

lw.set_quiet(True)
for name in arguments.suites or names:
    importlib.import_module(f"{suites.__name__}.{name.replace('-', '_')}").run(arguments.data)
