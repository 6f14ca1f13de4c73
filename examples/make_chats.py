"""Makes up conversations about sums for the tutorials, the same on every run: python make_chats.py FILE"""

import json
import random
import sys
from pathlib import Path

CONVERSATIONS = 500
rng = random.Random(0)


def conversation() -> list[dict[str, str]]:
    """A sum, and then more numbers to add to it. A few go on for long."""
    first, second = rng.randint(1, 9), rng.randint(1, 9)
    total = first + second
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": f"What is {first} plus {second}?"},
        {"role": "assistant", "content": f"It is {total}."},
    ]
    (follow_ups,) = rng.choices([0, 1, 12], weights=[55, 43, 2])
    for _ in range(follow_ups):
        more = rng.randint(1, 9)
        total += more
        messages.append({"role": "user", "content": f"And {more} more?"})
        messages.append({"role": "assistant", "content": f"That makes {total}."})
    return messages


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python make_chats.py FILE")
    Path(sys.argv[1]).write_text("".join(json.dumps({"messages": conversation()}) + "\n" for _ in range(CONVERSATIONS)))
