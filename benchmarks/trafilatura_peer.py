"""Extracts each page in a folder with Trafilatura's defaults. Prints the texts and the CPU time."""

import json
import sys
import time
from pathlib import Path

import trafilatura

pages = {file.name: file.read_bytes() for file in Path(sys.argv[1]).iterdir()}
started = time.process_time()
texts = {name: trafilatura.extract(html) or "" for name, html in pages.items()}
print(json.dumps({"cpu_s": time.process_time() - started, "texts": texts}))
