"""An evaluator that knows nothing of evofleet."""

import json
import sys

asked = json.load(sys.stdin)
print(f"PRINTED {asked['example']['n']}", file=sys.stderr)
print("a line that is no answer")
info = f"INFO {asked['example']['n']}"
print(json.dumps({"score": asked["candidate"].count("!") / 10, "info": info}))
