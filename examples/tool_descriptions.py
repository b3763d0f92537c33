"""Optimize the descriptions of two tools, from the calls that the model should make.

python -m examples.tool_descriptions TASK_MODEL REFLECTION_MODEL
"""

import json
import sys

import evofleet


def tool(name, description):
    number = {"type": "string", "description": "The number."}
    parameters = {"type": "object", "properties": {"number": number}, "required": ["number"]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def row(question, name=None, number=None):
    calls = [{"name": name, "arguments": {"number": number}}] if name else []
    return {"input": question, "answer": calls}


# Neither description says which numbers it takes, or that they have a prefix.
TOOLS = [tool("lookup", "Looks something up."), tool("find", "Finds something.")]
ROWS = [
    *(row(f"Where is my parcel {n}?", "lookup", f"P-{n}") for n in range(310, 320)),
    *(row(f"Has invoice {n} been paid?", "find", f"I-{n}") for n in range(720, 730)),
    *(row(thanks) for thanks in ("Thank you!", "That is all.", "Good morning.", "Goodbye.")),
]

if __name__ == "__main__":
    result = evofleet.optimize(
        "You help the customers of a shop.",
        train=ROWS,
        tools=TOOLS,
        optimize_tools=True,
        task_model=sys.argv[1],
        reflection_model=sys.argv[2],
        target=1,
        max_evals=1500,
        concurrency=8,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
    print(json.dumps(result.best.params["tools"], indent=2))
