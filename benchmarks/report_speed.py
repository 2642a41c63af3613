"""How long a built workspace's report takes, imports included: the best of five new processes."""

import subprocess
import sys

ONCE = """
import sys, tempfile, time
started = time.perf_counter()
from caseness.report import write_report
from caseness.warehouse.published import connect_published
with tempfile.TemporaryDirectory() as folder:
    write_report(connect_published(sys.argv[1]), folder + "/report.html")
print(time.perf_counter() - started)
"""

if __name__ == "__main__":
    for workspace in sys.argv[1:]:
        seconds = min(float(subprocess.check_output([sys.executable, "-c", ONCE, workspace])) for _ in range(5))
        print(f"{workspace}: {seconds:.2f} s")
